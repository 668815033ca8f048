"""What every classifier offers, whether it is linear, a transformer or a graph network."""

from collections.abc import Callable, Sequence
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from pubmed_triage.core.articles import Article

Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]
Indices = NDArray[np.integer]
Progress = Callable[[int, int, str], None]
"""Called with steps done, steps in all and what is being done. It may raise, to cancel the work."""


class Classifier(Protocol):
    """Constructors only store settings, and fitting starts afresh."""

    def fit(self, articles: Sequence[Article], labels: Bools) -> Self: ...

    def predict_proba(self, articles: Sequence[Article]) -> Floats:
        """One number from 0 to 1 per article. Users see it only after calibration."""
        ...
