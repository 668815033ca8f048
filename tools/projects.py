"""Tools about a project as a whole."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from pubmed_triage.core.decisions import Agreement, agreements
from pubmed_triage.core.kinds import Kind
from pubmed_triage.core.tallies import Prisma, TrackRecord
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import AnyCase, Limit, Listed, Name, Offset, Project, Text
from pubmed_triage.tools.facts import counts_of, model_of
from pubmed_triage.tools.replies import Counts, Model, Part, Reply

if TYPE_CHECKING:
    from pubmed_triage.core.review import Review
    from pubmed_triage.core.store.database import Db


class Source(Part):
    name: str
    kind: str
    records: int
    withdrawn: bool
    updated_at: datetime


class ProjectSettings(Reply):
    project: str
    criteria: str
    reasons: list[str]
    set_aside: list[str]
    sources: list[Source]
    counts: Counts


def _settings(db: "Db", review: "Review") -> dict[str, Any]:
    from pubmed_triage.core.store import pool

    project = review.project
    named = {"project": project.name, "criteria": project.criteria, "reasons": project.reasons}
    return named | {"set_aside": project.set_aside, "sources": pool.sources(db, project), "counts": counts_of(review)}


def set_project(
    workspace: Workspace,
    project: Annotated[Name | None, Field(description="A new name creates the project.")] = None,
    criteria: Annotated[Text | None, Field(description="What makes a paper relevant. Ranks the first batches.")] = None,
    reasons: Annotated[
        Annotated[list[Name], Listed] | None, Field(description="The list of exclusion reasons.")
    ] = None,
    set_aside: Annotated[
        Annotated[list[Annotated[Kind, AnyCase]], Listed] | None,
        Field(description="Kinds of article to keep out of screening. [] brings them all back."),
    ] = None,
    withdraw_source: Annotated[
        Text | None, Field(description="A search or file to take out of the pool. Labels stay.")
    ] = None,
) -> ProjectSettings:
    """Create a project, or change its criteria, exclusion reasons or rules, or withdraw a wrong search or file.
    What is left out stays as it is."""
    from pubmed_triage.core.review import read_review
    from pubmed_triage.core.store import pool, projects
    from pubmed_triage.core.store.database import transaction

    with transaction(workspace.home) as db:
        chosen = projects.named(db, project) or projects.new_project(project) if project else projects.choose(db, None)
        chosen.criteria = criteria or chosen.criteria
        if reasons is not None:
            chosen.reasons = list(dict.fromkeys(filter(None, reasons)))
        if set_aside is not None:
            chosen.rules_lifted |= {kind: db.counter("offer") for kind in chosen.set_aside if kind not in set_aside}
            chosen.set_aside = list(dict.fromkeys(set_aside))
        if withdraw_source:
            pool.withdraw(db, chosen, withdraw_source)
        projects.save(db, chosen)
        return ProjectSettings(**_settings(db, read_review(db, chosen)))


class JobSummary(Part):
    id: str
    tool: str
    state: str


class Status(ProjectSettings):
    projects: list[str]
    prisma: Prisma
    model: Model | None
    flags_confirmed: Annotated[list[TrackRecord], Field(description="By model version, newest first.")]
    agreement: list[Agreement]
    jobs: list[JobSummary]
    next_step: str
    runs: list[dict[str, Any]] = []
    runs_total: int = 0


def project_status(
    workspace: Workspace,
    project: Project = None,
    runs: Annotated[bool, Field(description="Also list trained models and contest entrants, newest first.")] = False,
    limit: Limit = 10,
    offset: Offset = 0,
) -> Status:
    """Where a project stands: counts, the PRISMA flow, sources, the model, how many of its flags were confirmed,
    reviewers' agreement, jobs and the sensible next step. A good first call."""
    from pubmed_triage.core import jobs, status
    from pubmed_triage.core.review import read_review
    from pubmed_triage.core.stopping import screened_so_far
    from pubmed_triage.core.store import projects
    from pubmed_triage.core.store import runs as stored_runs
    from pubmed_triage.core.store.database import transaction

    with transaction(workspace.home) as db:
        review = read_review(db, projects.choose(db, project))
        last = stored_runs.last_ranking(db, review.project)
        fields: dict[str, Any] = _settings(db, review) | {
            "projects": [one.name for one in projects.all_projects(db)],
            "prisma": status.prisma(db, review),
            "flags_confirmed": status.track_records(review, stored_runs.flags(db, review.project))[
                offset : offset + limit
            ],
        }
        if runs:
            listed = stored_runs.newest(db, review.project, ["trained", "contest"])
            fields |= {
                "runs": [status.run_summary(run) for run in listed[offset : offset + limit]],
                "runs_total": len(listed),
            }
    fields |= {"agreement": agreements(review.history), "jobs": jobs.recent(workspace.home)[:5]}
    return Status(
        **fields,
        model=model_of(last, status.labels_since(review, last)) if last else None,
        next_step=status.next_step(review, screened_so_far(workspace, review)),
    )
