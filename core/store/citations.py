"""Stored citation lists. A list that is unknown is kept apart from one that is empty."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from pubmed_triage.core.store.database import Db, among, now

Direction = Literal["references", "cited_by"]
MAX_LINKS_PER_LIST = 2_000


def save(db: Db, direction: Direction, source: str, found: Mapping[str, Sequence[str] | None]) -> None:
    """Replaces this source's lists. None records that the source was asked and does not know."""
    if not found:
        return
    ids = list(found)
    before = lists(db, ids, direction)
    # A source that has forgotten an article does not take back the links that it gave earlier.
    known = [article_id for article_id in ids if found[article_id] is not None]
    where = "direction = ? AND source = ? AND"
    db.rows(f"DELETE FROM citations WHERE {where} {among('id', known)}", direction, source, known)
    db.rows(f"DELETE FROM citation_lists WHERE {where} {among('id', ids)}", direction, source, ids)
    kept = {at: sorted(set(found[at] or ()) - {at}, key=lambda pmid: (len(pmid), pmid)) for at in known}
    links = [(at, other) for at in kept for other in kept[at][-MAX_LINKS_PER_LIST:]]
    db.rows(
        "INSERT INTO citations SELECT unnest(?::TEXT[]), ?, unnest(?::TEXT[]), ?",
        *([at for at, _ in links], direction, [other for _, other in links], source),
    )
    totals = [len(kept[at]) if at in kept else None for at in ids]
    db.rows(
        "INSERT INTO citation_lists SELECT unnest(?), ?, ?, unnest(?::INTEGER[]), ?",
        ids,
        direction,
        source,
        totals,
        now(),
    )
    grown = [at for at in kept if not set(kept[at]) <= set(before.get(at, ()))]
    if direction == "references" and grown:
        db.rows(f"UPDATE articles SET revision = ? WHERE {among('id', grown)}", db.new_revision(), grown)


def lists(db: Db, ids: Sequence[str], direction: Direction) -> dict[str, tuple[str, ...]]:
    """The lists that are known, over all sources."""
    sql = f"SELECT id FROM citation_lists WHERE direction = ? AND total IS NOT NULL AND {among('id', ids)}"
    empty: dict[str, tuple[str, ...]] = dict.fromkeys(db.column(sql, direction, list(ids)), ())
    sql = f"""
        SELECT id, string_agg(DISTINCT other, ' ') FROM citations WHERE direction = ? AND {among("id", ids)} GROUP BY id
    """
    return empty | {at: tuple(sorted(others.split())) for at, others in db.rows(sql, direction, list(ids))}


def totals(
    db: Db, ids: Sequence[str], direction: Direction, since: datetime = datetime.min
) -> dict[str, dict[str, int | None]]:
    """For each source asked since then, the length of each article's list."""
    found: dict[str, dict[str, int | None]] = defaultdict(dict)
    sql = f"SELECT source, id, total FROM citation_lists WHERE direction = ? AND checked_at >= ? AND {among('id', ids)}"
    for source, article_id, total in db.rows(sql, direction, since, list(ids)):
        found[source][article_id] = total
    return found


def _edges(db: Db, ids: Sequence[str], joiner: str) -> list[tuple[str, str]]:
    ends = "if(direction = 'references', id, other), if(direction = 'references', other, id)"
    sql = f"SELECT DISTINCT {ends} FROM citations WHERE {among('id', ids)} {joiner} {among('other', ids)} ORDER BY ALL"
    return [(citing, cited) for citing, cited in db.rows(sql, list(ids), list(ids))]


def edges_touching(db: Db, ids: Sequence[str]) -> list[tuple[str, str]]:
    """Every stored (citing, cited) pair with an end among the ids, from whichever list it came."""
    return _edges(db, ids, "OR")


def edges_among(db: Db, ids: Sequence[str]) -> list[tuple[str, str]]:
    return _edges(db, ids, "AND")


def openalex_pmids(db: Db, works: Sequence[str]) -> dict[str, str | None]:
    return dict(db.rows(f"SELECT work, pmid FROM openalex_works WHERE {among('work', works)}", list(works)))


def save_openalex_pmids(db: Db, pmids: Mapping[str, str | None]) -> None:
    db.insert(
        "openalex_works", [{"work": work, "pmid": pmid} for work, pmid in pmids.items()], "ON CONFLICT DO NOTHING"
    )
