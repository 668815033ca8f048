"""Bringing a file's records and labels into a project."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pubmed_triage.core.citations.gathering import add_free_references
from pubmed_triage.core.decisions import Decision, Event
from pubmed_triage.core.files.marks import LabelChoice
from pubmed_triage.core.files.reading import read_file
from pubmed_triage.core.files.records import Contents, Mark, Record, Skipped
from pubmed_triage.core.labelling import is_by
from pubmed_triage.core.retrieval import fetch_dois, update
from pubmed_triage.core.review import Review, read_review
from pubmed_triage.core.store import articles, labels, pool, projects
from pubmed_triage.core.store.backup import back_up_labels
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace


@dataclass(frozen=True)
class Conflict:
    id: str
    in_file: list[str]
    label: str | None
    """The article's label after the import."""


@dataclass(frozen=True)
class Imported:
    contents: Contents
    source: str
    added: int
    labelled: int
    conflicts: list[Conflict]
    review: Review


def _complete_from_pubmed(workspace: Workspace, contents: Contents) -> None:
    """Fetches what the records lack, and moves to `skipped` the bare PMIDs that PubMed does not have."""
    records = [record.article for record in contents.records]
    pmids = list({article.pmid: None for article in records if article.pmid})
    dois = list({article.doi: None for article in records if article.doi and not article.pmid})
    unanswered = update(workspace, pmids)
    with transaction(workspace.home) as db:
        known = {doi for doi, at in articles.ids_by_doi(db, dois).items() if at.isdigit()}
        held = {at for at, status in articles.statuses(db, pmids).items() if status.has_text}
    unanswered |= fetch_dois(workspace, [doi for doi in dois if doi not in known])
    if unanswered:
        workspace.note(
            f"{next(iter(unanswered.values()))} {len(unanswered)} records have only what the file holds. "
            "Importing it again completes them and doubles nothing."
        )
    kept: list[Record] = []
    for record in contents.records:
        one = record.article
        if one.title or one.abstract or one.doi or one.pmid in held or one.pmid in unanswered:
            kept.append(record)
        else:
            contents.skipped.append(
                Skipped(record.place, f"PMID {one.pmid} is not in PubMed, and the row has no title.")
            )
    contents.records = kept


def _events(article_id: str, marks: Sequence[Mark], held: Decision, default_reviewer: str) -> list[Event]:
    """A file may add a decision, or another reviewer's vote, but never replace one."""
    events: dict[tuple[str, str], Event] = {}
    for mark in marks:
        reviewer = mark.reviewer or default_reviewer
        if mark.is_proposal:
            is_new = not held.events
        else:
            is_new = not any(is_by(vote, reviewer) or not mark.reviewer for vote in held.votes)
        if is_new:
            event = labels.new_event(
                article_id, "propose" if mark.is_proposal else "import", mark.label, reviewer, mark.reason, mark.note
            )
            events.setdefault((reviewer.casefold(), mark.label), event)
    return list(events.values())


def import_file(workspace: Workspace, project_name: str | None, path: Path, choice: LabelChoice) -> Imported:
    with transaction(workspace.home) as db:
        projects.choose(db, project_name)
    workspace.progress(0, 1, "Reading the file")
    contents = read_file(path, choice)
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    _complete_from_pubmed(workspace, contents)

    workspace.progress(0, 1, "Storing the records")
    with transaction(workspace.home) as db:
        project = projects.choose(db, project_name, create=True)
        ids = articles.save(db, [record.article for record in contents.records])
        source, new = pool.add(db, project, "file", path.name, ids, identity=digest)
        marks: dict[str, list[Mark]] = defaultdict(list)
        for article_id, record in zip(ids, contents.records, strict=True):
            if record.marks:
                marks[article_id] += record.marks
        before = read_review(db, project)
        reviewer = workspace.settings.reviewer
        events = [event for at in marks for event in _events(at, marks[at], before.decision(at), reviewer)]
        labels.append(db, project, events)
        review = read_review(db, project)
    back_up_labels(workspace.home)
    add_free_references(workspace, ids)

    said = {at: sorted({mark.label for mark in marks[at] if not mark.is_proposal}) for at in marks}
    conflicts = [
        Conflict(at, list(in_file), review.labels.get(at))
        for at, in_file in said.items()
        if in_file and review.labels.get(at) not in in_file
    ]
    labelled = len({event.id for event in events if event.action == "import"})
    return Imported(contents, source, len(new), labelled, conflicts, review)
