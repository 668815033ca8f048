"""How well scores separate relevant articles from the rest."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit
from sklearn.metrics import average_precision_score, precision_recall_curve

from pubmed_triage.core.models.interface import Bools, Floats

Metrics = dict[str, float]


def to_logits(probabilities: Floats) -> Floats:
    return np.asarray(logit(np.clip(probabilities, 1e-6, 1 - 1e-6)))


def standardised(scores: Floats, like: Floats) -> Floats:
    """In standard deviations of `like` from its mean, so that two models' scores can be added."""
    return np.asarray((scores - like.mean()) / (like.std() + 1e-9))


def best_f1_threshold(labels: Bools, scores: Floats) -> float:
    precision, recall, thresholds = precision_recall_curve(labels, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return float(thresholds[f1[:-1].argmax()])


def measure(labels: Bools, scores: Floats, threshold: float) -> Metrics:
    chosen = scores >= threshold
    found = int((chosen & labels).sum())
    return {
        "accuracy": float((chosen == labels).mean()),
        "precision": found / max(1, int(chosen.sum())),
        "recall": found / int(labels.sum()),
        "f1": 2 * found / int(chosen.sum() + labels.sum()),
        "average_precision": float(average_precision_score(labels, scores)),
        "read_per_find": max(1, int(chosen.sum())) / max(1, found),
    }


def mean_and_spread(folds: Sequence[Metrics]) -> dict[str, dict[str, float | None]]:
    """The spread is the standard deviation over folds, and None for a single fold."""
    columns = {name: [fold[name] for fold in folds] for name in folds[0]}
    return {
        name: {
            "mean": round(float(np.mean(values)), 4),
            "sd": round(float(np.std(values, ddof=1)), 4) if len(values) > 1 else None,
        }
        for name, values in columns.items()
    }


def paired_gain(folds: Sequence[tuple[Bools, Floats, Floats]]) -> tuple[float, float]:
    """Mean gain in average precision of a challenger over a rival, and its standard error.

    Each fold is (labels, challenger, rival). A single fold is resampled instead.
    """

    def gain(labels: Bools, challenger: Floats, rival: Floats) -> float:
        return float(average_precision_score(labels, challenger) - average_precision_score(labels, rival))

    gains = [gain(*fold) for fold in folds]
    if len(folds) > 1:
        return float(np.mean(gains)), float(np.std(gains, ddof=1) / np.sqrt(len(gains)))
    labels, challenger, rival = folds[0]
    rng, classes = np.random.default_rng(0), (np.flatnonzero(labels), np.flatnonzero(~labels))
    draws = (np.concatenate([rng.choice(rows, len(rows)) for rows in classes]) for _ in range(200))
    return gains[0], float(np.std([gain(labels[rows], challenger[rows], rival[rows]) for rows in draws]))
