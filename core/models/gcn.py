"""A two-layer graph convolution (Kipf and Welling 2017) over the citation graph."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from sklearn.decomposition import PCA
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Bools, Epoch, Floats, Labelled
from pubmed_triage.core.models.recipes import GcnSettings

_DIMENSIONS, _HIDDEN, _PATIENCE = 100, 64, 30


def _adjacency(nodes: Sequence[Article], use_edges: bool) -> Tensor:
    """Symmetric and normalised. The self-loops let an article without edges keep its own features."""
    rows = {article.id: row for row, article in enumerate(nodes)}
    pairs = {(row, row) for row in rows.values()}
    for row, article in enumerate(nodes if use_edges else ()):
        for cited in (rows[work] for work in article.references or () if work in rows):
            pairs |= {(row, cited), (cited, row)}
    index = torch.tensor(sorted(pairs)).T
    scale = torch.bincount(index[0]).rsqrt()
    return torch.sparse_coo_tensor(index, scale[index[0]] * scale[index[1]], check_invariants=True).coalesce()


class _Network(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(width))
        self.axes = nn.Buffer(torch.zeros(width, _DIMENSIONS))
        self.first, self.second = nn.Linear(_DIMENSIONS, _HIDDEN), nn.Linear(_HIDDEN, 1)
        self.dropout = nn.Dropout(0.5)

    def gather(self, adjacency: Tensor, vectors: Tensor) -> Tensor:
        """The first layer's aggregation has no weights, so training does it once."""
        return adjacency @ ((vectors - self.mean) @ self.axes)

    def forward(self, adjacency: Tensor, gathered: Tensor) -> Tensor:
        logits: Tensor = adjacency @ self.second(self.dropout(self.first(gathered).relu()))
        return logits[:, 0]


class GcnClassifier:
    """Labels enter only through the loss on the training articles: features and edges never see one."""

    def __init__(
        self, settings: GcnSettings, vectors: Callable[[Sequence[Article]], Floats], context: Sequence[Article] = ()
    ) -> None:
        """`context` holds the other articles of the graph, through which signal may pass."""
        self.settings, self.vectors, self.context = settings, vectors, context
        self.history: list[Epoch] = []

    def _graph(self, articles: Sequence[Article]) -> tuple[Tensor, Tensor, list[int]]:
        nodes = {article.id: article for article in (*self.context, *articles)}
        rows = {article_id: row for row, article_id in enumerate(nodes)}
        listed = list(nodes.values())
        vectors = torch.tensor(self.vectors(listed), dtype=torch.float32)
        return (_adjacency(listed, self.settings.use_edges), vectors, [rows[article.id] for article in articles])

    def fit(self, articles: Sequence[Article], labels: Bools, validation: Labelled | None = None) -> Self:
        torch.manual_seed(self.settings.seed)
        adjacency, vectors, rows = self._graph([*articles, *(validation[0] if validation else ())])
        train_rows, validation_rows = rows[: len(articles)], rows[len(articles) :]
        network = self.network = _Network(vectors.shape[1])
        reduction = PCA(min(_DIMENSIONS, *vectors.shape), random_state=self.settings.seed).fit(vectors.numpy())
        network.mean.copy_(torch.tensor(reduction.mean_))
        scale = np.sqrt(reduction.explained_variance_.mean()) + 1e-9
        network.axes[:, : reduction.n_components_] = torch.tensor(reduction.components_.T / scale)
        gathered, targets = network.gather(adjacency, vectors), torch.tensor(labels, dtype=torch.float32)
        criterion = nn.BCEWithLogitsLoss(pos_weight=(1 - targets.mean()) / targets.mean())
        optimiser = torch.optim.Adam(network.parameters(), lr=self.settings.learning_rate, weight_decay=0.02)
        self.history = []
        best_precision, best_epoch, best_state = -1.0, 0, network.state_dict()
        for epoch in range(self.settings.epochs):
            optimiser.zero_grad()
            loss = criterion(network.train()(adjacency, gathered)[train_rows], targets)
            loss.backward()
            optimiser.step()
            precision = None
            if validation:
                logits = network.eval()(adjacency, gathered)[validation_rows].detach()
                precision = float(average_precision_score(validation[1], logits))
                if precision >= best_precision:
                    best_precision, best_epoch = precision, epoch
                    best_state = {name: value.clone() for name, value in network.state_dict().items()}
            self.history.append(Epoch(loss.item(), precision))
            if validation and epoch - best_epoch >= _PATIENCE:
                break
        network.load_state_dict(best_state)
        return self

    def predict_proba(self, articles: Sequence[Article]) -> Floats:
        adjacency, vectors, rows = self._graph(articles)
        with torch.inference_mode():
            logits: Tensor = self.network.eval()(adjacency, self.network.gather(adjacency, vectors))
        return logits[rows].double().sigmoid().numpy()

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / "gcn.safetensors")

    def load(self, folder: Path) -> Self:
        state = load_file(folder / "gcn.safetensors")
        self.network = _Network(len(state["mean"]))
        self.network.load_state_dict(state)
        return self
