"""The contest, run on a project's labels and recorded."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.models.contest import FOLDS, Entrant, assign_test_side, classical_grid, run_contest
from pubmed_triage.core.models.metrics import mean_and_spread
from pubmed_triage.core.models.recipes import BertSettings, GcnSettings, as_stored, shown_name
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.store import runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.training.catalogue import build
from pubmed_triage.core.training.retraining import default_folds
from pubmed_triage.core.workspace import Workspace

LABELS_OF_EACH = 10
Entry = tuple[str, str, dict[str, Any]]
"""An entrant's kind, name and settings."""


def entries(kinds: Sequence[str], transformers: Sequence[BertSettings], gcn: GcnSettings, seed: int) -> list[Entry]:
    found: list[Entry] = []
    for kind in dict.fromkeys(kinds):
        if kind == "tfidf":
            found.append((kind, "the fast TF-IDF model", {"family": "tfidf", "seed": seed}))
        elif kind == "gcn":
            found.append((kind, f"GCN over {shown_name(gcn.checkpoint)}", as_stored(gcn)))
        elif kind == "bert":
            found += [
                (
                    kind,
                    f"{shown_name(one.checkpoint)}, rate {one.learning_rate:g}, last {one.unfreeze_last_k} layers",
                    as_stored(one),
                )
                for one in transformers
            ]
        else:
            found += [(kind, name, as_stored(settings)) for name, settings in classical_grid(kind, seed)]
    return found


def hold_contest(
    workspace: Workspace, review: Review, listed: Sequence[Entry], seed: int, transformer_folds: int | None
) -> list[Run]:
    """One run for each entrant, the winner first."""
    ids, labels = list(review.training_labels), np.array(list(review.training_labels.values()))
    with transaction(workspace.home) as db:
        assigned = runs.test_sides(db, review.project)
        is_test = assign_test_side(ids, labels, assigned)
        if len(set(labels[is_test])) < 2 or min(labels[~is_test].sum(), (~labels[~is_test]).sum()) < FOLDS:
            raise TriageError("Labels have changed so that one side of the split lacks a class. Label some more.")
        runs.save_test_sides(
            db, review.project, {at: bool(side) for at, side in zip(ids, is_test, strict=True) if at not in assigned}
        )
    entrants = [
        Entrant(
            kind,
            name,
            settings,
            partial(build, workspace, review, settings),
            (transformer_folds or default_folds(settings)) if kind == "bert" else FOLDS,
        )
        for kind, name, settings in listed
    ]
    articles = load_articles(workspace, ids, with_references=True)
    results = run_contest(entrants, articles, labels, is_test, seed, workspace.progress)
    with transaction(workspace.home) as db:
        contest = db.advance("contest")
        return [
            runs.save(
                db,
                review.project,
                one.kind,
                "contest",
                review.label_position,
                _details(one, results, contest, len(ids)),
            )
            for one in results
        ]


def _details(entrant: Entrant, results: Sequence[Entrant], contest: int, labels: int) -> dict[str, Any]:
    settings = entrant.settings
    if entrant.kind == "blend":
        # What retrain installs for a blend: its best slow member, mixed with the fast model.
        members = [one for one in results if one.test and one.kind not in ("blend", "tfidf")]
        settings = members[0].settings
    return {
        "contest": contest,
        "name": entrant.name,
        "settings": settings,
        "label_count": labels,
        "folds": entrant.folds,
        "validation": mean_and_spread(entrant.validation) if entrant.validation else None,
        "test": mean_and_spread(entrant.test) if entrant.test else None,
        "histories": entrant.histories,
        "failure": entrant.failure,
    }


def require_wandb() -> None:
    if not find_spec("wandb"):
        raise TriageError(
            "Sending runs to Weights & Biases needs the `wandb` extra. Install it, or leave out wandb_project."
        )


def send_to_wandb(workspace: Workspace, wandb_project: str, results: Sequence[Run]) -> None:
    """Settings, metrics and losses. Never an article or a label."""
    import wandb

    try:
        for run in results:
            details = run.details
            mode: Any = "offline" if workspace.settings.offline else None
            with wandb.init(
                project=wandb_project, name=details["name"], config=details["settings"], mode=mode, dir=workspace.home
            ) as sent:
                for fold, history in enumerate(details["histories"], 1):
                    for epoch, (loss, _) in enumerate(history, 1):
                        sent.log({"epoch": epoch, f"fold {fold}/loss": loss})
                sent.summary.update({"validation": details["validation"], "test": details["test"]})
    except wandb.Error:
        workspace.note("The runs are stored here, but Weights & Biases did not take them. Run `wandb login`.")
