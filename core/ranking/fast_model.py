"""The TF-IDF model: a linear SVM over several views of an article. docs/models.md explains the choices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.utils.sparsefuncs import mean_variance_axis

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Bools, Epoch, Floats, Indices, Labelled
from pubmed_triage.core.ranking.terms import BOUNDS, VIEWS, WIDTH, Matrix, count_terms

_TOPICS, _SAMPLE_ROWS, _BLOCK_ROWS = 20, 3000, 5000
# New records have no MeSH, and many have no reference list.
_OPTIONAL_VIEWS = [VIEWS.index("mesh"), VIEWS.index("citations")]


@dataclass(frozen=True)
class Recipe:
    """Each view's weight is its share of the squared length of an article's vector."""

    stems: float = 0.35
    words: float = 0.4
    pairs: float = 0.3
    title: float = 0.3
    mesh: float = 0.15
    citations: float = 0.6
    topics: float = 0.08
    rarity_power: float = 0.5
    """IDF is raised to this power. With few labels, rare terms seldom recur."""
    strictness: float = 0.15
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
        return np.asarray(vectors.matrix @ self.weights + (vectors.lacks * self.stand_ins).sum(axis=1) + self.offset)

    def without_citations(self) -> "Ranker":
        weights = self.weights.copy()
        weights[BOUNDS[_OPTIONAL_VIEWS[1]] : BOUNDS[_OPTIONAL_VIEWS[1] + 1]] = 0
        return Ranker(weights, self.stand_ins * [1, 0], self.offset)


def _narrowed(matrix: Matrix) -> tuple[Indices, Matrix]:
    """The columns that are in use, and the matrix with only those."""
    is_used = np.zeros(WIDTH, bool)
    is_used[matrix.indices] = True
    used, renumbered = np.flatnonzero(is_used), np.empty(WIDTH, np.int32)
    renumbered[used] = np.arange(len(used))
    arrays = (matrix.data.astype(float), renumbered[matrix.indices], matrix.indptr)
    return used, sparse.csr_matrix(arrays, (matrix.shape[0], len(used)))


def svm_dual(kernel: Callable[[Floats], Floats], labels: Bools, costs: Floats) -> Floats:
    """Each article's coefficient in an SVM with squared hinge loss. `kernel` multiplies by the Gram matrix.

    LinearSVC solves the same problem, but cannot centre sparse features, and uncentred ones rank worse.
    """
    signs, ridge = np.where(labels, 1.0, -1.0), 0.5 / costs
    # Costs differ a thousandfold between the classes. Scaled to match, the problem takes a few dozen steps.
    scales = 1 / np.sqrt(ridge + 2)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        alphas = scaled * scales
        pull = signs * kernel(signs * alphas) + ridge * alphas
        return float(alphas @ (0.5 * pull - 1)), (pull - 1) * scales

    bounds, options = Bounds(0, np.inf), {"gtol": 1e-3, "ftol": 1e-7}
    solved = minimize(objective, np.zeros(len(labels)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(signs * scales * solved.x)


class Corpus:
    """What a pool's text tells without labels: how rare each term is, and the main topics."""

    def __init__(self, counts: Matrix, recipe: Recipe | None = None) -> None:
        self.recipe = recipe = recipe or Recipe()
        size, articles_with = counts.shape[0], np.zeros(WIDTH, np.float32)
        for start in range(0, counts.nnz, 2**23):
            articles_with += np.bincount(counts.indices[start : start + 2**23], minlength=WIDTH)
        rarity = 1 + np.log((1 + size) / (1 + articles_with.clip(min=1)))
        # Stems keep the whole of it, since topics are told by their rare terms.
        rarity[BOUNDS[1] :] **= recipe.rarity_power
        self.weighting = Weighting(rarity, np.sqrt([getattr(recipe, view) for view in VIEWS]))
        self.vectors = self.weighting(counts)
        self._sample = self.vectors[:: max(1, -(-size // _SAMPLE_ROWS))]
        sample = self._sample.matrix
        self._mean = (np.bincount(sample.indices, sample.data, WIDTH) / max(1, sample.shape[0])).astype(np.float32)
        self._mean_square = float(np.square(self._mean).sum(dtype=float))
        self._optional_means = [self._mean_of(index) for index in range(len(_OPTIONAL_VIEWS))]
        self._topic_columns, self._topic_axes = self._find_topics()
        self._topic_means = (self._sample.matrix[:, self._topic_columns] @ self._topic_axes).mean(axis=0)

    def _mean_of(self, index: int) -> Matrix:
        having = self._sample.matrix[~self._sample.lacks[:, index]]
        view = _OPTIONAL_VIEWS[index]
        inside = (having.indices >= BOUNDS[view]) & (having.indices < BOUNDS[view + 1])
        cells = (np.zeros(inside.sum(), int), having.indices[inside])
        return sparse.csr_matrix((having.data[inside] / max(1, having.shape[0]), cells), (1, WIDTH))

    def _find_topics(self) -> tuple[Indices, Floats]:
        """Latent semantic analysis of the stems. It lets a label speak for papers that use related words."""
        words = self._sample.matrix[:, : BOUNDS[1]]
        columns = np.flatnonzero(np.bincount(words.indices) > 1)
        words = words[:, columns]
        if min(words.shape) < 3 * _TOPICS or mean_variance_axis(words, axis=0)[1].sum() < 1e-4:
            return columns[:0], np.zeros((0, 0), np.float32)
        analysis = PCA(_TOPICS, svd_solver="arpack", tol=1e-3, random_state=0).fit(words)
        strengths = analysis.explained_variance_**0.5
        # Where texts repeat each other, the last axes are only rounding error.
        is_real = strengths > 0.01 * strengths[0]
        scales = np.sqrt(self.recipe.topics / (strengths[is_real] * strengths.sum()))
        return columns, (analysis.components_[is_real].T * scales).astype(np.float32)

    def vectorise(self, articles: Sequence[Article]) -> Vectors:
        return self.weighting(count_terms(articles))

    def fit(self, vectors: Vectors, labels: Bools) -> Ranker:
        used, terms = _narrowed(vectors.matrix)
        topics = vectors.matrix[:, self._topic_columns] @ self._topic_axes - self._topic_means
        overlaps = terms @ self._mean[used]

        def kernel(coefficients: Floats) -> Floats:
            """For terms and topics less their means over the pool, and a constant for the intercept."""
            total = coefficients.sum()
            centring = total * (self._mean_square + 1 - overlaps) - overlaps @ coefficients
            return np.asarray(terms @ (terms.T @ coefficients) + centring + topics @ (coefficients @ topics))

        found = labels.sum()
        boost = 1 + (self.recipe.boost - 1) / (1 + found / 100)
        costs = np.where(labels, boost * (~labels).sum() / found, 1.0)
        coefficients = svm_dual(kernel, labels, self.recipe.strictness * costs / costs.mean())
        weights = self._mean * np.float32(-coefficients.sum())
        weights[used] += terms.T @ coefficients
        # Topics are sums of words, so the model stays one weight per term, and its evidence exact.
        weights[self._topic_columns] += self._topic_axes @ (coefficients @ topics)
        return self._standardised(weights)

    def resembling(self, *examples: Vectors) -> Ranker:
        """Ranks by similarity to the given texts, for when there are not yet labels of both kinds."""
        stacked = sparse.vstack([vectors.matrix for vectors in examples], format="csr")
        total = np.bincount(stacked.indices, stacked.data, WIDTH)
        return self._standardised((total * self.weighting.rarity**2).astype(np.float32))

    def _standardised(self, weights: Floats) -> Ranker:
        stand_ins = np.array([(mean @ weights)[0] for mean in self._optional_means], float)
        scores = Ranker(weights, stand_ins, 0.0)(self._sample)
        spread = float(scores.std()) if scores.std() > 1e-6 else 1.0
        weights /= np.float32(spread)
        return Ranker(weights, stand_ins / spread, -float(scores.mean()) / spread)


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
