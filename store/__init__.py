"""Everything that is true without a protocol. Private: use the command line or MCP."""
