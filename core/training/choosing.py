"""Which model answers for a project."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.models.recipes import (
    BIOMEDBERT,
    MINILM,
    BertSettings,
    ClassicalSettings,
    GcnSettings,
    as_stored,
    bert_settings,
    full_name,
)
from pubmed_triage.core.ranking.scoring import unseen_labels
from pubmed_triage.core.review import Review
from pubmed_triage.core.store import runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.training.catalogue import weights_folder
from pubmed_triage.core.training.hardware import cpu_minutes, has_gpu
from pubmed_triage.core.training.retraining import LABELS_OF_EACH, Plan, install, train
from pubmed_triage.core.workspace import Workspace

CHALLENGER_LABELS_OF_EACH = 30


def allowed_checkpoint(workspace: Workspace, checkpoint: str) -> str:
    """A hub name as it is, and a folder as a full path, under the same rule as any other file."""
    name = full_name(checkpoint)
    is_hub_name = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not Path(name).exists()
    if is_hub_name and not (workspace.settings.exchange and (workspace.settings.exchange / name).is_dir()):
        return name
    if not (folder := workspace.user_path(name)).is_dir():
        raise TriageError(f"The checkpoint {checkpoint!r} is neither a folder nor a Hugging Face name. Try `minilm`.")
    return str(folder)


def _settings_for(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    family = {"bert": BertSettings, "blend": BertSettings, "gcn": GcnSettings}.get(kind, ClassicalSettings)
    if unused := given.keys() - {field.name for field in fields(family)}:
        raise TriageError(f"The {kind} model has no setting {sorted(unused)}. Leave it out.")
    if family is BertSettings:
        return as_stored(bert_settings(**given))
    return as_stored(family(**given)) | ({"learner": kind} if family is ClassicalSettings else {})


def _earlier_run(workspace: Workspace, review: Review, version: int) -> Run | None:
    """None stands for the fast model, which is always refitted from the current labels."""
    with transaction(workspace.home) as db:
        run = runs.numbered(db, review.project, version)
        if not run:
            raise TriageError(f"The project has no run {version}. project_status(runs=true) lists them.")
        if run.role == "ranking":
            return runs.numbered(db, review.project, run.details["trained"])
    return None if run.kind == "tfidf" else run


def choose_model(
    workspace: Workspace,
    review: Review,
    kind: str,
    version: int | None,
    settings: dict[str, Any],
    folds: int | None,
    only_if_better: bool,
) -> tuple[Run, bool] | None:
    """Restores or trains what was asked for. Returns the run, and whether it now answers; None for the fast model."""
    given = {name: value for name, value in settings.items() if value is not None}
    review.require_labels(1, "Training")
    if version and (given or kind != "auto"):
        raise TriageError("`run` restores a model as it was. Give no model or settings beside it.")
    if not version and kind in ("auto", "tfidf"):
        if unused := [*given, *["folds"] * bool(folds), *["only_if_better"] * only_if_better]:
            raise TriageError(f'{unused} are settings of a trained model. Add model="bert", or leave them out.')
        if kind == "tfidf":
            install(workspace, review, None)
        return None
    if not version:
        plan = Plan(kind, _settings_for(kind, given), folds, only_if_better)
    elif not (run := _earlier_run(workspace, review, version)):
        install(workspace, review, None)
        return None
    elif run.role == "trained" and weights_folder(workspace, review, run.version).is_dir():
        return run, install(workspace, review, run.version)
    else:
        workspace.note(f"Run {run.version} has no stored weights, so it was trained again with its settings.")
        plan = Plan(run.kind, run.details["settings"], folds, only_if_better)
    review.require_labels(LABELS_OF_EACH, f"The {plan.kind} model")
    workspace.require_heavy_job()
    return train(workspace, review, plan)


def _is_ready_for_bert(review: Review) -> bool:
    found = sum(review.training_labels.values())
    return min(found, len(review.training_labels) - found) >= CHALLENGER_LABELS_OF_EACH


def wants_challenger(workspace: Workspace, review: Review) -> bool:
    if review.project.is_model_chosen or not _is_ready_for_bert(review) or not has_gpu():
        return False
    with transaction(workspace.home) as db:
        last = runs.newest(db, review.project, ["trained"], limit=1)
    return not last or bool(unseen_labels(review, last[0]))


def offer(review: Review) -> str | None:
    if review.project.trained_version or not _is_ready_for_bert(review) or has_gpu():
        return None
    small, large = (
        cpu_minutes(name, len(review.training_labels), len(review.pool.ids)) for name in (MINILM, BIOMEDBERT)
    )
    return (
        f"A transformer may rank better. Timed on this CPU, retrain(model='bert', checkpoint='minilm') would take "
        f"about {small} minutes, and the default BiomedBERT about {large}. With only_if_better=true it takes over "
        "only if it wins."
    )
