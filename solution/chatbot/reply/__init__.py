"""A reply's words: fixed ones, the listings' own, and the model's once they are checked."""
