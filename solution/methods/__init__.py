"""What the task families share: pick, extract, write, and rate."""
