"""What happens when PubMed, OpenAlex and iCite are slow, cut off or rate-limiting."""

import itertools
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from pubmed_triage.core import retrieval
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.sources import icite, requesting
from pubmed_triage.core.sources.openalex import OpenAlex
from pubmed_triage.core.sources.pubmed import PubMed
from pubmed_triage.server.app import TriageServer
from pubmed_triage.tools import running
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, connected, ids

FAILURES = ["down", "dropped", "slow", "cut off", "rate limit", "rate limit as 200", "error as 200"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(requesting, "TIMEOUT_SECONDS", 0.5)


@pytest.mark.parametrize("failure", [*FAILURES, "relayed failure"])
def test_a_passing_failure_is_retried(chat, services, impatient, failure):
    services.failures["efetch"] = [failure]
    assert ids(chat("fetch_article", pmids=RELEVANT[0])["articles"]) == RELEVANT[:1]


@pytest.mark.parametrize("failure", FAILURES)
def test_an_outage_is_neither_an_empty_answer_nor_remembered(chat, services, impatient, failure):
    chat("fetch_article", pmids=RELEVANT[0])
    services.outages = dict.fromkeys(["efetch", "esearch"], failure)
    reply = chat("fetch_article", pmids=RELEVANT[:2])
    assert ids(reply["articles"]) == RELEVANT[:1]
    assert "PubMed did not answer" in reply["missing"][0]["reason"]
    assert "PubMed did not answer" in chat.error("search_pubmed", query="tau")
    services.outages = {}
    assert chat("fetch_article", pmids=RELEVANT[:2])["total"] == 2


@pytest.mark.parametrize("failure", ["slow", "cut off", "rate limit"])
def test_citation_outages_are_reported_and_not_cached(chat, services, impatient, failure):
    services.publish(replace(PAPERS[RELEVANT[0]], references=None))
    services.openalex_references[RELEVANT[0]] = [IRRELEVANT[0]]
    services.outages = dict.fromkeys(["works", "pubs", "elink"], failure)
    reply = chat("citation_neighbors", pmids=RELEVANT[0])
    assert reply["coverage"] == {"references": {"unknown": 1}, "cited_by": {"unknown": 1}}
    assert all(
        any(f"{name} did not answer" in note for note in reply["notes"]) for name in ("OpenAlex", "iCite", "PubMed")
    )
    services.outages = {}
    assert IRRELEVANT[0] in ids(chat("citation_neighbors", pmids=RELEVANT[0], limit=100)["neighbors"])


def test_a_label_given_during_an_outage_is_kept_and_trains_later(chat, services):
    services.outages["efetch"] = "down"
    chat.teach(2, 2)
    assert chat("project_status")["counts"]["relevant"] == 2
    services.outages = {}
    assert chat("score_pmids", pmids=RELEVANT[5])["total"] == 1


def test_stored_records_are_fetched_again_only_when_old(chat, services, monkeypatch):
    chat("fetch_article", pmids=list(PAPERS))
    services.publish(replace(PAPERS[RELEVANT[0]], retracted=True))
    assert not chat("fetch_article", pmids=RELEVANT[0])["articles"][0]["retracted"]
    assert [len(query["id"][0].split(",")) for query in services.asked("efetch")] == [200, 200]
    monkeypatch.setattr(retrieval, "MAX_AGE", timedelta(0))
    services.failures["efetch"] = ["down"]
    stale = chat("fetch_article", pmids=RELEVANT[0])
    assert stale["total"] == 1 and "used as they are" in stale["notes"][0]
    assert chat("fetch_article", pmids=RELEVANT[0])["articles"][0]["retracted"]


def test_one_rate_limit_holds_across_threads(settings, services):
    pubmed = PubMed(replace(settings, ncbi_api_key=None))
    with ThreadPoolExecutor(7) as threads:
        list(threads.map(pubmed.fetch, [[pmid] for pmid in RELEVANT[:7]]))
    times = sorted(time for _, _, time in services.requests)
    assert times[-1] - times[0] > 1.8
    assert all(query["tool"] == ["pubmed-triage"] and "api_key" not in query for query in services.asked("efetch"))


def test_offline_sends_nothing(settings, services):
    with connected(TriageServer(replace(settings, offline=True))) as chat:
        assert "PUBMED_TRIAGE_OFFLINE" in chat("fetch_article", pmids="1 10.1000/x")["missing"][1]["reason"]
        assert "PUBMED_TRIAGE_OFFLINE" in chat.error("search_pubmed", query="tau")
    assert services.requests == []


def test_keys_reach_no_reply_log_or_file(chat, services, settings, caplog):
    caplog.set_level(logging.DEBUG)
    chat.teach(3, 3)
    replies = [chat("citation_neighbors", pmids=next(iter(PAPERS))), chat("project_status"), repr(settings)]
    for failure in ("rate limit", "bad key", "dropped"):
        services.outages = dict.fromkeys(["efetch", "esearch"], failure)
        replies += [chat("fetch_article", pmids="5"), chat.error("search_pubmed", query="tau")]
    assert "refused NCBI_API_KEY" in replies[-3]
    assert services.asked("works")[0]["auth"] == "Bearer secret-openalex-key"
    files = [path.read_bytes() for path in settings.home.rglob("*") if path.is_file()]
    assert not any("secret-" in str(text) for text in itertools.chain(replies, files, [caplog.text]))


def test_a_slow_call_becomes_a_job_with_the_same_reply(chat, services, monkeypatch):
    services.delay = 1
    with monkeypatch.context() as hurried:
        hurried.setattr(running, "PATIENCE_SECONDS", 0.05)
        started = chat.start("fetch_article", pmids=RELEVANT[:3])
    assert started.keys() == {"job", "notes"}
    assert chat.follow(started["job"])["result"] == chat("fetch_article", pmids=RELEVANT[:3])


def test_a_slow_call_can_be_cancelled_before_it_adds_anything(chat, services, monkeypatch):
    services.delay = 1
    with monkeypatch.context() as hurried:
        hurried.setattr(running, "PATIENCE_SECONDS", 0.05)
        job = chat.start("search_pubmed", query="invented")["job"]
    chat("check_job", job=job, cancel=True)
    assert chat.follow(job)["state"] == "cancelled"
    assert chat("project_status")["sources"] == []


@pytest.mark.live
def test_the_live_services_answer_as_the_fakes_do(tmp_path):
    settings, pmid = replace(Settings.from_environment(), home=tmp_path), "27919275"
    (article,) = PubMed(settings).fetch([pmid, "999999999"])
    assert article.title.startswith("Rayyan") and article.doi == "10.1186/s13643-016-0384-4"
    assert [one.pmid for one in PubMed(settings).fetch_by_doi([article.doi])] == [pmid]
    assert len(PubMed(settings).citing([pmid])[pmid]) > 100
    assert len(icite.linked_pmids(settings, [pmid], "cited_by", attempts=2)[pmid]) > 100
    assert any(OpenAlex(settings).pmids(OpenAlex(settings).references([pmid])[pmid]).values())


def test_rows_imported_during_an_outage_are_completed_later_or_can_be_dismissed(chat, services, saved):
    chat.teach(2, 2)
    services.outages["efetch"] = "down"
    chat("import_file", path=str(saved("a.csv", f"pmid,title\n{RELEVANT[5]},Only a title\n77,")))
    services.outages = {}
    complete, unknown = chat("next_batch")["articles"]
    assert (complete["abstract"], unknown["id"], unknown["score"]) == (PAPERS[RELEVANT[5]].abstract, "77", None)
    assert chat("add_label", pmids=77, label="irrelevant")["changed"] == 1
