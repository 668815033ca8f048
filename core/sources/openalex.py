"""Reference lists from OpenAlex.

pyalex builds the queries. They are sent from here, because it sets no time-out and hides the budget headers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pyalex import Works

from pubmed_triage.core.errors import ServiceError
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.sources.requesting import ATTEMPTS, get, json_records, with_retries

_PAGE = 100
WORK_BATCH = _PAGE
# A PMID can belong to several works, and all of them must fit on the one page.
PMID_BATCH = _PAGE // 2


def _last_part(url: str) -> str:
    return url.rstrip("/").rpartition("/")[2]


def _pmid(work: dict[str, Any]) -> str | None:
    return _last_part((work.get("ids") or {}).get("pmid") or "") or None


@dataclass(frozen=True)
class OpenAlex:
    settings: Settings

    def _works(self, query: Any) -> list[dict[str, Any]]:
        key = self.settings.openalex_api_key
        url = f"{self.settings.openalex_url.rstrip('/')}/works?{urlsplit(query.url).query}&per_page={_PAGE}"

        def request() -> list[dict[str, Any]]:
            response = get("OpenAlex", url, {"Authorization": f"Bearer {key}"} if key else None)
            if response.status_code == 429 and response.headers.get("X-RateLimit-Remaining") == "0":
                raise ServiceError(
                    "OpenAlex's daily budget is spent. It resets at midnight UTC, and a free "
                    "OPENALEX_API_KEY makes it ten times larger."
                )
            if response.status_code in (401, 403):
                raise ServiceError("OpenAlex refused the request. Correct OPENALEX_API_KEY, or remove it.")
            return json_records("OpenAlex", response, "results")

        return with_retries("OpenAlex", self.settings, ATTEMPTS, request)

    def references(self, pmids: Sequence[str]) -> dict[str, list[str]]:
        """The OpenAlex ids that each article cites. Those that OpenAlex lacks are left out."""
        cited: dict[str, list[str]] = {}
        for work in self._works(Works().filter_or(pmid=list(pmids)).select(["id", "ids", "referenced_works"])):
            if pmid := _pmid(work):
                cited.setdefault(pmid, []).extend(map(_last_part, work.get("referenced_works") or ()))
        return cited

    def pmids(self, works: Sequence[str]) -> dict[str, str | None]:
        found = self._works(Works().filter_or(openalex=list(works)).select(["id", "ids"]))
        return dict.fromkeys(works) | {_last_part(work["id"]): _pmid(work) for work in found}
