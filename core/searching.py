"""PubMed searches, saved with the project."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pubmed_triage.core.articles import Article
from pubmed_triage.core.citations.gathering import add_free_references
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.limits import MAX_SEARCH_HITS
from pubmed_triage.core.retrieval import fetch_pmids, update
from pubmed_triage.core.review import Review
from pubmed_triage.core.sources.pubmed import SEARCH_CAP, Hits, PubMed
from pubmed_triage.core.store import articles, pool, projects
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace


@dataclass
class Searched:
    query: str
    hits: Hits
    ids: list[str]
    new: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    source: str | None = None


def _fetch_hits(workspace: Workspace, pmids: list[str]) -> tuple[list[str], list[str]]:
    """The hits that have text, and those that PubMed gave no answer about."""
    unanswered = update(workspace, pmids)
    with transaction(workspace.home) as db:
        statuses = articles.statuses(db, pmids)
    if unanswered:
        workspace.note(f"{len(unanswered)} hits have no text yet. {next(iter(unanswered.values()))}")
    return [pmid for pmid in pmids if pmid in statuses and statuses[pmid].has_text], list(unanswered)


def preview(workspace: Workspace, review: Review, query: str, count: int) -> Searched:
    hits = PubMed(workspace.settings).search(query, min(count, SEARCH_CAP))
    ids, _ = _fetch_hits(workspace, hits.pmids)
    return Searched(query, hits, ids, [pmid for pmid in ids if pmid not in review.pool.members])


def _all_hits(workspace: Workspace, query: str) -> Searched:
    """A rerun lists every hit again. A window of dates would miss records that match only once indexed."""
    pubmed = PubMed(workspace.settings)
    hits = pubmed.search(query, SEARCH_CAP)
    if hits.total > MAX_SEARCH_HITS:
        raise TriageError(
            f"The query has {hits.total:,} hits, more than the limit of {MAX_SEARCH_HITS:,}, so nothing was added. "
            "Narrow it, trying it with preview=true."
        )
    ids, unanswered = _fetch_hits(workspace, pubmed.remaining_hits(query, hits, workspace.progress))
    if len(ids) + len(unanswered) < hits.total:
        workspace.note(
            f"PubMed counts {hits.total:,} hits but gave {len(ids) + len(unanswered):,}. If over {SEARCH_CAP:,} "
            "entered it on one day, split the query by another field to get the rest."
        )
    add_free_references(workspace, ids)
    return Searched(query, hits, ids, unanswered=unanswered)


def search(workspace: Workspace, project_name: str | None, queries: Sequence[str]) -> list[Searched]:
    """All are added or none: otherwise a failure half-way would hide what the first ones found new."""
    done = [_all_hits(workspace, query) for query in queries]
    with transaction(workspace.home) as db:
        project = projects.choose(db, project_name, create=True)
        for one in done:
            # A hit without text still joins the pool, so that an outage cannot make a paper vanish.
            articles.save(db, [Article(pmid, pmid) for pmid in one.unanswered])
            one.source, one.new = pool.add(db, project, "search", one.query, one.ids + one.unanswered)
    return done


def saved_queries(workspace: Workspace, review: Review) -> list[str]:
    with transaction(workspace.home) as db:
        return [one.identity for one in pool.sources(db, review.project) if one.kind == "search" and not one.withdrawn]


def check_for_retractions(workspace: Workspace, review: Review) -> None:
    if failed := fetch_pmids(workspace, [at for at in review.labelled("relevant") if at.isdigit()]):
        workspace.note(f"Retractions could not be checked. {next(iter(failed.values()))}")
