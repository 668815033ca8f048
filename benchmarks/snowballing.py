"""How many unknown relevant papers are among the first 50 citation neighbours: python -m benchmarks.snowballing"""

import networkx as nx
import numpy as np

from benchmarks.datasets import Dataset, citation_reviews, load
from benchmarks.tables import print_table
from pubmed_triage.core.citations.snowballing import LINK_WEIGHT, rank_value, similarity
from pubmed_triage.core.ranking.fast_model import Corpus
from pubmed_triage.core.ranking.terms import count_terms

DRAWS, FIRST = 20, 50
WEIGHTS = (0.1, 0.25, 0.5, 1.0, 2.0)


def draws(data: Dataset, irrelevant_per_relevant: int) -> np.ndarray:
    """Means of: relevant left, neighbours, relevant neighbours, then finds by links, by text and at each weight."""
    rows, labels, counts = (
        {one.id: row for row, one in enumerate(data.articles)},
        data.labels,
        count_terms(data.articles),
    )
    graph = nx.empty_graph(len(rows))
    graph.add_edges_from(
        (rows[one.id], rows[work]) for one in data.articles for work in one.references or () if work in rows
    )
    adjacency, results = nx.to_scipy_sparse_array(graph), []
    for seed in range(DRAWS):
        rng = np.random.default_rng(seed)
        seeds = rng.choice(np.flatnonzero(labels), labels.sum() // 3, replace=False)
        known = np.append(
            seeds, rng.choice(np.flatnonzero(~labels), irrelevant_per_relevant * len(seeds), replace=False)
        )
        links = adjacency[:, seeds].sum(axis=1)
        near = rng.permutation(np.setdiff1d(np.flatnonzero(links), known))
        if irrelevant_per_relevant:
            corpus = Corpus(counts[known])  # As in the product, the neighbours are not yet in the pool.
            text = corpus.fit(corpus.vectors, labels[known]).without_citations()(corpus.weighting(counts[near]))
        else:
            text = similarity(counts[np.append(seeds, near)], len(seeds))
        rankings = [links[near], text, *(rank_value(text, links[near], weight) for weight in WEIGHTS)]
        found = [labels[near[np.argsort(-values, kind="stable")[:FIRST]]].sum() for values in rankings]
        results.append([labels.sum() - len(seeds), len(near), labels[near].sum(), *found])
    return np.mean(results, axis=0)


def compare(irrelevant_per_relevant: int) -> None:
    names = citation_reviews()
    results = np.array([draws(load(name), irrelevant_per_relevant) for name in names])
    both = results[:, 5:]
    chosen = [int(np.delete(both, review, axis=0).mean(axis=0).argmax()) for review in range(len(names))]
    table = np.column_stack([results[:, :5], both[range(len(names)), chosen], both[:, WEIGHTS.index(LINK_WEIGHT)]])
    rows = [
        [name, *(f"{value:.1f}" for value in row)]
        for name, row in zip([*names, "**Mean**"], [*table, table.mean(axis=0)], strict=True)
    ]
    header = [
        "Review",
        "Relevant left",
        "Neighbours",
        "Relevant among them",
        "Links",
        "Text",
        "Both, weight left out",
        "Both, default",
    ]
    print_table(header, rows)
    print(
        "Weights chosen:",
        [WEIGHTS[at] for at in chosen],
        "Mean at each:",
        dict(zip(WEIGHTS, both.mean(axis=0).round(2).tolist(), strict=True)),
    )


if __name__ == "__main__":
    print("Only the relevant third is labelled:")
    compare(0)
    print("\nThree random irrelevant papers are labelled for each of them too:")
    compare(3)
