"""The commands that add columns to a table: settings, rows and scores."""
