"""`train extract` and `train categorize`: fitting the specialists."""
