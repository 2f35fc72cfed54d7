"""The `tm` command. It parses, calls an action and prints; it decides nothing about history."""
