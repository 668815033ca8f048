import socket
import subprocess
from contextlib import contextmanager

import pytest
import requests

from pubmed_triage.core.errors import TriageError
from pubmed_triage.server.http import http_app
from tests.assistant import COMMAND, RELEVANT, connected, environment

TOKEN = "an-invented-token-for-tests"
HANDSHAKE = {"jsonrpc": "2.0", "id": 1, "method": "initialize"} | {
    "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
}


@contextmanager
def serving(settings, *options, token=""):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*COMMAND, "serve", "--http", "--port", str(port), *options]
    with subprocess.Popen(
        command, env=environment(settings) | {"PUBMED_TRIAGE_TOKEN": token}, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any("running on http://127.0.0.1" in line for line in server.stderr)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def status(url, **headers):
    return requests.post(
        url, json=HANDSHAKE, headers={"Accept": "application/json, text/event-stream"} | headers, timeout=30
    ).status_code


def test_file_tools_reach_only_the_exchange_folder(settings, saved):
    outside, exchange = saved("outside.csv", f"pmid\n{RELEVANT[1]}"), settings.home / "exchange"
    with serving(settings) as url, connected(url) as chat:
        (exchange / "in.csv").write_text(f"pmid\n{RELEVANT[0]}")
        (exchange / "link.csv").symlink_to(outside)
        assert chat("import_file", path="in.csv")["added"] == 1
        assert chat("export_articles", path="out.csv")["path"] == str(exchange / "out.csv")
        assert chat("show_report")["path"].startswith(str(exchange))
        for path in (str(outside), "../../outside.csv", "link.csv"):
            assert "exchange folder" in chat.error("import_file", path=path)
            assert "exchange folder" in chat.error("export_articles", path=path, overwrite=True)
        assert "exchange folder" in chat.error("show_report", path="../report.html")
        assert "exchange folder" in chat.error("retrain", model="bert", checkpoint=str(outside.parent))
        assert [status(url), status(url, Host="other.example"), status(url, Origin="https://other.example")] == [
            200,
            421,
            403,
        ]


def test_a_token_is_checked(settings):
    with serving(settings, "--public-name", "lab.example", token=TOKEN) as url:
        assert [status(url), status(url, Authorization="Bearer wrong")] == [401, 401]
        assert status(url, Authorization=f"Bearer {TOKEN}", Host="lab.example:8000") == 200
        assert status(url, Authorization=f"Bearer {TOKEN}", Host="other.example") == 421


@pytest.mark.parametrize(
    ("host", "names", "token"), [("0.0.0.0", [], ""), ("0.0.0.0", [], "short"), ("127.0.0.1", ["lab.example"], "")]
)
def test_serving_others_needs_a_token(settings, host, names, token):
    with pytest.raises(TriageError, match="PUBMED_TRIAGE_TOKEN"):
        http_app(settings, host, names, token)
