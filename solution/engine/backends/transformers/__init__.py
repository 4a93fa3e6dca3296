"""The transformers back end, with its speed-ups for CPUs."""
