"""Plans, and the one function that applies them."""
