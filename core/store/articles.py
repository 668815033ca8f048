"""Stored articles."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from pubmed_triage.core.articles import Article, article_from_json
from pubmed_triage.core.duplicates import Catalogue, title_key
from pubmed_triage.core.kinds import kinds_of
from pubmed_triage.core.store import citations
from pubmed_triage.core.store.database import Db, among, now

_COLUMNS = ("id", "pmid", "doi", "title", "journal", "year", "abstract")
_DETAILS = ("authors", "mesh", "keywords", "publication_types", "headings", "language", "retracted")


@dataclass(frozen=True)
class Status:
    id: str
    revision: int
    has_text: bool
    checked_at: datetime | None


def current_ids(db: Db, ids: Iterable[str]) -> dict[str, str]:
    """Each id with the one it goes by now, which differs for a record that was merged into another."""
    ids = list(ids)
    return dict(zip(ids, ids, strict=True)) | dict(
        db.rows(f"SELECT alias, id FROM aliases WHERE {among('alias', ids)}", ids)
    )


def all_ids(db: Db) -> list[str]:
    return db.column("SELECT id FROM articles ORDER BY id")


def statuses(db: Db, ids: Sequence[str]) -> dict[str, Status]:
    sql = f"SELECT id, revision, title != '' OR abstract != '', checked_at FROM articles WHERE {among('id', ids)}"
    return {row[0]: Status(*row) for row in db.rows(sql, list(ids))}


def titles(db: Db, ids: Sequence[str]) -> dict[str, tuple[str, int | None]]:
    """Each with its year."""
    return {
        at: (title, year)
        for at, title, year in db.rows(f"SELECT id, title, year FROM articles WHERE {among('id', ids)}", list(ids))
    }


def ids_by_doi(db: Db, dois: Sequence[str]) -> dict[str, str]:
    """Where an article and its notices share a DOI, the article has the lowest PMID."""
    sql = f"SELECT doi, arg_min(id, (length(id), id)) FROM articles WHERE {among('doi', dois)} GROUP BY doi"
    return dict(db.rows(sql, list(dois))) if dois else {}


def ids_for(db: Db, keys: Sequence[str]) -> dict[str, str]:
    """The current id for each id or DOI. One that is not stored stands for itself."""
    return current_ids(db, keys) | ids_by_doi(db, [key for key in keys if "/" in key])


def load(db: Db, ids: Sequence[str], with_references: bool = False) -> dict[str, Article]:
    references = citations.lists(db, ids, "references") if with_references else {}
    found = {}
    sql = f"SELECT {', '.join(_COLUMNS)}, details FROM articles WHERE {among('id', ids)}"
    for *plain, stored in db.rows(sql, list(ids)):
        fields = dict(zip(_COLUMNS, plain, strict=True)) | json.loads(stored) | {"references": references.get(plain[0])}
        found[plain[0]] = article_from_json(fields)
    return {article_id: found[article_id] for article_id in ids if article_id in found}


def matching_text(db: Db, phrases: Sequence[str]) -> set[str]:
    """Articles that hold every phrase, in any letter case."""
    text = "lower(concat_ws(' ', id, doi, title, journal, abstract, json_extract_string(details, '$.*')))"
    tests = " AND ".join("contains(text, lower(?))" for _ in phrases)
    return set(db.column(f"SELECT id FROM (SELECT id, {text} AS text FROM articles) WHERE {tests}", *phrases))


def awaiting_pubmed(db: Db) -> list[str]:
    return db.column("SELECT id FROM articles WHERE checked_at IS NULL AND pmid IS NOT NULL AND abstract = ''")


def mark_checked(db: Db, ids: Sequence[str]) -> None:
    db.rows(f"UPDATE articles SET checked_at = ? WHERE {among('id', ids)}", now(), list(ids))


def save(db: Db, articles: Sequence[Article], from_pubmed: bool = False) -> list[str]:
    """Merges the articles with those stored, and returns the id that each now has.

    PubMed's text replaces what is stored. Any other only fills gaps.
    """
    if not articles:
        return []
    pmids, dois = [one.pmid for one in articles if one.pmid], [one.doi for one in articles if one.doi]
    keys = [key for one in articles if (key := title_key(one))]
    tests = " OR ".join(among(*pair) for pair in (("id", pmids), ("doi", dois), ("title_key", keys)))
    before = load(db, db.column(f"SELECT id FROM articles WHERE {tests} ORDER BY id", pmids, dois, keys))
    catalogue = Catalogue(before.values())
    added = [catalogue.add(article, from_pubmed) for article in articles]
    ids = [catalogue.current_id(article_id) for article_id in added]

    changed = [article for article in catalogue.articles.values() if article != before.get(article.id)]
    merged = [article_id for article_id in before if article_id in catalogue.aliases]
    if changed or merged:
        revision = db.new_revision()
        rows = [_row(article, revision) for article in changed]
        updates = ", ".join(f"{name} = excluded.{name}" for name in _row(articles[0], revision) if name != "id")
        db.insert("articles", rows, f"ON CONFLICT (id) DO UPDATE SET {updates}")
    for alias in merged:
        target = catalogue.current_id(alias)
        db.rows("DELETE FROM articles WHERE id = ?", alias)
        db.rows("UPDATE aliases SET id = ? WHERE id = ?", target, alias)
        db.rows("INSERT INTO aliases VALUES (?, ?)", alias, target)
    references = {at: list(one.references) for at, one in zip(ids, articles, strict=True) if one.references}
    if not from_pubmed:
        references = {
            at: references[at] for at in references.keys() - citations.lists(db, list(references), "references").keys()
        }
    citations.save(db, "references", "pubmed", references)
    if from_pubmed:
        mark_checked(db, ids)
    return ids


def _row(article: Article, revision: int) -> dict[str, object]:
    plain = {name: getattr(article, name) for name in _COLUMNS}
    return plain | {
        "title_key": title_key(article),
        "details": json.dumps({name: getattr(article, name) for name in _DETAILS}, ensure_ascii=False),
        "kinds": " ".join(kinds_of(article)),
        "revision": revision,
    }
