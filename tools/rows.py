"""Shapes articles into reply rows, so that every tool shows an article the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Floats
from pubmed_triage.core.ranking.evidence import contributions, evidence
from pubmed_triage.core.ranking.scoring import Scorer, scorer_for
from pubmed_triage.core.ranking.terms import OWN_ID
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.sections import sectioner
from pubmed_triage.core.store import runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.facts import decision_fields, model_of
from pubmed_triage.tools.replies import Model, Row


@dataclass
class Scored:
    """Some articles of one project, with their scores if it has a model."""

    workspace: Workspace
    review: Review
    scorer: Scorer | None
    raw: dict[str, float]

    @classmethod
    def of(cls, workspace: Workspace, review: Review, ids: Sequence[str], scorer: Scorer | None = None) -> "Scored":
        scorer = scorer or scorer_for(workspace, review)
        without_text = set(review.pool.without_text)
        ids = [article_id for article_id in ids if article_id not in without_text]
        raw = dict(zip(ids, scorer.raw(workspace, review, ids).tolist(), strict=True)) if scorer else {}
        return cls(workspace, review, scorer, raw)

    @property
    def model(self) -> Model | None:
        return model_of(self.scorer.run) if self.scorer else None

    def best_first(self, ids: Sequence[str]) -> list[str]:
        return sorted(ids, key=lambda article_id: -self.raw.get(article_id, -np.inf))

    def scores(self) -> dict[str, float]:
        if not self.scorer:
            return {}
        probabilities: Floats = self.scorer.calibration.probabilities(np.array(list(self.raw.values())))
        return dict(zip(self.raw, probabilities.round(6).tolist(), strict=True))

    def flagged(self) -> list[str]:
        return [at for at, raw in self.raw.items() if self.scorer and raw >= self.scorer.threshold]

    def remember_flags(self) -> None:
        """For the count of how many of each model's flags were later confirmed."""
        if self.scorer and (unlabelled := [at for at in self.flagged() if at not in self.review.labels]):
            with transaction(self.workspace.home) as db:
                runs.save_flags(db, self.review.project, self.scorer.run.version, unlabelled)

    def fields(self, articles: Sequence[Article], explained: bool = False) -> list[dict[str, Any]]:
        scores, flagged = self.scores(), set(self.flagged())
        rows = [
            {"id": one.id, "title": one.title, "year": one.year, "score": scores.get(one.id)}
            | decision_fields(self.review, one)
            for one in articles
        ]
        if explained and self.scorer:
            with transaction(self.workspace.home) as db:
                sentences = sectioner.cached(db, articles)
            added = contributions(self.scorer.corpus, self.scorer.ranker, articles)
            for row, article, by_term in zip(rows, articles, added, strict=True):
                if article.id in self.review.labels:
                    by_term.pop(OWN_ID, None)  # Its weight is then mostly the memory of the article's own label.
                row |= {
                    "flagged": article.id in flagged,
                    "evidence": evidence(article, by_term, sentences.get(article.id)),
                }
        return rows

    def rows(self, ids: Sequence[str], explained: bool = False) -> list[Row]:
        return [Row(**row) for row in self.fields(load_articles(self.workspace, ids, explained), explained)]
