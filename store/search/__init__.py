"""Which change added or removed a text, and which one wrote a line."""
