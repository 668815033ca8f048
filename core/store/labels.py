"""The append-only history of labels."""

import secrets
from collections.abc import Iterable, Sequence

from pubmed_triage.core.articles import Label
from pubmed_triage.core.decisions import Action, Event
from pubmed_triage.core.store.database import Db, now
from pubmed_triage.core.store.projects import Project

COLUMNS = ", ".join("coalesce(aliases.id, labels.id)" if name == "id" else name for name in Event._fields)
TABLE = "labels LEFT JOIN aliases ON alias = labels.id"


def new_event(
    article_id: str,
    action: Action,
    label: Label | None,
    reviewer: str,
    reason: str = "",
    note: str = "",
    replaces: Iterable[Event] = (),
) -> Event:
    replaced = " ".join(event.event for event in replaces)
    return Event(secrets.token_hex(8), "", article_id, action, label, reviewer, reason, note, replaced, now())


def append(db: Db, project: Project, events: Sequence[Event]) -> None:
    if events:
        first, call = db.advance("label", len(events)) - len(events) + 1, secrets.token_hex(8)
        rows = [
            event._asdict() | {"position": position, "project": project.id, "call": event.call or call}
            for position, event in enumerate(events, first)
        ]
        db.insert("labels", rows)


def history(db: Db, project: Project) -> list[Event]:
    sql = f"SELECT {COLUMNS} FROM {TABLE} WHERE project = ? ORDER BY position"
    return [Event(*row) for row in db.rows(sql, project.id)]
