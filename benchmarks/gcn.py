"""The GCN beside the same features without edges, and the fast model: python -m benchmarks.gcn"""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.datasets import citation_reviews, load
from benchmarks.tables import print_table
from pubmed_triage.core.models.bert import first_token_vectors
from pubmed_triage.core.models.contest import stratified_folds
from pubmed_triage.core.models.gcn import GcnClassifier
from pubmed_triage.core.models.recipes import MINILM, GcnSettings
from pubmed_triage.core.ranking.fast_model import TfidfClassifier


def average_precisions(name: str) -> np.ndarray:
    """Models × folds. Each fold trains on 60%, stops on 20% and is scored on 20%, as in the thesis."""
    data = load(name)
    articles, labels = data.articles, data.labels
    vectors = dict(zip((one.id for one in articles), first_token_vectors(MINILM, articles, offline=False), strict=True))
    models = [
        GcnClassifier(GcnSettings(use_edges=edges), lambda some: np.array([vectors[one.id] for one in some]), articles)
        for edges in (True, False)
    ]
    folds, results = [held for _, held in stratified_folds(labels, seed=0)], []
    for at, test in enumerate(folds):
        train = np.setdiff1d(np.arange(len(labels)), [*test, *folds[at - 1]])
        training, validation, testing = (
            ([articles[row] for row in rows], labels[rows]) for rows in (train, folds[at - 1], test)
        )
        fitted = [model.fit(*training, validation) for model in (*models, TfidfClassifier(articles))]
        results.append([average_precision_score(testing[1], model.predict_proba(testing[0])) for model in fitted])
    return np.array(results).T


def main() -> None:
    results = {name: average_precisions(name) for name in citation_reviews()}
    rows = [
        [name, *(f"{folds.mean():.3f} ± {folds.std(ddof=1):.3f}" for folds in one)] for name, one in results.items()
    ]
    rows.append(["**Mean**", *np.mean(list(results.values()), axis=(0, 2))])
    print_table(["Review", "GCN", "Same, no edges", "Fast model"], rows)


if __name__ == "__main__":
    main()
