"""Which records are the same paper: by PMID, then DOI, then title with year, never across two PMIDs."""

import re
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields, replace

from pubmed_triage.core.articles import Article

LOCAL_ID = re.compile(r"rec-[0-9a-f]{12}")
# "Editorial" or "Reply to the authors" names many papers in any year.
_DISTINCTIVE_LETTERS = 25
_MERGED_FIELDS = [one.name for one in fields(Article) if one.name not in ("id", "references", "headings")]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())


def title_key(article: Article) -> str:
    return _letters(article.title) or _letters(article.abstract)[:200]


def _agree(first: object, second: object) -> bool:
    return not first or not second or first == second


def _same_by_title(first: Article, second: Article) -> bool:
    """Given equal titles. Two DOIs, like two PMIDs, mean two papers."""
    if not (_agree(first.pmid, second.pmid) and _agree(first.doi, second.doi) and _agree(first.year, second.year)):
        return False
    if len(title_key(first)) >= _DISTINCTIVE_LETTERS:
        return True
    same_abstract = _letters(first.abstract) == _letters(second.abstract)
    return same_abstract and (
        bool(first.abstract) or (first.authors, first.journal) == (second.authors, second.journal)
    )


def _filled(first: Article, second: Article) -> Article:
    values = {name: getattr(first, name) or getattr(second, name) for name in _MERGED_FIELDS}
    return replace(first, **values, headings=(first if first.abstract else second).headings)


class Catalogue:
    """Articles, each held once."""

    def __init__(self, stored: Iterable[Article]) -> None:
        self.articles: dict[str, Article] = {}
        self.aliases: dict[str, str] = {}
        self._by_doi: dict[str | None, dict[str, None]] = defaultdict(dict)
        self._by_title: dict[str, dict[str, None]] = defaultdict(dict)
        for article in stored:
            self._put(article)

    def _put(self, article: Article) -> None:
        self.articles[article.id] = article
        if article.doi:
            self._by_doi[article.doi][article.id] = None
        if key := title_key(article):
            self._by_title[key][article.id] = None

    def _held(self, ids: Iterable[str]) -> list[Article]:
        return [self.articles[article_id] for article_id in ids if article_id in self.articles]

    def current_id(self, article_id: str) -> str:
        while article_id in self.aliases:
            article_id = self.aliases[article_id]
        return article_id

    def _copies(self, article: Article) -> list[Article]:
        """The copies that are certain. Where two different papers fit equally well, neither is one."""
        copies = self._held([article.pmid or ""])
        known = _filled(article, copies[0]) if copies else article
        by_doi = [one for one in self._held(self._by_doi.get(known.doi, ())) if _agree(one.pmid, known.pmid)]
        if len({one.pmid for one in by_doi} - {None}) > 1:
            by_doi = [one for one in by_doi if not one.pmid or title_key(one) == title_key(known)][:1]
        copies += [one for one in by_doi if one not in copies]
        for copy in copies:
            known = _filled(known, copy)
        by_title = [one for one in self._held(self._by_title.get(title_key(known), ())) if one not in copies]
        by_title = [one for one in by_title if _same_by_title(one, known)]
        if all(_same_by_title(first, second) for first in by_title for second in by_title):
            return copies + by_title
        # It cannot be told which of them this is, but an earlier copy that was just as vague is surely it.
        return copies + [
            one for one in by_title if (one.pmid, one.doi, one.year) == (known.pmid, known.doi, known.year)
        ]

    def add(self, article: Article, is_authoritative: bool) -> str:
        article = replace(article, references=None)
        copies = sorted(self._copies(article), key=lambda one: not one.pmid)
        merged, *rest = [article, *copies] if is_authoritative else [*copies, article]
        for other in rest:
            merged = _filled(merged, other)
        article_id = merged.pmid or (copies[0].id if copies else article.id) or f"rec-{secrets.token_hex(6)}"
        for copy in copies:
            if copy.id != article_id:
                del self.articles[copy.id]
                self.aliases[copy.id] = article_id
        self._put(replace(merged, id=article_id))
        return article_id
