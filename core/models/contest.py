"""The thesis's protocol: a stratified 85/15 hold-out, 5-fold cross-validation, and selection by F1."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import Collapsed
from pubmed_triage.core.models.interface import Bools, Classifier, Epoch, Floats, Indices
from pubmed_triage.core.models.metrics import Metrics, best_f1_threshold, measure, standardised, to_logits
from pubmed_triage.core.models.recipes import ClassicalSettings
from pubmed_triage.core.workspace import Progress

TEST_SHARE, FOLDS = 0.15, 5
# Mean F1 values this close count as a tie, which recall breaks.
_TIE = 0.005


@dataclass
class Entrant:
    kind: str
    name: str
    settings: dict[str, Any]
    build: Callable[[], Classifier] | None
    """None for the blend, which is made from the others' scores."""
    folds: int = FOLDS
    validation: list[Metrics] = field(default_factory=list)
    test: list[Metrics] = field(default_factory=list)
    """Filled after selection, and only for the best entrant of each kind."""
    histories: list[list[Epoch]] = field(default_factory=list)
    scores: list[tuple[Floats, Floats]] = field(default_factory=list)
    """Each fold's scores for its validation articles and for the test articles."""
    failure: str | None = None

    def mean(self, metric: str, folds: int = FOLDS) -> float:
        return float(np.mean([fold[metric] for fold in self.validation[:folds]]))


def classical_grid(learner: Any, seed: int) -> Iterator[tuple[str, ClassicalSettings]]:
    choices: Any = itertools.product(("counts", "tfidf"), (1, 2), ("none", "clean", "lemmatise"))
    for weighting, longest, cleaning in choices:
        name = f"{learner}, {weighting}, {'words' if longest == 1 else '1-2-grams'}, cleaning: {cleaning}"
        yield name, ClassicalSettings(learner, weighting, longest, cleaning, seed)


def assign_test_side(ids: Sequence[str], labels: Bools, assigned: Mapping[str, bool]) -> Bools:
    """Keeps every earlier assignment, and tops each class's test side up to 15% from the new articles."""
    is_test = np.array([assigned.get(article_id, False) for article_id in ids])
    for members in (labels, ~labels):
        new = [row for row in np.flatnonzero(members).tolist() if ids[row] not in assigned]
        new.sort(key=lambda row: hashlib.sha256(ids[row].encode()).digest())
        wanted = round(TEST_SHARE * members.sum()) - int(is_test[members].sum())
        is_test[new[: max(0, wanted)]] = True
    return is_test


def stratified_folds(labels: Bools, seed: int, count: int = FOLDS) -> list[tuple[Indices, Indices]]:
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))


def _best(entrants: Sequence[Entrant]) -> Entrant:
    """Entrants are compared only on the folds that all of them ran."""
    folds = min(entrant.folds for entrant in entrants)
    top = max(entrant.mean("f1", folds) for entrant in entrants)
    tied = [entrant for entrant in entrants if entrant.mean("f1", folds) >= top - _TIE]
    return max(tied, key=lambda entrant: (entrant.mean("recall", folds), entrant.mean("f1", folds)))


def _blend(members: Sequence[Entrant]) -> Entrant:
    """Averages logits, each standardised on its validation scores so that no member drowns the others."""
    folds = min(member.folds for member in members)
    settings = {"members": [member.name for member in members]}
    blend = Entrant("blend", "blend of " + " + ".join(member.kind for member in members), settings, None, folds)
    for fold in range(folds):
        pairs = [[to_logits(scores) for scores in member.scores[fold]] for member in members]
        validation, test = (np.mean([standardised(pair[side], pair[0]) for pair in pairs], axis=0) for side in (0, 1))
        blend.scores.append((validation, test))
    return blend


def run_contest(
    entrants: Sequence[Entrant],
    articles: Sequence[Article],
    labels: Bools,
    is_test: Bools,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[Entrant]:
    """Returns the entrants and their blend: the winner, the best of each other kind, then the rest."""
    development = np.flatnonzero(~is_test)
    folds = [(development[train], development[held]) for train, held in stratified_folds(labels[development], seed)]

    def pick(rows: Indices) -> list[Article]:
        return [articles[row] for row in rows]

    def validate(entrant: Entrant) -> None:
        for (_, held), (scores, _) in zip(folds, entrant.scores, strict=False):
            entrant.validation.append(measure(labels[held], scores, best_f1_threshold(labels[held], scores)))

    fits, done = sum(entrant.folds for entrant in entrants), itertools.count()
    for entrant in entrants:
        assert entrant.build
        try:
            for train, held in folds[: entrant.folds]:
                if progress:
                    progress(next(done), fits, entrant.name)
                model = entrant.build().fit(pick(train), labels[train], (pick(held), labels[held]))
                entrant.histories.append(model.history)
                # Test scores are set aside now, so that no model need be kept; their labels are read last.
                entrant.scores.append(
                    (model.predict_proba(pick(held)), model.predict_proba(pick(np.flatnonzero(is_test))))
                )
        except Collapsed as error:
            entrant.failure = str(error)
        else:
            validate(entrant)

    finished = [entrant for entrant in entrants if not entrant.failure]
    if not finished:
        raise Collapsed(f"No entrant finished. {entrants[0].failure}")
    kinds = dict.fromkeys(entrant.kind for entrant in finished)
    finalists = [_best([entrant for entrant in finished if entrant.kind == kind]) for kind in kinds]
    if len(finalists) > 1:
        finalists.append(_blend(finalists))
        validate(finalists[-1])
    winner = _best(finalists)
    for entrant in finalists:
        for (_, held), (validation, test) in zip(folds, entrant.scores, strict=False):
            entrant.test.append(measure(labels[is_test], test, best_f1_threshold(labels[held], validation)))
    others = [entrant for entrant in entrants if not entrant.test]
    return sorted(
        finalists + others, key=lambda one: (one is not winner, not one.test, 1 if one.failure else -one.mean("f1"))
    )
