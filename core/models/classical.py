"""Logistic regression and random forest over word counts, as in Kubkowski's thesis."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np
import simplemma
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Bools, Epoch, Floats, Labelled
from pubmed_triage.core.models.recipes import ClassicalSettings, article_text

_ADDRESS = re.compile(r"(?<!\S)\S*(?:://|www\.|@)\S*")


@lru_cache(maxsize=20_000)
def clean(text: str, lemmatise: bool) -> str:
    """Lower case, without addresses, digits and punctuation."""
    words = re.findall(r"[^\W\d_]+", _ADDRESS.sub(" ", text.lower()))
    return " ".join(simplemma.lemmatize(word, lang="en").lower() if lemmatise else word for word in words)


class ClassicalClassifier:
    def __init__(self, settings: ClassicalSettings) -> None:
        self.settings = settings
        self.history: list[Epoch] = []

    def _texts(self, articles: Sequence[Article]) -> list[str]:
        texts, cleaning = map(article_text, articles), self.settings.cleaning
        return [text if cleaning == "none" else clean(text, cleaning == "lemmatise") for text in texts]

    def fit(self, articles: Sequence[Article], labels: Bools, validation: Labelled | None = None) -> Self:
        settings = self.settings
        words = {"ngram_range": (1, settings.longest_ngram), "lowercase": False, "min_df": 1 + (len(labels) > 50)}
        is_tfidf = settings.weighting == "tfidf"
        shared = {"class_weight": "balanced", "random_state": settings.seed}
        self.pipeline = make_pipeline(
            TfidfVectorizer(sublinear_tf=True, **words) if is_tfidf else CountVectorizer(**words),
            # Raw counts are an order of magnitude larger than unit-length TF-IDF rows.
            LogisticRegression(C=10 if is_tfidf else 0.1, solver="liblinear", **shared)
            if settings.learner == "logistic"
            else RandomForestClassifier(n_estimators=200, min_samples_leaf=2, **shared),
        ).fit(self._texts(articles), labels)
        return self

    def predict_proba(self, articles: Sequence[Article]) -> Floats:
        return np.asarray(self.pipeline.predict_proba(self._texts(articles))[:, 1])
