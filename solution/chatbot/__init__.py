"""The shopping assistant: search finds, the model understands, and code enforces."""
