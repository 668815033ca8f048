"""From a model's raw scores to probabilities, and to a threshold that puts recall first."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaincinv, expit, stdtrit
from sklearn.metrics import roc_auc_score

from pubmed_triage.core.models.contest import FOLDS, stratified_folds
from pubmed_triage.core.models.interface import Bools, Floats
from pubmed_triage.core.models.metrics import Metrics, best_f1_threshold, measure
from pubmed_triage.core.ranking.fast_model import Corpus, Vectors

TARGET_RECALL = 0.95
ENOUGH_FOR_METRICS, ENOUGH_FOR_RECALL = 5, 10
"""Labels of the rarer kind."""
# With few labels the curve leans on these: log-odds rise by 1.5 per standard deviation of the score.
_USUAL_SLOPE, _SLOPE_SPREAD, _USUAL_INTERCEPT = 1.5, 0.75, -3.0
_FLAG_ALL = -1e9


@dataclass(frozen=True)
class Calibration:
    slope: float = _USUAL_SLOPE
    intercept: float = _USUAL_INTERCEPT
    threshold: float = _FLAG_ALL
    """On the raw score."""
    recall_interval: tuple[float, float] | None = None
    metrics: Metrics | None = None

    def probabilities(self, raw: Floats) -> Floats:
        return np.asarray(expit(self.slope * raw + self.intercept))

    def threshold_for(self, unread: Floats) -> float:
        """Labels gathered best-first hold the easy finds, and a threshold from them alone misses the hard ones.

        So it is lowered until it also covers the target share of the finds expected among the unread.
        """
        if len(unread) < 20:
            return self.threshold
        ascending = np.sort(unread)
        expected = np.cumsum(self.probabilities(ascending))
        return min(self.threshold, float(ascending[np.searchsorted(expected, (1 - TARGET_RECALL) * expected[-1])]))


def rarer_count(labels: Bools) -> int:
    return int(min(labels.sum(), (~labels).sum()))


def out_of_fold(corpus: Corpus, vectors: Vectors, labels: Bools) -> Floats | None:
    """Each labelled article's score from a model that has not seen it. None with fewer than two of a kind."""
    if rarer_count(labels) < 2:
        return None
    scores = np.empty(len(labels))
    for train, held in stratified_folds(labels, seed=0, count=min(FOLDS, rarer_count(labels))):
        scores[held] = corpus.fit(vectors[train], labels[train])(vectors[held])
    return scores


def _sigmoid_fit(raw: Floats, labels: Bools) -> tuple[float, float]:
    """Platt scaling, with a prior on the slope that also keeps it from reversing the order."""

    def cost(parameters: Floats) -> float:
        logits = parameters[0] * raw + parameters[1]
        prior = 0.5 * ((parameters[0] - _USUAL_SLOPE) / _SLOPE_SPREAD) ** 2
        return float((np.logaddexp(0, logits) - labels * logits).sum() + prior)

    slope, intercept = minimize(cost, [_USUAL_SLOPE, 0.0], bounds=[(0.1, None), (None, None)]).x
    return float(slope), float(intercept)


def recall_first_threshold(relevant: Floats) -> float:
    """The score that a new relevant article exceeds with the target probability.

    Below 19 examples even the lowest is too high for that, so a prediction bound is used, which widens
    as they get fewer.
    """
    count, ascending = len(relevant), np.sort(relevant)
    if rank := int((1 - TARGET_RECALL) * (count + 1) + 1e-9):
        return float(ascending[rank - 1])
    margin = stdtrit(count - 1, TARGET_RECALL) * max(relevant.std(ddof=1), 0.25) * np.sqrt(1 + 1 / count)
    return float(min(ascending[0], relevant.mean() - margin))


def calibrate(raw: Floats | None, labels: Bools) -> Calibration:
    """`raw` must come from models that had not seen these labels."""
    if raw is None or rarer_count(labels) < 2:
        return Calibration()
    threshold, total = recall_first_threshold(raw[labels]), int(labels.sum())
    metrics = interval = None
    if rarer_count(labels) >= ENOUGH_FOR_METRICS:
        metrics = measure(labels, raw, threshold)
        metrics["best_f1"] = measure(labels, raw, best_f1_threshold(labels, raw))["f1"]
        metrics["auc"] = float(roc_auc_score(labels, raw))
        metrics = {name: round(value, 4) for name, value in metrics.items()}
    if rarer_count(labels) >= ENOUGH_FOR_RECALL:
        caught = int((raw[labels] >= threshold).sum())
        # Clopper and Pearson's 95% interval.
        high = betaincinv(caught + 1, total - caught, 0.975) if caught < total else 1.0
        interval = (round(float(betaincinv(caught, total - caught + 1, 0.025)), 3), round(float(high), 3))
    return Calibration(*_sigmoid_fit(raw, labels), threshold, interval, metrics)
