"""The one rule that gives every score.

The fast model is refitted whenever the labels or the pool have changed. Where the project has a trained model,
the two are mixed, and the fast one's share grows with the labels that the trained one has not seen.
"""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from pubmed_triage.core.models.interface import Bools, Floats
from pubmed_triage.core.models.metrics import standardised
from pubmed_triage.core.ranking.calibration import ENOUGH_FOR_METRICS, Calibration, calibrate, out_of_fold, rarer_count
from pubmed_triage.core.ranking.fast_model import Corpus, Ranker, Vectors
from pubmed_triage.core.ranking.term_cache import pool_counts
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.store import runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.pool import Pool
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.training.outputs import trained_logits
from pubmed_triage.core.workspace import Workspace

# Calibrating takes five more fits, so it waits until the finds, the labels or the pool change by this share.
_RECALIBRATE_AFTER = 0.1


@dataclass(frozen=True)
class Mixture:
    trained: Run
    share: float
    pool_logits: Floats

    def __call__(self, fast: Floats, logits: Floats) -> Floats:
        return (1 - self.share) * fast + self.share * standardised(logits, self.pool_logits)


@dataclass(frozen=True)
class Scorer:
    run: Run
    pool: Pool
    corpus: Corpus
    ranker: Ranker
    mixture: Mixture | None
    calibration: Calibration
    pool_raw: Floats

    @property
    def threshold(self) -> float:
        return float(self.run.details["threshold"])

    def raw(self, workspace: Workspace, review: Review, ids: Sequence[str]) -> Floats:
        rows = np.array([self.pool.rows.get(article_id, -1) for article_id in ids], int)
        raw: Floats = self.pool_raw[rows]
        if outside := [article_id for article_id, row in zip(ids, rows, strict=True) if row < 0]:
            raw[rows < 0] = self.afresh(workspace, review, outside, self.ranker)
        return raw

    def afresh(self, workspace: Workspace, review: Review, ids: Sequence[str], ranker: Ranker) -> Floats:
        fast = ranker(self.corpus.vectorise(load_articles(workspace, ids, with_references=True)))
        return (
            self.mixture(fast, trained_logits(workspace, review, self.mixture.trained, ids)) if self.mixture else fast
        )


# Only the project used last is kept in memory.
_corpus: dict[tuple[str, str], Corpus] = {}
_scorer: dict[tuple[str, int, str], Scorer] = {}
_turns: dict[tuple[Path, str], threading.RLock] = defaultdict(threading.RLock)


def corpus_for(workspace: Workspace, review: Review) -> Corpus:
    key = (review.project.id, review.pool.fingerprint)
    with _turns[workspace.home, review.project.name]:
        if (corpus := _corpus.get(key)) is None:
            _corpus.clear()
            _scorer.clear()
            corpus = _corpus[key] = Corpus(pool_counts(workspace, review.project.id, review.pool.revisions))
    return corpus


def labelled_vectors(corpus: Corpus, review: Review) -> tuple[Vectors, Bools]:
    rows = np.array([review.pool.rows[article_id] for article_id in review.training_labels], int)
    return corpus.vectors[rows], np.array(list(review.training_labels.values()), bool)


def unseen_labels(review: Review, trained: Run) -> list[str]:
    seen = trained.details["labels"]
    return [article_id for article_id, label in review.training_labels.items() if seen.get(article_id) != label]


def held_out_scores(review: Review, corpus: Corpus, mixture: Mixture | None) -> tuple[Floats | None, Bools]:
    """Scores of labelled articles from models that had not seen them, with their labels."""
    vectors, labels = labelled_vectors(corpus, review)
    fast = out_of_fold(corpus, vectors, labels)
    if mixture and fast is not None:
        details = mixture.trained.details
        slow = np.array(
            [
                details["held_out"].get(at, np.nan)
                if at in details["labels"]
                else mixture.pool_logits[review.pool.rows[at]]
                for at in review.training_labels
            ]
        )
        usable = ~np.isnan(slow)
        # Both parts are in standard deviations, so with too few the fast model's curve is the better guide.
        if rarer_count(labels[usable]) >= ENOUGH_FOR_METRICS:
            return mixture(fast[usable], slow[usable]), labels[usable]
    return fast, labels


def _sizes(review: Review) -> tuple[int, int, int]:
    return sum(review.training_labels.values()), len(review.history), len(review.pool.members)


def _is_calibrated(last: Run | None, review: Review, exactly: bool) -> bool:
    if not last or last.details["trained"] != review.project.trained_version:
        return False
    slack, sizes = 0 if exactly else _RECALIBRATE_AFTER, zip(_sizes(review), last.details["calibrated_on"], strict=True)
    return all(abs(now - before) <= slack * before for now, before in sizes)


def scorer_for(workspace: Workspace, review: Review, recalibrate: bool = False) -> Scorer | None:
    """None until there are labels of both kinds."""
    project, labels = review.project, review.training_labels
    if len(set(labels.values())) < 2:
        return None
    fingerprint = hashlib.sha256(repr((review.pool.fingerprint, labels, project.trained_version)).encode()).hexdigest()
    with _turns[workspace.home, project.name]:
        with transaction(workspace.home) as db:
            last = runs.last_ranking(db, project)
            trained = runs.numbered(db, project, project.trained_version)
        is_calibrated = _is_calibrated(last, review, exactly=recalibrate)
        run = last if last and last.fingerprint == fingerprint and (is_calibrated or not recalibrate) else None
        if run and (scorer := _scorer.get((project.id, run.version, fingerprint))):
            return scorer

        corpus = corpus_for(workspace, review)
        ranker = corpus.fit(*labelled_vectors(corpus, review))
        raw, mixture, unseen = ranker(corpus.vectors), None, 0
        if trained:
            logits, unseen = (
                trained_logits(workspace, review, trained, review.pool.ids),
                len(unseen_labels(review, trained)),
            )
            seen = len(trained.details["labels"])
            share = trained.details["share"] * seen / (seen + 2 * unseen)
            mixture = Mixture(trained, share, logits)
            raw = mixture(raw, logits)

        if last and (run or is_calibrated):
            calibration, calibrated_on = (Calibration(**last.details["calibration"]), last.details["calibrated_on"])
        else:
            calibration = calibrate(*held_out_scores(review, corpus, mixture))
            calibrated_on = _sizes(review)
        if not run:
            is_unread = np.ones(len(raw), bool)
            is_unread[[review.pool.rows[article_id] for article_id in (*review.labels, *review.set_aside)]] = False
            details = {
                "trained": project.trained_version,
                "checkpoint": trained and trained.details["settings"].get("checkpoint"),
                "labels": len(labels),
                "labels_unseen": unseen,
                "events": len(review.history),
                "calibration": asdict(calibration),
                "calibrated_on": calibrated_on,
                "threshold": calibration.threshold_for(raw[is_unread]),
            }
            with transaction(workspace.home) as db:
                # Another server may have made the same model meanwhile, and an article has one score.
                rival = runs.last_ranking(db, project)
                if rival and rival != last and rival.fingerprint == fingerprint and not recalibrate:
                    run, calibration = rival, Calibration(**rival.details["calibration"])
                else:
                    kind = trained.kind if trained else "tfidf"
                    run = runs.save(db, project, kind, "ranking", review.label_position, details, fingerprint)
        _scorer.clear()
        scorer = _scorer[project.id, run.version, fingerprint] = Scorer(
            run, review.pool, corpus, ranker, mixture, calibration, raw
        )
    return scorer


def require_scorer(workspace: Workspace, review: Review, recalibrate: bool = False) -> Scorer:
    review.require_labels(1, "Scoring")
    scorer = scorer_for(workspace, review, recalibrate)
    assert scorer
    return scorer
