"""From a search's words to the products that are what was asked for."""
