"""Articles, sources, the store and the models. Knows nothing of MCP."""
