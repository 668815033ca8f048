"""A real MCP client with a blocking face, so that tests read as a conversation."""

import os
import subprocess
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from pubmed_triage.server.example import invented_literature

COMMAND = [sys.executable, "-m", "pubmed_triage.server"]
PAPERS = {article.id: article for article, _ in invented_literature()}
KINDS = {article.id: kind for article, kind in invented_literature()}
RELEVANT = [pmid for pmid in PAPERS if KINDS[pmid] == "relevant"]
IRRELEVANT = [pmid for pmid in PAPERS if KINDS[pmid] != "relevant"]


class Assistant:
    def __init__(self, portal, client):
        self.ask, self.client = portal.call, client

    def result(self, tool, **arguments):
        return self.ask(self.client.call_tool, tool, arguments)

    def start(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def follow(self, job):
        while (status := self.start("check_job", job=job, wait=20))["state"] == "running":
            pass
        return status

    def __call__(self, tool, **arguments):
        reply = self.start(tool, **arguments)
        if tool == "check_job" or "job" not in reply:
            return reply
        status = self.follow(reply["job"])
        assert status["state"] == "done", status
        return status["result"]

    def error(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def teach(self, relevant=12, irrelevant=60, **arguments):
        self("add_label", pmids=RELEVANT[:relevant], label="relevant", **arguments)
        self("add_label", pmids=IRRELEVANT[:irrelevant], label="irrelevant", **arguments)

    def decide(self, ids, relevant=RELEVANT):
        """Labels truthfully, the relevant ones first, as assistants do."""
        for label in ("relevant", "irrelevant"):
            if alike := [pmid for pmid in ids if (pmid in relevant) == (label == "relevant")]:
                self("add_label", pmids=alike, label=label)

    def labels(self):
        return {row["id"]: row["label"] for row in self("find_articles", limit=10_000)["articles"] if row["label"]}


@contextmanager
def connected(server, **options):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Assistant(portal, client)


def environment(settings):
    return dict(os.environ) | settings.as_environment()


def over_stdio(settings, **options):
    parameters = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "serve"], env=environment(settings))
    return connected(parameters, **options)


def shell(settings, *arguments):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True, timeout=300)


def ids(rows):
    return [row["id"] for row in rows]
