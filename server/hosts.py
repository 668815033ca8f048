"""The entry that registers the server with each host."""

import json
import os
import shlex
import subprocess
import sys

from pubmed_triage.core.settings import Settings

HOSTS = {
    "claude-desktop": "Merge this into claude_desktop_config.json (Settings > Developer > Edit Config), then restart:",
    "claude-code": "Run this:",
    "vscode": "Merge this into .vscode/mcp.json, or your profile's mcp.json:",
    "cursor": "Merge this into ~/.cursor/mcp.json:",
}


def host_name(text: str) -> str:
    key = "".join(filter(str.isalpha, text.lower()))
    return next((name for name in HOSTS if name.replace("-", "") == key), text)


def entry(host: str, settings: Settings) -> str:
    """Hosts start servers with another PATH and folder than the shell's, so every path is absolute."""
    # -P keeps the host's working folder, which may hold anything, off the import path.
    command, arguments = sys.executable, ["-P", "-m", "pubmed_triage.server", "serve"]
    environment = {"PUBMED_TRIAGE_HOME": str(settings.home)}
    if host == "claude-code":
        words = ["claude", "mcp", "add", "--env", f"PUBMED_TRIAGE_HOME={settings.home}", "--transport", "stdio"]
        words += ["--scope", "user", "pubmed-triage", "--", command, *arguments]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    server = {"command": command, "args": arguments, "env": environment}
    if host == "vscode":
        return json.dumps({"servers": {"pubmed-triage": {"type": "stdio", **server}}}, indent=2)
    return json.dumps({"mcpServers": {"pubmed-triage": server}}, indent=2)
