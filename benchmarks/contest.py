"""The thesis's comparison table for one labelled set: python -m benchmarks.contest wallace_copd"""

import argparse
import sys
from collections import defaultdict
from dataclasses import asdict
from functools import partial

import numpy as np

from benchmarks.datasets import Dataset, load
from pubmed_triage.core.models.bert import BertClassifier
from pubmed_triage.core.models.classical import ClassicalClassifier
from pubmed_triage.core.models.contest import Entrant, assign_test_side, classical_grid, run_contest
from pubmed_triage.core.models.metrics import Metrics, mean_and_spread
from pubmed_triage.core.models.recipes import bert_settings


def without_repeated_titles(data: Dataset) -> list[int]:
    """A repeat could fall on both sides of a split. Where its labels disagree, no copy is kept."""
    copies = defaultdict(list)
    for row, article in enumerate(data.articles):
        copies[article.title.lower()].append(row)
    return [rows[0] for rows in copies.values() if len(set(data.labels[rows])) == 1]


def cell(folds: list[Metrics], metric: str) -> str:
    summary = mean_and_spread(folds)[metric]
    return f"{summary['mean']:.3f}" + (f" ± {summary['sd']:.3f}" if summary["sd"] is not None else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--checkpoint", default="minilm")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--max-length", type=int)
    parser.add_argument("--transformer-folds", type=int, default=1)
    arguments = parser.parse_args()

    data = load(arguments.dataset)
    is_official = "test" in data.splits
    rows = list(range(len(data.articles))) if is_official else without_repeated_titles(data)
    articles, labels = [data.articles[row] for row in rows], data.labels[rows]
    if is_official:
        is_test = np.array(data.splits) == "test"
    else:
        is_test = assign_test_side([article.id for article in articles], labels, {})

    entrants = [
        Entrant(learner, name, asdict(settings), partial(ClassicalClassifier, settings))
        for learner in (["logistic"] if is_official else ["logistic", "forest"])
        for name, settings in classical_grid(learner, seed=0)
        if not is_official or (settings.weighting, settings.longest_ngram, settings.cleaning) == ("tfidf", 2, "clean")
    ]
    bert = bert_settings(arguments.checkpoint, epochs=arguments.epochs, max_length=arguments.max_length)
    build = partial(BertClassifier, bert)
    entrants.append(Entrant("bert", bert.checkpoint, asdict(bert), build, arguments.transformer_folds))
    results = run_contest(entrants, articles, labels, is_test, progress=partial(print, file=sys.stderr))

    print(f"{data.name}: {len(labels)} articles, {labels.sum()} relevant, {is_test.sum()} in the test split")
    print("| Model (winner first) | Val precision | Val recall | Val F1 | Test F1 | Test AP | Read per find |")
    print("|---|---|---|---|---|---|---|")
    for entrant in results:
        if entrant.test:
            cells = [cell(entrant.validation, metric) for metric in ("precision", "recall", "f1")]
            cells += [cell(entrant.test, metric) for metric in ("f1", "average_precision", "read_per_find")]
            print(f"| {entrant.name} | {' | '.join(cells)} |")
        elif entrant.failure:
            print(f"| {entrant.name} | {entrant.failure} |")


if __name__ == "__main__":
    main()
