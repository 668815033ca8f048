"""MCP wiring, prompts and the command line."""
