# Undo for an MCP server's update_article tool on DEV.to. Copy this file and devto.py into ~/.doover/registry.d.
rules:
  - id: devto.article
    # The middle part is the name under which your agent knows the server.
    match: { tool: mcp__devto__update_article }
    effect: destructive
    resource:
      key: id
      read: [python3, devto.py, read, "{key}"]
      write: [python3, devto.py, write, "{key}"]
