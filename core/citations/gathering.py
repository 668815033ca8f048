"""Gets citation lists from the services, and stores each with its source."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import partial

from pubmed_triage.core.errors import ServiceError
from pubmed_triage.core.sources import icite
from pubmed_triage.core.sources.requesting import ATTEMPTS, batches
from pubmed_triage.core.store import citations
from pubmed_triage.core.store.citations import Direction
from pubmed_triage.core.store.database import now, transaction
from pubmed_triage.core.workspace import Workspace

CITING_LISTS_MAX_AGE = timedelta(days=14)
UNKNOWN_LISTS_MAX_AGE = timedelta(days=30)
Lists = Mapping[str, Sequence[str] | None]


def _lacking(workspace: Workspace, ids: Sequence[str], direction: Direction, source: str) -> list[str]:
    """The PMIDs with no usable list, about which this source has not been asked lately."""
    pmids = [article_id for article_id in dict.fromkeys(ids) if article_id.isdigit()]
    age = UNKNOWN_LISTS_MAX_AGE if direction == "references" else CITING_LISTS_MAX_AGE
    with transaction(workspace.home) as db:
        recent = citations.totals(db, pmids, direction, now() - age)
        # A published reference list does not change.
        usable = citations.totals(db, pmids, direction) if direction == "references" else recent
    known = {pmid for totals in usable.values() for pmid, total in totals.items() if total is not None}
    return [pmid for pmid in pmids if pmid not in known and pmid not in recent[source]]


def _gather(
    workspace: Workspace,
    ids: Sequence[str],
    direction: Direction,
    source: str,
    size: int,
    ask: Callable[[Sequence[str]], Lists],
) -> None:
    pmids = _lacking(workspace, ids, direction, source)
    what = "reference lists" if direction == "references" else "lists of citing papers"
    for number, batch in enumerate(batches(pmids, size)):
        workspace.progress(number * size, len(pmids), f"Fetching {what}")
        try:
            found = ask(batch)
        except ServiceError as error:
            workspace.note(f"{len(pmids) - number * size} {what} were not fetched from {source}. {error}")
            return
        # Papers cite something, so an empty reference list only means that the source lacks it.
        lists = {at: found.get(at) or None if direction == "references" else found.get(at) for at in batch}
        with transaction(workspace.home) as db:
            citations.save(db, direction, source, lists)


def _from_icite(workspace: Workspace, ids: Sequence[str], direction: Direction, attempts: int = ATTEMPTS) -> None:
    ask = partial(icite.linked_pmids, workspace.settings, direction=direction, attempts=attempts)
    _gather(workspace, ids, direction, "icite", icite.BATCH, ask)


def _from_openalex(workspace: Workspace, ids: Sequence[str]) -> None:
    from pubmed_triage.core.sources.openalex import PMID_BATCH, WORK_BATCH, OpenAlex

    service = OpenAlex(workspace.settings)

    def ask(pmids: Sequence[str]) -> Lists:
        cited = {
            pmid: works for batch in batches(pmids, PMID_BATCH) for pmid, works in service.references(batch).items()
        }
        # Pooled over the papers and cached, misses too: converting ids is what spends the budget.
        works = sorted({work for listed in cited.values() for work in listed})
        with transaction(workspace.home) as db:
            known = citations.openalex_pmids(db, works)
        for batch in batches([work for work in works if work not in known], WORK_BATCH):
            workspace.progress(len(known), len(works), "Converting OpenAlex ids")
            converted = service.pmids(batch)
            with transaction(workspace.home) as db:
                citations.save_openalex_pmids(db, converted)
            known |= converted
        return {pmid: [found for work in listed if (found := known[work])] for pmid, listed in cited.items()}

    _gather(workspace, ids, "references", "openalex", 4 * PMID_BATCH, ask)


def add_references(workspace: Workspace, ids: Sequence[str]) -> None:
    """For the articles whose PubMed record has none."""
    _from_openalex(workspace, ids)
    _from_icite(workspace, ids, "references")


def add_free_references(workspace: Workspace, ids: Sequence[str]) -> None:
    """For many articles at once, from the source that has no budget. They only sharpen a ranking: one try."""
    if not workspace.settings.offline:
        _from_icite(workspace, ids, "references", attempts=1)


def add_citing_papers(workspace: Workspace, ids: Sequence[str]) -> None:
    from pubmed_triage.core.sources.pubmed import LINK_BATCH, PubMed

    _from_icite(workspace, ids, "cited_by")
    _gather(workspace, ids, "cited_by", "pubmed", LINK_BATCH, PubMed(workspace.settings).citing)
