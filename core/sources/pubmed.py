"""PubMed, through Biopython's Entrez."""

import io
import time
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, timedelta
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from xml.etree.ElementTree import Element, ParseError

from Bio import Entrez
from defusedxml.ElementTree import fromstring
from filelock import FileLock

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import ServiceError
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.sources import requesting
from pubmed_triage.core.sources.pubmed_xml import BadXml, read_pubmed_xml
from pubmed_triage.core.sources.requesting import ATTEMPTS, Passing, status_error, with_retries
from pubmed_triage.core.workspace import Progress

T = TypeVar("T")
FETCH_BATCH, DOI_BATCH, LINK_BATCH = 200, 50, 50
SEARCH_CAP = 9_999
_EARLIEST = date(1700, 1, 1)
_settings: ContextVar[Settings] = ContextVar("settings")


def _wait_for_turn(settings: Settings) -> None:
    """NCBI allows 3 requests a second, or 10 with a key. A file holds the pace across threads and processes."""
    gap = 0.11 if settings.ncbi_api_key else 0.36
    settings.home.mkdir(parents=True, exist_ok=True)
    with FileLock(settings.home / "ncbi.lock"):
        last = settings.home / "ncbi.last"
        if last.exists():
            time.sleep(min(gap, max(0, last.stat().st_mtime + gap - time.time())))
        last.touch()


def _open(request: Request) -> Any:
    """Entrez has no setting for a time-out or a mirror, and its own pacing does not hold across threads."""
    settings = _settings.get()
    request.full_url = settings.eutils_url.rstrip("/") + request.full_url.partition("/entrez/eutils")[2]
    _wait_for_turn(settings)
    return urlopen(request, timeout=requesting.TIMEOUT_SECONDS)


vars(Entrez).update(urlopen=_open, max_tries=1)
warnings.filterwarnings("ignore", r"\s*Email address is not specified", module="Bio.Entrez")


@dataclass(frozen=True)
class Hits:
    total: int
    pmids: list[str]
    translation: str
    warnings: list[str]


def _document(body: bytes, root_tag: str) -> Element:
    root: Element = fromstring(body)
    problem = next(root.iter("ERROR"), None)
    if problem is not None and (problem.text or "").startswith(("Invalid query", "Empty term")):
        raise ServiceError("PubMed rejected the query as invalid. Check its syntax.")
    if problem is not None or root.tag != root_tag:
        raise Passing("PubMed did not answer (it reported an internal error). Try again later.")
    return root


def _read_hits(body: bytes) -> Hits:
    root = _document(body, "eSearchResult")
    return Hits(
        total=int(root.findtext("Count", "")),
        pmids=[one.text or "" for one in root.iterfind("IdList/Id")],
        translation=root.findtext("QueryTranslation", ""),
        warnings=[f"{one.tag}: {one.text}" for path in ("ErrorList/*", "WarningList/*") for one in root.iterfind(path)],
    )


def _read_articles(body: bytes) -> list[Article]:
    if b"<ERROR>" in body:
        raise BadXml
    return [one for one in read_pubmed_xml(io.BytesIO(body)) if isinstance(one, Article)]


def _read_links(body: bytes) -> dict[str, list[str]]:
    return {
        link_set.findtext("IdList/Id", ""): [
            one.text or "" for one in link_set.iterfind("LinkSetDb[LinkName='pubmed_pubmed_citedin']/Link/Id")
        ]
        for link_set in _document(body, "eLinkResult").iterfind("LinkSet")
    }


@dataclass(frozen=True)
class PubMed:
    settings: Settings
    attempts: int = ATTEMPTS

    def _ask(self, utility: Callable[..., Any], read: Callable[[bytes], T], **parameters: object) -> T:
        settings = self.settings

        def request() -> T:
            _settings.set(settings)
            identity = {"tool": "pubmed-triage", "email": settings.ncbi_email, "api_key": settings.ncbi_api_key}
            try:
                with utility(db="pubmed", **identity, **parameters) as reply:
                    body = reply.read()
                return read(body.encode() if isinstance(body, str) else body)
            except HTTPError as error:
                raise _refusal(error) from None
            except (OSError, HTTPException):
                raise Passing("PubMed did not answer (no connection, or a time-out). Try again later.") from None
            except (BadXml, ParseError, ValueError):
                # Also the rate limit, which sometimes comes as JSON with status 200.
                raise Passing("PubMed did not answer (its reply was damaged). Try again later.") from None

        return with_retries("PubMed", settings, self.attempts, request)

    def fetch(self, pmids: Sequence[str]) -> list[Article]:
        """PMIDs that PubMed does not have are left out."""
        return self._ask(Entrez.efetch, _read_articles, id=list(pmids), retmode="xml")

    def fetch_by_doi(self, dois: Sequence[str]) -> list[Article]:
        # A quotation mark would end the phrase, and the rest of the DOI would run as a query.
        phrases = [f'"{doi.replace(chr(34), " ")}"[doi]' for doi in dois]
        pmids = self.search(" OR ".join(phrases), FETCH_BATCH).pmids
        return [article for article in self.fetch(pmids) if article.doi in dois] if pmids else []

    def citing(self, pmids: Sequence[str]) -> dict[str, list[str]]:
        return self._ask(Entrez.elink, _read_links, dbfrom="pubmed", linkname="pubmed_pubmed_citedin", id=list(pmids))

    def search(self, query: str, limit: int, **dates: str) -> Hits:
        return self._ask(Entrez.esearch, _read_hits, term=query, retmax=limit, **dates)

    def remaining_hits(self, query: str, first: Hits, progress: Progress) -> list[str]:
        """Every PMID. PubMed gives 9,999 at most, so the range of entry dates is halved until each slice fits."""
        found = dict.fromkeys(first.pmids)
        slices = [(_EARLIEST, date.today() + timedelta(days=730))] if first.total > len(found) else []
        while slices:
            progress(len(found), first.total, "Listing PubMed's hits")
            start, end = slices.pop()
            dates = {"datetype": "edat", "mindate": f"{start:%Y/%m/%d}", "maxdate": f"{end:%Y/%m/%d}"}
            hits = self.search(query, SEARCH_CAP, **dates)
            found |= dict.fromkeys(hits.pmids)
            if hits.total > len(hits.pmids) and start < end:
                middle = start + (end - start) / 2
                slices += [(start, middle), (middle + timedelta(days=1), end)]
        return list(found)


def _refusal(error: HTTPError) -> ServiceError:
    try:
        with error:
            body = error.read(4096)
    except (OSError, HTTPException):
        body = b""
    if error.code == 400 and b"API key invalid" in body:
        return ServiceError("PubMed did not answer: it refused NCBI_API_KEY. Correct the key, or remove it.")
    relayed_failure = error.code == 400 and b"proxy_stream" in body
    return status_error("PubMed", 502 if relayed_failure else error.code, error.headers.get("Retry-After"))
