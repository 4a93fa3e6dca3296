"""`train emotion`."""
