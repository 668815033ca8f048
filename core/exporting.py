"""Writes a project's articles to a file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import networkx as nx
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from pubmed_triage.core.citations.graph import citation_graph, describe
from pubmed_triage.core.disk import replacing
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.writing import WRITERS, ExportRow
from pubmed_triage.core.retrieval import ARTICLES_PER_READ, load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.sources.requesting import batches
from pubmed_triage.core.workspace import Workspace

_GRAPH = ".graphml"


def require_known_format(path: Path) -> None:
    if path.suffix.lower() not in (*WRITERS, _GRAPH):
        raise TriageError(f"{path.name!r} names no format. End it in one of {', '.join(WRITERS)} or {_GRAPH}.")


def _write_graph(
    workspace: Workspace, review: Review, ids: Sequence[str], scores: Mapping[str, float], path: Path
) -> int:
    graph = citation_graph(workspace, review, ids)
    for article_id, attributes in describe(workspace, review, graph, scores).items():
        graph.add_node(article_id, **attributes | {"title": ILLEGAL_CHARACTERS_RE.sub(" ", attributes["title"])})
    nx.write_graphml_xml(graph, path)
    return len(graph)


def export(workspace: Workspace, review: Review, ids: Sequence[str], scores: Mapping[str, float], path: Path) -> int:
    def rows() -> Iterator[ExportRow]:
        for number, batch in enumerate(batches(ids, ARTICLES_PER_READ)):
            workspace.progress(number * ARTICLES_PER_READ, len(ids), "Writing")
            for article in load_articles(workspace, batch):
                decision = review.decision(article.id)
                event = decision.deciding
                details = (event.reason, event.note, event.reviewer) if event else ("", "", "")
                if decision.label == "conflict":
                    details = ("", "; ".join(f"{vote.reviewer}: {vote.label}" for vote in decision.votes), "")
                set_aside = review.set_aside.get(article.id, "")
                yield ExportRow(article, decision.label, decision.proposed, scores.get(article.id), *details, set_aside)

    with replacing(path) as scratch:
        if path.suffix.lower() == _GRAPH:
            return _write_graph(workspace, review, ids, scores, scratch)
        return WRITERS[path.suffix.lower()](rows(), scratch)
