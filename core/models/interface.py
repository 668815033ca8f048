"""What every classifier offers, whether it is linear, a transformer or a graph network."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pubmed_triage.core.articles import Article

Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]
Indices = NDArray[np.integer]
Labelled = tuple[Sequence[Article], Bools]


class Epoch(NamedTuple):
    loss: float
    validation_average_precision: float | None


class Classifier(Protocol):
    """Constructors only store settings, and fitting starts afresh."""

    history: list[Epoch]
    """Empty for a model that is not trained in epochs."""

    def fit(self, articles: Sequence[Article], labels: Bools, validation: Labelled | None = None) -> Self:
        """`validation` is used only to choose when to stop."""
        ...

    def predict_proba(self, articles: Sequence[Article]) -> Floats:
        """One number from 0 to 1 per article. Users see it only after calibration."""
        ...


@runtime_checkable
class HasWeights(Protocol):
    """Stored as safetensors. A model without weights is refitted from its recorded labels and seed."""

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> Self: ...
