"""Text in, the form of the answer out."""
