"""Citations in both directions from NIH's iCite, which needs no key and has no budget."""

from collections.abc import Sequence
from typing import Literal

from pubmed_triage.core.settings import Settings
from pubmed_triage.core.sources.requesting import get, json_records, with_retries

BATCH = 200


def linked_pmids(
    settings: Settings, pmids: Sequence[str], direction: Literal["references", "cited_by"], attempts: int
) -> dict[str, list[str]]:
    """Articles that iCite lacks are left out."""
    url = f"{settings.icite_url.rstrip('/')}/pubs?pmids={','.join(pmids)}&fl=pmid,{direction}"
    records = with_retries("iCite", settings, attempts, lambda: json_records("iCite", get("iCite", url), "data"))
    return {
        str(record.get("pmid")): [str(pmid) for pmid in record[direction] or ()]
        for record in records
        if direction in record
    }
