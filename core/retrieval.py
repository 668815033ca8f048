"""From the ids that a user gives to stored articles, asking PubMed only for what is lacking or old."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from pubmed_triage.core.articles import Article
from pubmed_triage.core.duplicates import LOCAL_ID
from pubmed_triage.core.errors import ServiceError, TriageError
from pubmed_triage.core.identifiers import read_doi, read_pmid
from pubmed_triage.core.sources.requesting import ATTEMPTS, batches
from pubmed_triage.core.store import articles
from pubmed_triage.core.store.database import now, transaction
from pubmed_triage.core.workspace import Workspace

MAX_AGE = timedelta(days=30)
"""MeSH terms and retractions arrive late."""
ARTICLES_PER_READ = 25_000
"""Each read scans the whole table, so fewer and larger ones are cheaper."""
NOT_IN_PUBMED = "Not in PubMed. Check the id, or bring the record in with import_file."
NOT_AN_ID = "Not an id. Give a PMID (31015971), a DOI, a PubMed URL or an id from an earlier reply."


@dataclass
class Found:
    ids: list[str] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)
    """Each id that is not in `ids`, with the reason."""
    unanswered: list[str] = field(default_factory=list)
    """The missing PMIDs about which PubMed could not be asked."""


def parse_ids(pieces: Sequence[str], strict: bool = False) -> tuple[list[str], dict[str, str]]:
    """The well-formed ids, and the rest. `strict` is for calls that write, which then do nothing at all."""
    parsed = {piece: read_pmid(piece) or read_doi(piece) or (LOCAL_ID.fullmatch(piece) and piece) for piece in pieces}
    bad = {piece[:100]: NOT_AN_ID for piece, key in parsed.items() if not key}
    if bad and (strict or not any(parsed.values())):
        raise TriageError(f"{', '.join(map(repr, list(bad)[:10]))}: {NOT_AN_ID} Nothing was changed.")
    return list(dict.fromkeys(key for key in parsed.values() if key)), bad


def fetch_pmids(workspace: Workspace, pmids: Sequence[str], attempts: int = ATTEMPTS) -> dict[str, str]:
    """Stores PubMed's records, batch by batch. Returns the PMIDs that it gave no answer about, with why."""
    if not pmids:
        return {}
    from pubmed_triage.core.sources.pubmed import FETCH_BATCH, PubMed

    for number, batch in enumerate(batches(pmids, FETCH_BATCH)):
        workspace.progress(number * FETCH_BATCH, len(pmids), "Fetching from PubMed")
        try:
            fetched = PubMed(workspace.settings, attempts).fetch(batch)
        except ServiceError as error:
            return dict.fromkeys(pmids[number * FETCH_BATCH :], str(error))
        with transaction(workspace.home) as db:
            articles.save(db, fetched, from_pubmed=True)
            articles.mark_checked(db, batch)
    return {}


def fetch_dois(workspace: Workspace, dois: Sequence[str]) -> dict[str, str]:
    """As `fetch_pmids`, for DOIs."""
    if not dois:
        return {}
    from pubmed_triage.core.sources.pubmed import DOI_BATCH, PubMed

    for number, batch in enumerate(batches(dois, DOI_BATCH)):
        workspace.progress(number * DOI_BATCH, len(dois), "Looking up DOIs in PubMed")
        try:
            fetched = PubMed(workspace.settings).fetch_by_doi(batch)
        except ServiceError as error:
            return dict.fromkeys(dois[number * DOI_BATCH :], str(error))
        with transaction(workspace.home) as db:
            articles.save(db, fetched, from_pubmed=True)
    return {}


def update(workspace: Workspace, pmids: Sequence[str], refresh: bool = True) -> dict[str, str]:
    """Fetches the PMIDs that have no stored text and, with `refresh`, those not checked lately.

    Returns the former that PubMed gave no answer about.
    """
    with transaction(workspace.home) as db:
        statuses = articles.statuses(db, pmids)
    lacking = [pmid for pmid in pmids if pmid not in statuses or not statuses[pmid].has_text]
    unanswered = fetch_pmids(workspace, lacking)
    oldest = now() - MAX_AGE
    old = [at for at, one in statuses.items() if one.has_text and (not one.checked_at or one.checked_at < oldest)]
    if not (refresh and old) or workspace.settings.offline:
        return unanswered
    # One try: what is stored can answer, and must not wait long for a service that is down.
    if failed := unanswered or fetch_pmids(workspace, sorted(old), attempts=1):
        workspace.note(f"Stored records are used as they are. {next(iter(failed.values()))}")
    return unanswered


def locate(workspace: Workspace, pieces: Sequence[str], refresh: bool = True) -> Found:
    keys, bad = parse_ids(pieces)
    dois = [key for key in keys if "/" in key]

    def stored_ids() -> tuple[dict[str, str], set[str]]:
        with transaction(workspace.home) as db:
            ids = articles.ids_for(db, keys)
            statuses = articles.statuses(db, list(ids.values()))
        return ids, {at for at, one in statuses.items() if one.has_text or not at.isdigit()}

    ids, usable = stored_ids()
    unanswered: dict[str, str] = {}
    if refresh or not usable.issuperset(ids.values()):
        unanswered = fetch_dois(workspace, [doi for doi in dois if ids[doi] == doi])
        unanswered |= update(workspace, list({at: None for at in ids.values() if at.isdigit()}), refresh)
        ids, usable = stored_ids()
    found = Found(list({at: None for at in ids.values() if at in usable}), bad)
    for key, at in ids.items():
        if at not in usable:
            absent = "No stored record has this id." if LOCAL_ID.fullmatch(key) else NOT_IN_PUBMED
            found.missing[key] = unanswered.get(at, absent)
            found.unanswered += [at] * (at in unanswered and at.isdigit())
    return found


def load_articles(workspace: Workspace, ids: Sequence[str], with_references: bool = False) -> list[Article]:
    """In order. Read in slices, so that others can use the store in between."""
    loaded: list[Article] = []
    for batch in batches(ids, ARTICLES_PER_READ):
        with transaction(workspace.home) as db:
            current = articles.current_ids(db, batch)
            found = articles.load(db, list(current.values()), with_references)
        # Another process may have merged a record since the caller read its id.
        loaded += [found[to] if at == to else replace(found[to], id=at) for at, to in current.items()]
    return loaded
