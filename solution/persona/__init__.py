"""Persona-grounded dialogue."""
