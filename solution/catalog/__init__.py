"""A shop's own tables and catalogue."""
