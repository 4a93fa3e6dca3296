"""What the machine has, and how a model fits it."""
