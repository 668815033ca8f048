"""Recording and undoing decisions."""

from dataclasses import dataclass, field

from pubmed_triage.core.articles import Article, Label
from pubmed_triage.core.decisions import Action, Decision, Event
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.retrieval import locate, parse_ids
from pubmed_triage.core.review import Review, read_review
from pubmed_triage.core.store import articles, labels, pool, projects
from pubmed_triage.core.store.backup import back_up_labels
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.projects import Project
from pubmed_triage.core.workspace import Workspace

CONVERSATION = "labelled in conversation"


@dataclass(frozen=True)
class Verdict:
    label: Label
    reviewer: str | None = None
    reason: str | None = None
    note: str | None = None
    is_proposal: bool = False
    settle: bool = False


@dataclass
class Outcome:
    before: Review
    after: Review
    changed: list[str]
    unchanged: list[str] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)


def is_by(event: Event, reviewer: str) -> bool:
    return event.reviewer.casefold() == reviewer.casefold()


def _listed_reason(project: Project, verdict: Verdict) -> str:
    if not verdict.reason or not project.reasons or verdict.label != "irrelevant":
        return verdict.reason or ""
    listed = {reason.casefold(): reason for reason in project.reasons}
    if verdict.reason.casefold() not in listed:
        raise TriageError(
            f"{verdict.reason!r} is not one of this project's exclusion reasons: {project.reasons}. "
            "Use one of them, put free text in `note`, or extend the list with set_project. Nothing was changed."
        )
    return listed[verdict.reason.casefold()]


def _event(article_id: str, decision: Decision, verdict: Verdict, reviewer: str, reason: str) -> Event | None:
    """None where the call says nothing new, as when a host repeats it after a time-out."""
    proposals = [event for event in decision.events if event.action == "propose"]
    own = proposals if verdict.is_proposal else [event for event in decision.votes if is_by(event, reviewer)]
    # Confirming a label, or giving it again, keeps the reason and the note that came with it.
    alike = next((event for event in reversed(proposals + own) if event.label == verdict.label), None)
    reason, note = reason or (alike.reason if alike else ""), verdict.note or (alike.note if alike else "")
    is_repeat = bool(own) and (own[-1].label, own[-1].reason, own[-1].note) == (verdict.label, reason, note)
    action: Action = "decide"
    replaced = own + proposals
    if verdict.is_proposal:
        if is_repeat or decision.label not in (None, "maybe"):
            return None
        action, replaced = "propose", proposals
    elif decision.label == "conflict" and verdict.label != "maybe":
        last = decision.votes[-1]
        is_retry = last.action == "decide" and is_by(last, reviewer) and last.label == verdict.label
        if is_retry and not verdict.settle:
            return (
                None if is_repeat else labels.new_event(article_id, action, verdict.label, reviewer, reason, note, own)
            )
        action, replaced = "settle", list(decision.events)
    elif is_repeat and (not proposals or verdict.label == "maybe"):
        return None
    elif verdict.settle or (verdict.reviewer is None and all(one.action == "import" for one in decision.votes)):
        # Someone who works alone is correcting their own file, whatever name it had for them.
        replaced = list(decision.events)
    return labels.new_event(article_id, action, verdict.label, reviewer, reason, note, replaced)


def add_labels(workspace: Workspace, project_name: str | None, pieces: list[str], verdict: Verdict) -> Outcome:
    keys, _ = parse_ids(pieces, strict=True)
    with transaction(workspace.home) as db:
        project = projects.choose(db, project_name)
        reason = _listed_reason(project, verdict)
        members = pool.load(db, project).members
    missing: dict[str, str] = {}
    unanswered: list[str] = []
    if outside := [key for key in keys if key not in members]:
        found = locate(workspace, outside, refresh=False)
        keys, unanswered = [key for key in keys if key in members] + found.ids + found.unanswered, found.unanswered
        missing = {key: why for key, why in found.missing.items() if key not in unanswered}
        if unanswered:
            workspace.note(
                f"{found.missing.get(unanswered[0], 'PubMed did not answer.')} The labels of {len(unanswered)} "
                f"articles ({', '.join(unanswered[:10])}) are kept, and train the model once their text is fetched."
            )
    if not keys:
        raise TriageError(
            f"No label was recorded. {'; '.join(f'{key}: {why}' for key, why in list(missing.items())[:10])}"
        )

    reviewer = verdict.reviewer or workspace.settings.reviewer
    with transaction(workspace.home) as db:
        project = projects.choose(db, project_name, create=True)
        articles.save(db, [Article(pmid, pmid) for pmid in unanswered])
        ids = list(dict.fromkeys(articles.current_ids(db, keys).values()))
        before = read_review(db, project)
        if new := [article_id for article_id in ids if article_id not in before.pool.members]:
            pool.add(db, project, "conversation", CONVERSATION, new)
        events = {at: event for at in ids if (event := _event(at, before.decision(at), verdict, reviewer, reason))}
        labels.append(db, project, list(events.values()))
        after = read_review(db, project)
    back_up_labels(workspace.home)
    return Outcome(before, after, list(events), [at for at in ids if at not in events], missing)


def undo_labels(
    workspace: Workspace, project_name: str | None, pieces: list[str] | None, reviewer: str | None
) -> Outcome:
    """Takes back the reviewer's latest event on each article, which brings back what it replaced."""
    reviewer = reviewer or workspace.settings.reviewer
    keys = parse_ids(pieces, strict=True)[0] if pieces is not None else None
    with transaction(workspace.home) as db:
        project = projects.choose(db, project_name)
        before = read_review(db, project)
        if keys is None:
            own = [one for one in before.history if is_by(one, reviewer) and one.action not in ("undo", "import")]
            if not own:
                raise TriageError(f"{reviewer!r} has given no labels to undo. Name the articles in `pmids`.")
            targets = {event.id: event for event in own if event.call == own[-1].call}
            ids, why = (list(targets), "That label has already been undone or replaced. Name articles in `pmids`.")
        else:
            named = articles.ids_for(db, keys)
            ids, why = list(dict.fromkeys(named.values())), f"{reviewer!r} has no label on it to undo."
            targets = {at: event for at in ids for event in before.decision(at).events if is_by(event, reviewer)}
        undone = {at: event for at, event in targets.items() if event in before.decision(at).events}
        labels.append(
            db, project, [labels.new_event(at, "undo", None, reviewer, replaces=[one]) for at, one in undone.items()]
        )
        if undone:
            db.new_revision()  # An article of a withdrawn source is in the pool only while it has a label.
        after = read_review(db, project)
    back_up_labels(workspace.home)
    return Outcome(before, after, list(undone), missing={at: why for at in ids if at not in undone})
