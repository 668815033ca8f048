"""Papers near some given ones in the citation graph."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import networkx as nx

from pubmed_triage.core.citations.gathering import add_citing_papers, add_free_references, add_references
from pubmed_triage.core.store import citations
from pubmed_triage.core.store.citations import MAX_LINKS_PER_LIST, Direction
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace

Route = Literal["co_citation", "shared_references", "second_hop"]
_INDIRECT_LINK, _MAX_STEPPING_STONES = 0.25, 200
# A route is a pair of steps from a given paper.
_STEPS: dict[Route, list[tuple[Direction, Direction]]] = {
    "co_citation": [("cited_by", "references")],
    "shared_references": [("references", "cited_by")],
    "second_hop": [("references", "references"), ("cited_by", "cited_by")],
}
_WORDING = {
    "cited_by": "cites {}",
    "references": "cited by {}",
    "co_citation": "cited together with {}",
    "shared_references": "shares references with {}",
    "second_hop": "two steps from {}",
}


@dataclass
class Neighbour:
    id: str
    reached: dict[str, set[str]] = field(default_factory=dict)
    """The given papers from which each direction or route leads here."""

    @property
    def links(self) -> int:
        return len(self.reached.get("references", set()) | self.reached.get("cited_by", set()))

    @property
    def all_links(self) -> int:
        return len(set().union(*self.reached.values()))

    @property
    def strength(self) -> float:
        return self.links + _INDIRECT_LINK * (self.all_links - self.links)

    def why(self, noun: str) -> str:
        counted = {way: len(self.reached[way]) for way in _WORDING if way in self.reached}
        return "; ".join(_WORDING[way].format(f"{count} {noun}{'s' * (count > 1)}") for way, count in counted.items())


def _graph_around(
    workspace: Workspace, ids: Sequence[str], directions: Collection[Direction], is_first_step: bool
) -> Any:
    if "references" in directions:
        # Past the first step there are hundreds of lists, which would spend OpenAlex's budget.
        (add_references if is_first_step else add_free_references)(workspace, ids)
    if "cited_by" in directions:
        add_citing_papers(workspace, ids)
    with transaction(workspace.home) as db:
        graph = nx.DiGraph(citations.edges_touching(db, ids))
        totals = [citations.totals(db, ids, direction) for direction in directions]
    graph.add_nodes_from(ids)
    cut = {
        at: n for one in totals for listed in one.values() for at, n in listed.items() if n and n > MAX_LINKS_PER_LIST
    }
    if cut:
        examples = ", ".join(f"{at} has {count:,}" for at, count in list(cut.items())[:5])
        workspace.note(
            f"{len(cut)} citation lists were cut to their {MAX_LINKS_PER_LIST:,} newest papers ({examples})."
        )
    return graph


def _step(graph: Any, article_id: str, direction: Direction) -> list[str]:
    return list(graph.successors(article_id) if direction == "references" else graph.predecessors(article_id))


def find_neighbours(
    workspace: Workspace, seeds: Sequence[str], directions: Sequence[Direction], routes: Sequence[Route]
) -> list[Neighbour]:
    """Most strongly linked first, then newest. The given papers are not their own neighbours."""
    steps = [
        (route, *pair)
        for route in dict.fromkeys(routes)
        for pair in _STEPS[route]
        if route != "second_hop" or pair[0] in directions
    ]
    graph = _graph_around(workspace, seeds, {*directions, *(first for _, first, _ in steps)}, is_first_step=True)
    found: dict[str, Neighbour] = {}

    def reach(article_id: str, way: str, origins: Collection[str]) -> None:
        found.setdefault(article_id, Neighbour(article_id)).reached.setdefault(way, set()).update(origins)

    for direction in directions:
        for seed in seeds:
            for other in _step(graph, seed, direction):
                reach(other, direction, [seed])
    for route, first, second in steps:
        origins: dict[str, list[str]] = defaultdict(list)
        for seed in seeds:
            for stone in _step(graph, seed, first):
                origins[stone].append(seed)
        stones = sorted(origins, key=lambda stone: -len(origins[stone]))[:_MAX_STEPPING_STONES]
        if len(origins) > len(stones):
            workspace.note(f"{route} went through the {len(stones)} best-linked of {len(origins):,} papers in between.")
        further = _graph_around(workspace, stones, [second], is_first_step=False)
        for stone in stones:
            for other in _step(further, stone, second):
                reach(other, route, origins[stone])
    given = set(seeds)
    return sorted((one for one in found.values() if one.id not in given), key=lambda one: (-one.strength, -int(one.id)))


def coverage(workspace: Workspace, seeds: Sequence[str], direction: Direction) -> dict[str, int]:
    """How many of the papers have a list from each source, and how many from none."""
    with transaction(workspace.home) as db:
        totals = citations.totals(db, seeds, direction)
    known = {source: {at for at, total in listed.items() if total is not None} for source, listed in totals.items()}
    counts = {source: len(ids) for source, ids in sorted(known.items()) if ids}
    return counts | {"unknown": len(set(seeds).difference(*known.values()))}
