"""One narrow engine: `generate` and `score`, under a deadline, on any back end."""
