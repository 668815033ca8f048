"""The plain sectioner: TF-IDF, position, logistic regression and Viterbi. A baseline, and a second teacher."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from pubmed_triage.core.sections.corpus import Example, gold_labels
from pubmed_triage.core.sections.crf import viterbi
from pubmed_triage.core.sections.headings import SECTIONS
from pubmed_triage.core.sections.sentences import words


def _sentences(examples: Sequence[Example]) -> list[str]:
    return [sentence for example in examples for sentence in example.sentences]


def _positions(examples: Sequence[Example]) -> Any:
    """One-hot: the place from the start, the place from the end, and the tenth of the abstract."""
    sizes = [len(example.sentences) for example in examples]
    columns = [(min(at, 5), 6 + min(size - 1 - at, 5), 12 + 10 * at // size) for size in sizes for at in range(size)]
    return sparse.csr_matrix(np.eye(22)[columns].sum(axis=1))


class LinearSectioner:
    def fit(self, examples: Sequence[Example]) -> Self:
        self.vectoriser = TfidfVectorizer(
            tokenizer=words, token_pattern=None, ngram_range=(1, 2), min_df=3, sublinear_tf=True
        )
        features = sparse.hstack([self.vectoriser.fit_transform(_sentences(examples)), _positions(examples)])
        # Further iterations only polish the weights of rare words.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.learner = LogisticRegression(C=4, max_iter=300).fit(features.tocsr(), gold_labels(examples))
        counts = np.ones((len(SECTIONS), len(SECTIONS)))
        for labels in (example.labels or [] for example in examples):
            np.add.at(counts, (labels[:-1], labels[1:]), 1)
        self.transitions = np.log(counts / counts.sum(axis=1, keepdims=True))
        return self

    def scores(self, examples: Sequence[Example]) -> list[NDArray[np.floating]]:
        features = sparse.hstack([self.vectoriser.transform(_sentences(examples)), _positions(examples)])
        scores = np.full((features.shape[0], len(SECTIONS)), -20.0)
        scores[:, self.learner.classes_] = self.learner.predict_log_proba(features.tocsr())
        return np.split(scores, np.cumsum([len(example.sentences) for example in examples])[:-1])

    def predict(self, examples: Sequence[Example]) -> list[list[int]]:
        return [viterbi(scores, self.transitions) for scores in self.scores(examples)]
