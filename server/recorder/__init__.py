"""The background process that writes, and the link that reaches it."""
