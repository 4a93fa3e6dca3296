"""Conversations, in the shapes that dialogue corpora come in."""
