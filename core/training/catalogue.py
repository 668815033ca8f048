"""From a model's kind and settings to a classifier. Each library is imported only when its model is wanted."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Classifier, Floats
from pubmed_triage.core.models.recipes import BertSettings, ClassicalSettings, GcnSettings
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.sources.requesting import batches
from pubmed_triage.core.store import runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace


def weights_folder(workspace: Workspace, review: Review, version: int) -> Path:
    return workspace.home / "models" / review.project.id / str(version)


def _encoder_vectors(workspace: Workspace, checkpoint: str, articles: Sequence[Article]) -> Floats:
    with transaction(workspace.home) as db:
        stored = runs.encoder_vectors(db, checkpoint, [article.id for article in articles])
    for batch in batches([article for article in articles if article.id not in stored], 2000):
        from pubmed_triage.core.models.bert import first_token_vectors

        vectors = first_token_vectors(checkpoint, batch, workspace.settings.offline, workspace.progress)
        new = {article.id: vector.astype(np.float16).tobytes() for article, vector in zip(batch, vectors, strict=True)}
        with transaction(workspace.home) as db:
            runs.save_encoder_vectors(db, checkpoint, new)
        stored |= new
    return np.stack([np.frombuffer(stored[article.id], np.float16) for article in articles])


def build(workspace: Workspace, review: Review, settings: dict[str, Any]) -> Classifier:
    """`settings` holds the model's `family` and the fields of that family's settings."""
    fields = {name: value for name, value in settings.items() if name != "family"}
    if settings["family"] == "bert":
        from pubmed_triage.core.models.bert import BertClassifier

        return BertClassifier(BertSettings(**fields), workspace.settings.offline, workspace.progress)
    if settings["family"] == "classical":
        from pubmed_triage.core.models.classical import ClassicalClassifier

        return ClassicalClassifier(ClassicalSettings(**fields))
    pool = load_articles(workspace, review.pool.ids, with_references=True)
    if settings["family"] == "gcn":
        from pubmed_triage.core.models.gcn import GcnClassifier

        return GcnClassifier(GcnSettings(**fields), partial(_encoder_vectors, workspace, fields["checkpoint"]), pool)
    from pubmed_triage.core.ranking.fast_model import TfidfClassifier

    return TfidfClassifier(pool)
