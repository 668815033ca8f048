"""Trains a slow model, sets it against the fast one on the same folds, and makes it the project's."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from pubmed_triage.core.models.contest import FOLDS, stratified_folds
from pubmed_triage.core.models.interface import Bools, Classifier, Floats, HasWeights, Indices
from pubmed_triage.core.models.metrics import paired_gain, standardised, to_logits
from pubmed_triage.core.ranking.scoring import corpus_for, labelled_vectors
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.store import projects, runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.training.catalogue import build, weights_folder
from pubmed_triage.core.training.hardware import has_gpu
from pubmed_triage.core.training.outputs import trained_logits
from pubmed_triage.core.workspace import Workspace

LABELS_OF_EACH = FOLDS
BLEND_SHARE = 0.5
_KEPT_WEIGHTS = 2
"""Besides those of the project's model."""


@dataclass(frozen=True)
class Plan:
    kind: str
    settings: dict[str, Any]
    folds: int | None = None
    only_if_better: bool = False


@dataclass(frozen=True)
class Comparison:
    folds: int
    average_precision: float
    baseline_average_precision: float
    gain: float
    standard_error: float

    @property
    def is_better(self) -> bool:
        return self.gain > self.standard_error


def default_folds(settings: dict[str, Any]) -> int:
    return 1 if settings["family"] == "bert" and not has_gpu() else FOLDS


def compare(folds: list[tuple[Bools, Floats, Floats]], share: float) -> Comparison:
    """Each fold is (labels, the model's logits, the fast model's scores)."""
    mixed = [
        (labels, share * standardised(slow, slow) + (1 - share) * standardised(fast, fast), fast)
        for labels, slow, fast in folds
    ]
    means = (np.mean([average_precision_score(fold[0], fold[side]) for fold in mixed]) for side in (1, 2))
    return Comparison(len(folds), *(round(float(value), 4) for value in (*means, *paired_gain(mixed))))


def train(workspace: Workspace, review: Review, plan: Plan) -> tuple[Run, bool]:
    """Returns the run, and whether it is now the project's model. Until the last step nothing changes."""
    corpus, ids = corpus_for(workspace, review), list(review.training_labels)
    vectors, labels = labelled_vectors(corpus, review)
    articles, seed = load_articles(workspace, ids, with_references=True), plan.settings["seed"]
    fold_count = plan.folds or default_folds(plan.settings)

    def fit(rows: Indices, validation: Indices | None) -> Classifier:
        model = build(workspace, review, plan.settings)
        if not isinstance(model, HasWeights):
            return model.fit([articles[row] for row in rows], labels[rows])
        if validation is None:
            # Choosing the epoch on the fold that it is judged by would flatter the model.
            inner = stratified_folds(labels[rows], seed, min(7, labels[rows].sum(), (~labels[rows]).sum()))[0]
            rows, validation = rows[inner[0]], rows[inner[1]]
        return model.fit(
            [articles[row] for row in rows], labels[rows], ([articles[row] for row in validation], labels[validation])
        )

    folds, held_out, histories = [], dict[str, float](), []
    for train_rows, held in stratified_folds(labels, seed)[:fold_count]:
        model = fit(train_rows, held if fold_count == 1 else None)
        logits = to_logits(model.predict_proba([articles[row] for row in held]))
        folds.append((labels[held], logits, corpus.fit(vectors[train_rows], labels[train_rows])(vectors[held])))
        held_out |= {ids[row]: float(logit) for row, logit in zip(held, logits, strict=True)}
        histories.append(model.history)
    if fold_count > 1 or not isinstance(model, HasWeights):
        model = fit(np.arange(len(ids)), None)

    shares = [BLEND_SHARE] if plan.kind == "blend" else [1.0, BLEND_SHARE] if plan.only_if_better else [1.0]
    comparisons = {share: compare(folds, share) for share in shares}
    share = max(shares, key=lambda share: (comparisons[share].is_better, comparisons[share].gain))
    details = {
        "settings": plan.settings,
        "share": share,
        "labels": review.training_labels,
        "held_out": held_out,
        "histories": histories,
        "comparison": vars(comparisons[share]),
    }
    run = _save(workspace, review, plan.kind if share == 1 else "blend", details, model)
    is_installed = False
    if comparisons[share].is_better or not plan.only_if_better:
        trained_logits(workspace, review, run, review.pool.ids, model)
        is_installed = install(workspace, review, run.version, is_chosen=not plan.only_if_better)
    _prune(workspace, review)
    return run, is_installed


def _save(workspace: Workspace, review: Review, kind: str, details: dict[str, Any], model: Classifier) -> Run:
    parent = weights_folder(workspace, review, 0).parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        (written := Path(scratch) / "weights").mkdir()
        if isinstance(model, HasWeights):
            model.save(written)
        with transaction(workspace.home) as db:
            run = runs.save(db, review.project, kind, "trained", review.label_position, details)
            # A killed job may have left a folder under a version that it never committed.
            shutil.rmtree(weights_folder(workspace, review, run.version), ignore_errors=True)
            written.rename(weights_folder(workspace, review, run.version))
    return run


def install(workspace: Workspace, review: Review, version: int | None, is_chosen: bool = True) -> bool:
    """None is the fast model alone. A challenger gives way to a model that the user chose."""
    with transaction(workspace.home) as db:
        project = projects.choose(db, review.project.name)
        if project.is_model_chosen and not is_chosen:
            return False
        project.trained_version, project.is_model_chosen = version, is_chosen
        projects.save(db, project)
    return True


def _prune(workspace: Workspace, review: Review) -> None:
    with transaction(workspace.home) as db:
        project = projects.choose(db, review.project.name)
        kept = [run.version for run in runs.newest(db, project, ["trained"], _KEPT_WEIGHTS)] + [
            project.trained_version or 0
        ]
        runs.drop_outputs_except(db, project, kept)
    for folder in weights_folder(workspace, review, 0).parent.iterdir():
        if folder.name not in map(str, kept):
            shutil.rmtree(folder, ignore_errors=True)
