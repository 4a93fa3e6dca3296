"""Emotional conversation, as in NLPCC 2017."""
