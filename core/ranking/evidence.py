"""The terms behind the fast model's scores."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from pubmed_triage.core.articles import Article
from pubmed_triage.core.ranking.fast_model import Corpus, Ranker
from pubmed_triage.core.ranking.scoring import Scorer, labelled_vectors
from pubmed_triage.core.ranking.terms import OWN_ID, term_names, words_of
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.sections.headings import split_at_headings
from pubmed_triage.core.sections.sectioner import Sentence
from pubmed_triage.core.workspace import Workspace

_TERMS_SHOWN = 4


class Term(NamedTuple):
    term: str
    weight: float
    section: str | None = None


def is_telling(term: str) -> bool:
    return not all(word in ENGLISH_STOP_WORDS or word.isdigit() for word in term.split())


def contributions(corpus: Corpus, ranker: Ranker, articles: Sequence[Article]) -> list[dict[str, float]]:
    """How much each term adds to each article's raw score. With a constant, they sum to it."""
    matrix, found = corpus.vectorise(articles).matrix, list[dict[str, float]]()
    added = matrix.data * ranker.weights[matrix.indices]
    for article, start, end in zip(articles, matrix.indptr, matrix.indptr[1:], strict=False):
        names, by_term = term_names(article), defaultdict[str, float](float)
        for column, amount in zip(matrix.indices[start:end].tolist(), added[start:end].tolist(), strict=True):
            by_term[names[column]] += amount
        found.append(by_term)
    return found


def evidence(article: Article, by_term: dict[str, float], sentences: Sequence[Sentence] | None) -> list[Term]:
    """Sections come from the authors' headings or from `sentences`: predicting them here would slow every call."""
    parts = [(one.text, one.section) for one in sentences or split_at_headings(article.abstract, article.headings)]
    places = [(article.title, "TITLE"), *((text, section or "ABSTRACT") for text, section in parts)]
    texts = [(b" %b " % b" ".join(words_of(text)), section) for text, section in places]
    ranked = (term for term in sorted(by_term, key=lambda term: -abs(by_term[term])) if is_telling(term))
    return [
        Term(
            term,
            round(by_term[term], 3),
            next((section for text, section in texts if f" {term} ".encode() in text), None),
        )
        for term in itertools.islice(ranked, _TERMS_SHOWN)
        if by_term[term]
    ]


def strongest_terms(workspace: Workspace, review: Review, scorer: Scorer, count: int) -> tuple[list[Term], list[Term]]:
    """The terms that weigh most for relevance, and against it."""
    by_column, ids = labelled_vectors(scorer.corpus, review)[0].matrix, list(review.training_labels)
    weights = scorer.ranker.weights
    used = np.unique(by_column.indices)
    ordered = used[np.argsort(-weights[used], kind="stable")]
    sides = (ordered[: 6 * count], ordered[::-1][: 6 * count])
    # Hashing keeps no names, so each column is named from an article that has it.
    holders = np.unique(np.asarray(by_column[:, np.concatenate(sides)].argmax(axis=0)))
    names: dict[int, str] = {}
    for article in load_articles(workspace, [ids[row] for row in holders], with_references=True):
        names |= term_names(article)

    def named(columns: Sequence[int], sign: int) -> list[Term]:
        terms: dict[str, Term] = {}
        for column in columns:
            name = names.get(column, "")
            if sign * weights[column] > 0 and is_telling(name) and not name.startswith(("cites ", OWN_ID)):
                terms.setdefault(name, Term(name, round(float(weights[column]), 3)))
        return list(terms.values())[:count]

    return named(sides[0].tolist(), 1), named(sides[1].tolist(), -1)
