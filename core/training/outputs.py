"""A trained model's output for each article, computed once per model version."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.jobs import heavy_turn
from pubmed_triage.core.models.interface import Classifier, Floats, HasWeights
from pubmed_triage.core.models.metrics import to_logits
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.sources.requesting import batches
from pubmed_triage.core.store import articles, runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.training.catalogue import build, weights_folder
from pubmed_triage.core.workspace import Workspace

_LIGHT_ARTICLES, _SAVED_EVERY = 200, 2000


def _restored(workspace: Workspace, review: Review, run: Run) -> Classifier:
    model = build(workspace, review, run.details["settings"])
    if not isinstance(model, HasWeights):
        labels = run.details["labels"]
        return model.fit(load_articles(workspace, list(labels)), np.array(list(labels.values())))
    if not (folder := weights_folder(workspace, review, run.version)).is_dir():
        raise TriageError(
            f"The weights of the project's {run.kind} model are gone. Train it again with retrain(run={run.version}), "
            'or go back to the fast model with retrain(model="tfidf").'
        )
    return model.load(folder)


def trained_logits(
    workspace: Workspace, review: Review, run: Run, ids: Sequence[str], model: Classifier | None = None
) -> Floats:
    with transaction(workspace.home) as db:
        known = runs.outputs(db, review.project, run.version)
        lacking = [article_id for article_id in ids if article_id not in known]
        revisions = {at: status.revision for at, status in articles.statuses(db, lacking).items()}
    is_heavy = len(lacking) > _LIGHT_ARTICLES and not workspace.is_heavy_job
    with heavy_turn(workspace.home, workspace.progress) if is_heavy else nullcontext():
        for number, batch in enumerate(batches(lacking, _SAVED_EVERY)):
            workspace.progress(number * _SAVED_EVERY, len(lacking), f"Scoring with the {run.kind} model")
            model = model or _restored(workspace, review, run)
            logits = to_logits(model.predict_proba(load_articles(workspace, batch, with_references=True)))
            new = dict(zip(batch, logits.tolist(), strict=True))
            with transaction(workspace.home) as db:
                runs.save_outputs(
                    db, review.project, run.version, {at: new[at] for at in new if at in revisions}, revisions
                )
            known |= new
    return np.array([known[article_id] for article_id in ids])
