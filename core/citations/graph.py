"""A project's citation graph, from what is stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx

from pubmed_triage.core.review import Review
from pubmed_triage.core.store import articles, citations
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace


def citation_graph(workspace: Workspace, review: Review, ids: Sequence[str]) -> Any:
    """The given articles, and outside papers linked with two or more relevant ones. Edges run from citing to cited."""
    relevant = set(review.labelled("relevant")).intersection(ids)
    with transaction(workspace.home) as db:
        around = {frozenset(edge) for edge in citations.edges_touching(db, sorted(relevant))}
        links = Counter(end for edge in around for end in edge - relevant)
        nodes = [*ids, *sorted(at for at, count in links.items() if count >= 2 and at not in review.pool.members)]
        edges = citations.edges_among(db, nodes)
    graph = nx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph


def describe(
    workspace: Workspace, review: Review, graph: Any, scores: Mapping[str, float]
) -> dict[str, dict[str, Any]]:
    """Each node's attributes. Those that are unknown are left out."""
    with transaction(workspace.home) as db:
        titles = articles.titles(db, list(graph))
    described = {}
    for at in graph:
        title, year = titles.get(at, ("", None))
        attributes = {
            "title": title,
            "year": year,
            "label": review.labels.get(at, "unlabelled"),
            "score": scores.get(at),
            "in_pool": at in review.pool.members,
            "cites": graph.out_degree(at),
            "cited_by": graph.in_degree(at),
            "relevant_cited": sum(review.labels.get(other) == "relevant" for other in graph.successors(at)),
        }
        described[at] = {name: value for name, value in attributes.items() if value is not None}
    return described
