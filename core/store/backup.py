"""A plain-text copy of every label event, kept beside the store, and the way back from it."""

import json
import logging
import os
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from pubmed_triage.core.articles import Article
from pubmed_triage.core.decisions import Event
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.store import articles, labels, pool, projects
from pubmed_triage.core.store.database import transaction

JOURNAL = Path("backups") / "labels.jsonl"
log = logging.getLogger(__name__)


def back_up_labels(home: Path) -> None:
    """Appends the events not yet copied. The labels are already stored, so a failure here only defers the copy."""
    try:
        with transaction(home) as db:
            journal, copied = home / JOURNAL, db.counter("label backed up")
            sql = f"""
                SELECT name, {labels.COLUMNS} FROM {labels.TABLE} JOIN projects ON projects.id = project
                WHERE position > ? ORDER BY position
            """
            rows = [(name, Event(*values)) for name, *values in db.rows(sql, copied if journal.exists() else 0)]
            if not rows:
                return
            known = articles.load(db, list({event.id: None for _, event in rows}))
            journal.parent.mkdir(exist_ok=True)
            with journal.open("a", encoding="utf-8") as stream:
                for name, event in rows:
                    article = known[event.id]
                    # PubMed can supply the text again; for any other record this may be the only copy.
                    kept = ("id", "pmid", "doi", "title", "year", *(() if article.pmid else ("journal", "abstract")))
                    entry = {
                        "project": name,
                        "event": event._asdict(),
                        "article": {key: getattr(article, key) for key in kept},
                    }
                    # The line break comes first, so that a line cut off by a crash spoils no other.
                    stream.write("\n" + json.dumps(entry, default=str))
                stream.flush()
                os.fsync(stream.fileno())
            db.advance("label backed up", db.counter("label") - copied)
    except (OSError, TriageError) as error:
        log.warning("The labels are stored, but their backup must wait for the next label: %s", error)


def restore_labels(home: Path, journal: Path) -> tuple[int, list[int]]:
    """Adds the events that the store lacks. Returns how many, and the numbers of unreadable lines."""
    entries: dict[str, dict[str, tuple[Event, Article]]] = defaultdict(dict)
    unreadable = []
    with journal.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            try:
                if line.strip():
                    entry = json.loads(line)
                    event = Event(**entry["event"] | {"made_at": datetime.fromisoformat(entry["event"]["made_at"])})
                    entries[entry["project"]].setdefault(event.event, (event, Article(**entry["article"])))
            except (ValueError, KeyError, TypeError):
                unreadable.append(number)
    if not entries:
        raise TriageError(f"{journal.name!r} holds no label events. Give the labels.jsonl from a backups folder.")
    restored = 0
    with transaction(home) as db:
        for name, events in entries.items():
            project = projects.named(db, name) or projects.new_project(name)
            projects.save(db, project)
            held = {event.event for event in labels.history(db, project)}
            if lacking := [pair for key, pair in events.items() if key not in held]:
                ids = articles.save(db, [article for _, article in lacking])
                pool.add(db, project, "conversation", "restored labels", list(dict.fromkeys(ids)))
                labels.append(db, project, [event._replace(id=at) for (event, _), at in zip(lacking, ids, strict=True)])
                restored += len(lacking)
    back_up_labels(home)
    return restored, unreadable
