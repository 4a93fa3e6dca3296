"""Sums and units."""
