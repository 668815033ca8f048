"""Terms that would have caught the relevant papers that no saved search found."""

import itertools
from collections import Counter
from dataclasses import dataclass

from pubmed_triage.core.articles import Article
from pubmed_triage.core.ranking.evidence import is_telling
from pubmed_triage.core.ranking.terms import words_of
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review
from pubmed_triage.core.searching import saved_queries
from pubmed_triage.core.store import pool
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace

_BACKGROUND_ARTICLES, _MAX_TERMS = 1000, 8


@dataclass(frozen=True)
class Suggestion:
    term: str
    catches: int


def _search_terms(article: Article, text: str) -> set[str]:
    words = [word.decode() for word in words_of(text)]
    phrases = [
        f"{first} {second}" for first, second in itertools.pairwise(words) if f"{first} {second}" in text.lower()
    ]
    telling = [term for term in words + phrases if all(map(is_telling, term.split()))]
    return {f'"{term}"[tiab]' for term in telling} | {f'"{name.replace(chr(34), "")}"[mh]' for name in article.mesh}


def search_gaps(workspace: Workspace, review: Review) -> tuple[list[str], list[Suggestion]]:
    """The relevant PubMed articles that no saved search has found, and terms that together cover them."""
    if not (queries := " ".join(saved_queries(workspace, review)).lower()):
        return [], []
    with transaction(workspace.home) as db:
        hits = pool.found_by(db, review.project, "search")
    missed = [at for at in review.labelled("relevant") if at.isdigit() and at not in hits]
    if not missed:
        return [], []
    others = [at for at in review.pool.ids if review.labels.get(at) != "relevant"]
    background = load_articles(workspace, others[:: 1 + len(others) // _BACKGROUND_ARTICLES])
    noise = Counter(term for one in background for term in _search_terms(one, f"{one.title}. {one.abstract}"))
    articles = load_articles(workspace, missed)
    in_titles = Counter(term for article in articles for term in _search_terms(article, article.title))
    uncaught = [_search_terms(article, f"{article.title}. {article.abstract}") for article in articles]
    catches = Counter(term for terms in uncaught for term in terms)
    # A word of the running text is too often a passing one; titles and MeSH say what a paper is about.
    candidates = sorted(term for term in in_titles if term.split('"')[1].lower() not in queries)
    suggestions: list[Suggestion] = []
    while candidates and len(suggestions) < _MAX_TERMS:
        gains = Counter(term for terms in uncaught for term in terms)
        best = max(
            candidates, key=lambda term: (gains[term] / (1 + 50 * noise[term] / (1 + len(background))), in_titles[term])
        )
        if not gains[best]:
            break
        suggestions.append(Suggestion(best, catches[best]))
        uncaught = [terms for terms in uncaught if best not in terms]
    return missed, suggestions
