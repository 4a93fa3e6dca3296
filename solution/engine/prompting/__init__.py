"""From a prompt to tokens that fit the context."""
