"""A project's pool, the named sources that fill it, and the order in which it was offered."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.store.database import Db, now
from pubmed_triage.core.store.projects import Project

SourceKind = Literal["search", "file", "citations", "sweep", "conversation"]
_MEMBERS = """
    SELECT coalesce(aliases.id, members.id) AS id, joined_after_offer, source, kind
    FROM members JOIN sources ON sources.id = source LEFT JOIN aliases ON alias = members.id
    WHERE project = $1 AND NOT withdrawn
"""


class Member(NamedTuple):
    revision: int
    kinds: str
    has_text: bool
    joined_after_offer: int | None
    """None for an article that is here only by its label, its source having been withdrawn."""


@dataclass(frozen=True)
class Pool:
    members: dict[str, Member]

    @cached_property
    def ids(self) -> list[str]:
        return list(self.members)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {article_id: row for row, article_id in enumerate(self.members)}

    @cached_property
    def revisions(self) -> dict[str, int]:
        return {article_id: member.revision for article_id, member in self.members.items()}

    @cached_property
    def without_text(self) -> list[str]:
        return [article_id for article_id, member in self.members.items() if not member.has_text]

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self.revisions).encode()).hexdigest()


@dataclass(frozen=True)
class Source:
    name: str
    kind: SourceKind
    identity: str
    records: int
    withdrawn: bool
    updated_at: datetime


_last_loaded: dict[tuple[object, ...], Pool] = {}


def load(db: Db, project: Project) -> Pool:
    """The sources' articles and every labelled one. Read again only when the store has changed."""
    key = (db.home, project.id, db.counter("revision"))
    if (pool := _last_loaded.get(key)) is None:
        sql = f"""
            WITH entries AS (
                SELECT id, joined_after_offer FROM ({_MEMBERS})
                UNION ALL
                SELECT coalesce(aliases.id, labels.id), NULL FROM labels LEFT JOIN aliases ON alias = labels.id
                WHERE project = $1 AND action != 'undo'
                AND event NOT IN (SELECT replaces FROM labels WHERE project = $1 AND action = 'undo')
            )
            SELECT id, revision, kinds, title != '' OR abstract != '', joined
            FROM (SELECT id, min(joined_after_offer) AS joined FROM entries GROUP BY id)
            JOIN articles USING (id) ORDER BY id
        """
        pool = Pool({row[0]: Member(*row[1:]) for row in db.rows(sql, project.id)})
        _last_loaded.clear()
        _last_loaded[key] = pool
    return pool


def add(
    db: Db, project: Project, kind: SourceKind, name: str, ids: Sequence[str], identity: str | None = None
) -> tuple[str, list[str]]:
    """Adds to the source with this identity, so that a repeated call doubles nothing.

    Returns the source's name and the ids that are new to the pool.
    """
    distinct, identity = list(dict.fromkeys(ids)), identity or name
    before = load(db, project).members
    same = "project = ? AND kind = ? AND identity = ?"
    if found := db.rows(f"SELECT id, name, withdrawn FROM sources WHERE {same}", project.id, kind, identity):
        source, name, was_withdrawn = found[0]
        if was_withdrawn:
            db.rows("DELETE FROM members WHERE source = ?", source)
        db.rows("UPDATE sources SET withdrawn = false, updated_at = ? WHERE id = ?", now(), source)
    else:
        taken = set(db.column("SELECT name FROM sources WHERE project = ?", project.id))
        name = next(one for one in (name, *(f"{name} ({n})" for n in range(2, len(taken) + 3))) if one not in taken)
        source, repeats = db.advance("source"), len(ids) - len(distinct)
        db.rows(
            "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, false, ?)",
            source,
            project.id,
            name,
            kind,
            identity,
            repeats,
            now(),
        )
    held = set(db.column(f"SELECT id FROM ({_MEMBERS}) WHERE source = $2", project.id, source))
    if joining := [article_id for article_id in distinct if article_id not in held]:
        db.rows("INSERT INTO members SELECT ?, unnest(?), ?", source, joining, db.counter("offer"))
        db.new_revision()
    return name, [article_id for article_id in distinct if article_id not in before]


def sources(db: Db, project: Project) -> list[Source]:
    sql = """
        SELECT name, kind, identity, repeats + (SELECT count(*) FROM members WHERE source = sources.id),
            withdrawn, updated_at
        FROM sources WHERE project = ? ORDER BY id
    """
    return [Source(*row) for row in db.rows(sql, project.id)]


def found_by(db: Db, project: Project, kind: SourceKind) -> set[str]:
    return set(db.column(f"SELECT id FROM ({_MEMBERS}) WHERE kind = $2", project.id, kind))


def withdraw(db: Db, project: Project, name: str) -> None:
    names = [source.name for source in sources(db, project)]
    if name not in names:
        raise TriageError(f"The project has no source {name!r}. Its sources are {names}.")
    db.rows("UPDATE sources SET withdrawn = true WHERE project = ? AND name = ?", project.id, name)
    db.new_revision()


def record_offer(db: Db, project: Project, ids: Sequence[str]) -> None:
    if ids:
        last = db.advance("offer", len(ids))
        positions = list(range(last - len(ids) + 1, last + 1))
        db.rows("INSERT INTO offers SELECT ?, unnest(?), ?, unnest(?)", project.id, positions, last, list(ids))


def offers(db: Db, project: Project) -> dict[str, tuple[int, int]]:
    """The position and batch of each article's latest offer."""
    sql = """
        SELECT coalesce(aliases.id, offers.id), max(position), max(batch)
        FROM offers LEFT JOIN aliases ON alias = offers.id WHERE project = ? GROUP BY 1
    """
    return {article_id: (position, batch) for article_id, position, batch in db.rows(sql, project.id)}
