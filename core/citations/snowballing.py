"""Snowballing: the neighbours of some papers, fetched and ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pubmed_triage.core.citations.gathering import add_free_references
from pubmed_triage.core.citations.neighbours import Neighbour, Route, coverage, find_neighbours
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.models.interface import Floats
from pubmed_triage.core.ranking.fast_model import Corpus
from pubmed_triage.core.ranking.scoring import scorer_for
from pubmed_triage.core.ranking.terms import Matrix, count_terms
from pubmed_triage.core.retrieval import Found, load_articles, locate
from pubmed_triage.core.review import Review, add_source, open_review
from pubmed_triage.core.store.citations import Direction
from pubmed_triage.core.workspace import Workspace

LINK_WEIGHT = 0.1
"""Standard deviations of the text score per unit of log(1 + links). benchmarks/snowballing.py chooses it."""
MAX_NEIGHBOURS, _MISSING_SHOWN = 2_000, 50


@dataclass(frozen=True)
class Snowball:
    review: Review
    seeds: int
    min_links: int
    neighbours: list[Neighbour]
    new: set[str]
    coverage: dict[str, dict[str, int]]
    missing: dict[str, str]
    source: str | None


def rank_value(scores: Floats, strengths: Floats, link_weight: float = LINK_WEIGHT) -> Floats:
    """Links count by their logarithm, so that a methods paper cited by everyone cannot outrun its text."""
    return scores + link_weight * np.log1p(strengths)


def similarity(counts: Matrix, seeds: int) -> Floats:
    """For when there is no model: how much the text of the later rows resembles that of the first `seeds`."""
    corpus = Corpus(counts)
    return corpus.resembling(corpus.vectors[:seeds]).without_citations()(corpus.vectors[seeds:])


def _rank_values(workspace: Workspace, review: Review, seeds: Sequence[str], neighbours: Sequence[Neighbour]) -> Floats:
    """The text score leaves the model's view of citations out, so that links do not count twice."""
    ids, strengths = [one.id for one in neighbours], np.array([one.strength for one in neighbours])
    if scorer := scorer_for(workspace, review):
        scores = scorer.afresh(workspace, review, ids, scorer.ranker.without_citations())
    else:
        scores = similarity(count_terms(load_articles(workspace, [*seeds, *ids])), len(seeds))
    return rank_value(scores, strengths)


def snowball(
    workspace: Workspace,
    project: str | None,
    pieces: Sequence[str] | None,
    direction: Direction | Literal["both"],
    routes: Sequence[Route],
    min_links: int | None,
    add_to_pool: bool,
) -> Snowball:
    before = open_review(workspace, project)
    if not pieces and not before.labelled("relevant"):
        raise TriageError("There are no relevant articles to start from. Label some, or give `pmids`.")
    seeds = locate(workspace, pieces or before.labelled("relevant"))
    missing = seeds.missing | {
        at: "It has no PMID, so its citations cannot be looked up." for at in seeds.ids if not at.isdigit()
    }
    pmids = [article_id for article_id in seeds.ids if article_id.isdigit()]
    min_links = min_links or (1 if pieces or len(pmids) < 2 else 2)
    directions: list[Direction] = ["references", "cited_by"] if direction == "both" else [direction]
    neighbours = [one for one in find_neighbours(workspace, pmids, directions, routes) if one.all_links >= min_links]
    if len(neighbours) > MAX_NEIGHBOURS:
        workspace.note(
            f"Of {len(neighbours):,} neighbours, the {MAX_NEIGHBOURS:,} best linked were kept. Raise min_links."
        )
        neighbours = neighbours[:MAX_NEIGHBOURS]
    found = locate(workspace, [one.id for one in neighbours]) if neighbours else Found()
    neighbours = [one for one in neighbours if one.id not in found.missing]
    if len(found.missing) > _MISSING_SHOWN:
        workspace.note(f"{len(found.missing):,} neighbours could not be fetched; `missing` has the best linked.")
    missing |= list(found.missing.items())[:_MISSING_SHOWN]
    add_free_references(workspace, found.ids)

    new, source = set(found.ids) - before.pool.members.keys(), None
    if add_to_pool and new:
        source = add_source(workspace, project, "citations", "citation neighbours", sorted(new))
    review = open_review(workspace, project)
    if neighbours:
        values = _rank_values(workspace, review, pmids, neighbours)
        ranked = [neighbours[row] for row in np.argsort(-values, kind="stable")]
        neighbours = sorted(ranked, key=lambda one: review.labels.get(one.id) == "irrelevant")
    covered: dict[str, dict[str, int]] = {one: coverage(workspace, pmids, one) for one in directions}
    return Snowball(review, len(pmids), min_links, neighbours, new, covered, missing, source)
