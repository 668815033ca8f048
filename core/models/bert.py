"""A fine-tuned transformer behind the shared classifier interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.special import expit

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.encoder import TextNetwork, Tokens, best_device, load_checkpoint
from pubmed_triage.core.models.fine_tuning import fine_tune, refuse_collapse
from pubmed_triage.core.models.interface import Bools, Epoch, Floats, Labelled
from pubmed_triage.core.models.recipes import BertSettings, article_text
from pubmed_triage.core.workspace import Progress


class BertClassifier:
    network: TextNetwork

    def __init__(self, settings: BertSettings, offline: bool = False, progress: Progress | None = None) -> None:
        self.settings, self.offline, self.progress = settings, offline, progress
        self.history: list[Epoch] = []

    def _tokens(self, articles: Sequence[Article]) -> list[Tokens]:
        return self.network.tokenise([article_text(article, self.settings.fields) for article in articles])

    def fit(self, articles: Sequence[Article], labels: Bools, validation: Labelled | None = None) -> Self:
        torch.manual_seed(self.settings.seed)
        encoder, tokenizer = load_checkpoint(self.settings.checkpoint, self.offline)
        self.network = TextNetwork(encoder, tokenizer, self.settings.max_length).to(best_device())
        tokens = self._tokens(articles)
        held_out = (self._tokens(validation[0]), validation[1]) if validation else None
        self.history = fine_tune(self.network, tokens, labels, self.settings, held_out, self.progress)
        sample = np.concatenate([np.flatnonzero(labels)[:50], np.flatnonzero(~labels)[:50]])
        refuse_collapse(self.network.infer([tokens[row] for row in sample]), labels[sample])
        return self

    def predict_proba(self, articles: Sequence[Article]) -> Floats:
        return np.asarray(expit(self.network.infer(self._tokens(articles), progress=self.progress).astype(float)))

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    def load(self, folder: Path) -> Self:
        self.network = TextNetwork.load(folder, self.settings.max_length)
        return self


def first_token_vectors(
    checkpoint: str, articles: Sequence[Article], offline: bool, progress: Progress | None = None
) -> Floats:
    """The frozen encoder's [CLS] vector of each article."""
    network = TextNetwork(*load_checkpoint(checkpoint, offline), max_length=256).to(best_device())
    tokens = network.tokenise([article_text(article, ("title", "abstract")) for article in articles])
    return network.infer(tokens, network.first_token_vectors, progress)
