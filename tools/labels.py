"""Tools that record decisions."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from pubmed_triage.core.articles import Label
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import AnyCase, Limit, Name, OptionalPmids, Pmids, Project, Reviewer, Text
from pubmed_triage.tools.facts import counts_of
from pubmed_triage.tools.replies import Counts, Missing, Part, Reply, missing_rows

if TYPE_CHECKING:
    from pubmed_triage.core.labelling import Outcome


class Change(Part):
    id: str
    was: str | None
    label: str | None
    proposed: str | None = None


class Labelled(Reply):
    total: int
    changed: int
    unchanged: int
    changes: list[Change]
    counts: Counts
    missing: list[Missing]


def _reply(workspace: Workspace, outcome: "Outcome", limit: int) -> Labelled:
    before, after = outcome.before, outcome.after
    if disputed := [at for at in outcome.changed + outcome.unchanged if after.labels.get(at) == "conflict"]:
        workspace.note(
            f"Reviewers disagree on {len(disputed)} of these ({', '.join(disputed[:10])}). They train nothing until "
            "settled: call add_label with the agreed label and settle=true."
        )
    changes = [Change(id=at, was=before.labels.get(at), label=after.labels.get(at)) for at in outcome.changed[:limit]]
    for change in changes:
        if proposed := after.decision(change.id).proposed:
            change.proposed = proposed
    return Labelled(
        total=len(outcome.changed) + len(outcome.unchanged),
        changed=len(outcome.changed),
        unchanged=len(outcome.unchanged),
        changes=changes,
        counts=counts_of(after),
        missing=missing_rows(outcome.missing),
    )


def add_label(
    workspace: Workspace,
    pmids: Pmids,
    label: Annotated[Label, AnyCase],
    reason: Annotated[
        Name | None, Field(description="Why it is excluded: from the project's list, if it has one.")
    ] = None,
    note: Text | None = None,
    decided_by: Annotated[
        Literal["user", "assistant"],
        AnyCase,
        Field(description="`assistant` for your own judgement: a proposal, which trains nothing until confirmed."),
    ] = "user",
    reviewer: Reviewer = None,
    settle: Annotated[bool, Field(description="This is the agreed label: it replaces every reviewer's.")] = False,
    project: Project = None,
    limit: Limit = 20,
) -> Labelled:
    """Record one decision for one or many articles, and add them to the pool. It also confirms or overrules a
    proposal, corrects a label, and settles a conflict. History is kept, and the model learns at its next use."""
    from pubmed_triage.core.labelling import Verdict, add_labels

    verdict = Verdict(label, reviewer, reason, note, decided_by == "assistant", settle)
    return _reply(workspace, add_labels(workspace, project, pmids, verdict), limit)


def undo_label(
    workspace: Workspace,
    pmids: OptionalPmids = None,
    reviewer: Reviewer = None,
    project: Project = None,
    limit: Limit = 20,
) -> Labelled:
    """Take back this reviewer's latest label on the given articles or, without `pmids`, their last add_label call.
    Whatever that label replaced stands again. To change a label, use add_label."""
    from pubmed_triage.core.labelling import undo_labels

    return _reply(workspace, undo_labels(workspace, project, pmids, reviewer), limit)
