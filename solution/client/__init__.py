"""One loaded model, asked a few questions at a time: from Python, the terminal or the service."""
