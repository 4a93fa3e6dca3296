"""Keeping back ends alive and on time."""
