"""The TF-IDF model: a linear SVM over several views of an article. docs/models.md explains the choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Bools, Epoch, Floats, Indices, Labelled
from pubmed_triage.core.ranking.terms import BOUNDS, VIEWS, WIDTH, Matrix, count_terms

_TOPICS, _SAMPLE_ROWS, _BLOCK_ROWS = 20, 3000, 5000
# New records have no MeSH, and many have no reference list.
_OPTIONAL_VIEWS = [VIEWS.index("mesh"), VIEWS.index("citations")]


@dataclass(frozen=True)
class Recipe:
    """Each view's weight is its share of the squared length of an article's vector."""

    words: float = 0.7
    pairs: float = 0.3
    title: float = 0.2
    mesh: float = 0.15
    citations: float = 0.4
    topics: float = 0.1
    rarity_power: float = 0.5
    """IDF is raised to this power. With few labels, rare terms seldom recur."""
    strictness: float = 0.2
    """The SVM's C."""
    boost: float = 30
    """Relevant articles together weigh this many times the rest, fading to 1 as hundreds are found."""


@dataclass(frozen=True)
class Vectors:
    matrix: Matrix
    lacks: Bools
    """For each article, which optional views it has no data for."""

    def __getitem__(self, rows: Indices | slice) -> "Vectors":
        return Vectors(self.matrix[rows], self.lacks[rows])


@dataclass(frozen=True)
class Weighting:
    rarity: Floats
    view_lengths: Floats

    def __call__(self, counts: Matrix) -> Vectors:
        values = np.empty(counts.nnz, np.float32)
        sizes = np.zeros((counts.shape[0], len(VIEWS)), int)
        for start in range(0, counts.shape[0], _BLOCK_ROWS):
            edges = counts.indptr[start : start + _BLOCK_ROWS + 1]
            span, rows = slice(edges[0], edges[-1]), len(edges) - 1
            columns = counts.indices[span]
            cells = np.repeat(np.arange(rows) * len(VIEWS), np.diff(edges))
            for bound in BOUNDS[1:-1]:
                cells += columns >= bound
            block = (1 + np.log(counts.data[span], dtype=np.float32)) * self.rarity[columns]
            lengths = np.sqrt(np.bincount(cells, block**2, rows * len(VIEWS))).reshape(rows, -1)
            values[span] = block * (self.view_lengths / np.maximum(lengths, 1e-9)).ravel()[cells]
            sizes[start : start + rows] = np.bincount(cells, minlength=rows * len(VIEWS)).reshape(rows, -1)
        # Every article has one citation term: its own id.
        lacks = sizes[:, _OPTIONAL_VIEWS] <= [0, 1]
        return Vectors(sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape), lacks)


@dataclass(frozen=True)
class Ranker:
    """Scores in standard deviations from the pool's mean."""

    weights: Floats
    stand_ins: Floats
    """What each optional view adds on average. An article that lacks the view gets this, not zero."""
    offset: float

    def __call__(self, vectors: Vectors) -> Floats:
        return np.asarray(
            vectors.matrix @ self.weights + (vectors.lacks * self.stand_ins).sum(axis=1) + self.offset
        )


def _used_columns(matrix: Matrix) -> tuple[Indices, Matrix]:
    is_used = np.zeros(WIDTH, bool)
    is_used[matrix.indices] = True
    used, renumbered = np.flatnonzero(is_used), np.empty(WIDTH, np.int32)
    renumbered[used] = np.arange(len(used))
    return used, sparse.csr_matrix(
        (matrix.data, renumbered[matrix.indices], matrix.indptr), (matrix.shape[0], len(used))
    )


class Corpus:
    """What a pool's text tells without labels: how rare each term is, and the main topics."""

    def __init__(self, counts: Matrix, recipe: Recipe | None = None) -> None:
        self.recipe = recipe = recipe or Recipe()
        size, articles_with = counts.shape[0], np.zeros(WIDTH, np.float32)
        for start in range(0, counts.nnz, 2**23):
            articles_with += np.bincount(counts.indices[start : start + 2**23], minlength=WIDTH)
        rarity = (1 + np.log((1 + size) / (1 + articles_with.clip(min=1)))) ** np.float32(recipe.rarity_power)
        self.weighting = Weighting(rarity, np.sqrt([getattr(recipe, view) for view in VIEWS]))
        self.vectors = self.weighting(counts)
        self._sample = self.vectors[:: max(1, -(-size // _SAMPLE_ROWS))]
        self._optional_means = [self._mean_of(index) for index in range(len(_OPTIONAL_VIEWS))]
        self._topic_columns, self._topic_axes = self._find_topics()

    def _mean_of(self, index: int) -> Matrix:
        having = self._sample.matrix[~self._sample.lacks[:, index]]
        view = _OPTIONAL_VIEWS[index]
        inside = (having.indices >= BOUNDS[view]) & (having.indices < BOUNDS[view + 1])
        cells = (np.zeros(inside.sum(), int), having.indices[inside])
        return sparse.csr_matrix((having.data[inside] / max(1, having.shape[0]), cells), (1, WIDTH))

    def _find_topics(self) -> tuple[Indices, Floats]:
        """Latent semantic analysis of the words. It lets a label speak for papers that use related words."""
        words = self._sample.matrix[:, : BOUNDS[1]]
        columns = np.flatnonzero(np.bincount(words.indices) > 1)
        if min(words.shape[0], len(columns)) < 3 * _TOPICS or not self.recipe.topics:
            return columns[:0], np.zeros((0, 0), np.float32)
        words = words[:, columns]
        _, strengths, axes = randomized_svd(words, _TOPICS + 1, n_iter=5, random_state=0)
        # The first axis is the average article.
        axes = axes[1:].T / np.sqrt(strengths[1:] + 1e-6)
        return columns, axes * np.sqrt(
            self.recipe.topics / max(1e-9, (words @ axes).var(axis=0).sum()), dtype=np.float32
        )

    def vectorise(self, articles: Sequence[Article]) -> Vectors:
        return self.weighting(count_terms(articles))

    def fit(self, vectors: Vectors, labels: Bools) -> Ranker:
        used, features = _used_columns(vectors.matrix)
        _, here, there = np.intersect1d(used, self._topic_columns, assume_unique=True, return_indices=True)
        axes = self._topic_axes
        features = sparse.hstack([features, sparse.csr_matrix(features[:, here] @ axes[there])], format="csr")
        found = labels.sum()
        boost = 1 + (self.recipe.boost - 1) / (1 + found / 50)
        weights = np.where(labels, boost * (~labels).sum() / found, 1.0)
        # The primal solver uses no random numbers, so every process gets the same model. A large
        # intercept term is barely penalised, which spares the term weights from doing its work.
        svm = LinearSVC(C=self.recipe.strictness, dual=False, intercept_scaling=5, tol=1e-3)
        learnt = svm.fit(features, labels, sample_weight=weights / weights.mean()).coef_[0]
        term_weights = np.zeros(WIDTH, np.float32)
        term_weights[used] = learnt[: len(used)]
        # Topics are sums of words, so the model stays one weight per term, and its evidence exact.
        term_weights[self._topic_columns] += axes @ learnt[len(used) :]
        return self._standardised(term_weights)

    def resembling(self, *examples: Vectors) -> Ranker:
        """Ranks by similarity to the given texts, for when there are not yet labels of both kinds."""
        stacked = sparse.vstack([vectors.matrix for vectors in examples], format="csr")
        total = np.bincount(stacked.indices, stacked.data, WIDTH)
        return self._standardised((total * self.weighting.rarity**2).astype(np.float32))

    def _standardised(self, weights: Floats) -> Ranker:
        stand_ins = np.array([(mean @ weights)[0] for mean in self._optional_means], float)
        scores = Ranker(weights, stand_ins, 0.0)(self._sample)
        spread = float(scores.std()) if scores.std() > 1e-6 else 1.0
        return Ranker(weights / np.float32(spread), stand_ins / spread, -float(scores.mean()) / spread)


class TfidfClassifier:
    """The fast model behind the shared interface. `context` holds other articles of the pool."""

    def __init__(self, context: Sequence[Article] = ()) -> None:
        self.context = context
        self.history: list[Epoch] = []

    def fit(self, articles: Sequence[Article], labels: Bools, validation: Labelled | None = None) -> Self:
        self.corpus = Corpus(count_terms(list({one.id: one for one in (*self.context, *articles)}.values())))
        self.ranker = self.corpus.fit(self.corpus.vectorise(articles), labels)
        return self

    def predict_proba(self, articles: Sequence[Article]) -> Floats:
        return np.asarray(expit(self.ranker(self.corpus.vectorise(articles))))
