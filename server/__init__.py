"""The ways in: MCP, the recorder, agent hooks and the command line. Private."""
