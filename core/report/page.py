"""Assembles the page. Its data is JSON that the script turns into text nodes, so no title can become markup."""

import json
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from pubmed_triage.core.disk import replacing


def render(contents: dict[str, Any] | None) -> str:
    """Without contents, the page asks its MCP Apps host for them."""
    here = files("pubmed_triage.core.report")
    parts = {name: (here / name).read_text(encoding="utf-8") for name in ("page.css", "graph.js", "page.js")}
    parts |= {"plotly.js": get_plotlyjs(), "data": json.dumps(contents).replace("<", "\\u003c")}
    return re.sub(r"/\*\{(\S+)\}\*/", lambda slot: parts[slot[1]], (here / "page.html").read_text(encoding="utf-8"))


def write(contents: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(render(contents), encoding="utf-8")
