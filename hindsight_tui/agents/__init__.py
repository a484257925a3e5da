"""The agents' side: the hook, the MCP server, and installing them."""
