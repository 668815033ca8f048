"""Screening replayed on a labelled review, through the product's ranking code."""

from dataclasses import replace

import numpy as np

from benchmarks.datasets import Dataset, citation_reviews, screening_sets
from pubmed_triage.core.models.interface import Bools, Indices
from pubmed_triage.core.ranking.fast_model import Corpus
from pubmed_triage.core.stopping import Screened, may_stop

BATCH = 10


def reviews() -> list[str]:
    return [name for name in screening_sets() if name.startswith(("cohen", "wallace"))] + citation_reviews()


def starting_pair(labels: Bools, seed: int) -> list[int]:
    rng = np.random.default_rng(seed)
    return [int(rng.choice(np.flatnonzero(labels))), int(rng.choice(np.flatnonzero(~labels)))]


def half_stripped(data: Dataset) -> tuple[Dataset, Bools]:
    """A random half of the articles lose their MeSH terms and references."""
    stripped = np.random.default_rng(0).random(len(data.labels)) < 0.5
    articles = [
        replace(article, mesh=(), references=None) if is_stripped else article
        for article, is_stripped in zip(data.articles, stripped, strict=True)
    ]
    return replace(data, articles=articles), stripped


def our_order(corpus: Corpus, labels: Bools, start: list[int]) -> Indices:
    """The order of reading, until every relevant article is found."""
    order = np.array(start)
    while labels[order].sum() < labels.sum():
        scores = corpus.fit(corpus.vectors[order], labels[order])(corpus.vectors)
        scores[order] = -np.inf
        order = np.append(order, np.argsort(-scores, kind="stable")[: min(BATCH, len(labels) - len(order))])
    return order


def finds(labels: Bools, order: Indices | list[int]) -> Bools:
    """Relevance in reading order. Once all are found, the order of the rest no longer matters."""
    return np.append(labels[order], np.zeros(len(labels) - len(order), bool))


def ranking_measures(found: Bools) -> dict[str, float]:
    """Over the whole review: the two starting articles count as read."""
    size, total, positions = len(found), int(found.sum()), np.flatnonzero(found) + 1
    best = np.arange(1, total + 1)
    return {
        "wss95": 0.95 - positions[int(np.ceil(0.95 * total)) - 1] / size,
        "recall10": float((positions <= size / 10).mean()),
        "area": float((positions - best).sum() / (total * (size - total))),
        "read_per_find": float(positions.mean()),
    }


def stopping_measures(found: Bools) -> dict[str, float]:
    """The work saved, and the recall reached, when check_stopping is asked after each batch."""
    for read in range(2 + BATCH, len(found) + BATCH, BATCH):
        if may_stop(Screened(found[2:read].tolist(), max(0, len(found) - read), found_elsewhere=1), 0.95, 0.95):
            break
    return {"saved": max(0.0, 1 - read / len(found)), "kept": float(found[:read].sum() >= 0.95 * found.sum())}
