"""What `extract` and `categorize` share when a specialist answers them."""
