"""`tm demo`: a list of scenes, played on a temporary project against the real MCP server."""
