from dataclasses import replace
from datetime import date, timedelta

from pubmed_triage.core.articles import Article
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, ids

TAU = [pmid for pmid, article in PAPERS.items() if "tau" in f"{article.title} {article.abstract}"]


def test_a_preview_shows_the_translation_and_warnings_and_adds_nothing(chat):
    reply = chat("search_pubmed", query="tau zzyzx", preview=True, limit=5)
    assert (reply["hits"], len(reply["articles"])) == (len(TAU), 5)
    assert reply["searches"][0]["translation"] == "tau zzyzx[All Fields]"
    assert reply["searches"][0]["warnings"] == ["PhraseNotFound: zzyzx"]
    assert chat("project_status")["projects"] == []


def test_hits_past_the_cap_all_arrive(chat, services):
    services.search_cap = 150
    services.entry_dates = {pmid: date(1950, 1, 1) + timedelta(days=60 * at) for at, pmid in enumerate(PAPERS)}
    reply = chat("search_pubmed", query="invented")
    assert (reply["hits"], reply["fetched"], reply["new"]) == (400, 400, 400)


def test_a_day_that_overflows_is_reported(chat, services):
    services.search_cap = 150
    reply = chat("search_pubmed", query="invented")
    assert (reply["hits"], reply["fetched"]) == (400, 150) and "counts 400 hits but gave 150" in reply["notes"][0]


def test_a_huge_query_is_refused_with_its_count(chat, services):
    services.claimed_hits = 100_001
    assert "100,001 hits" in chat.error("search_pubmed", query="tau")
    assert services.asked("efetch") == []


def test_next_month_brings_what_is_new_and_what_was_retracted(chat, services):
    assert "query" in chat.error("search_pubmed", new_only=True)
    chat("search_pubmed", query="tau")
    chat("search_pubmed", query="prion")
    chat.teach()
    services.publish(
        Article("2", "2", title="A tau registry", abstract=PAPERS[IRRELEVANT[0]].abstract),
        Article("1", "1", title="Capping prion seeds", abstract=PAPERS[RELEVANT[0]].abstract),
        replace(PAPERS[RELEVANT[3]], retracted=True),
    )
    reply = chat("search_pubmed", new_only=True)
    assert (reply["new"], ids(reply["articles"]), ids(reply["retracted"])) == (2, ["1", "2"], [RELEVANT[3]])
    assert chat("search_pubmed", new_only=True)["articles"] == []


def test_hits_that_could_not_be_fetched_are_not_lost(chat, services):
    services.outages["efetch"] = "down"
    assert chat("search_pubmed", query="tau")["fetched"] == 0
    services.outages = {}
    batch = chat("next_batch")
    assert batch["total"] == len(TAU) and all(card["abstract"] for card in batch["articles"])


def test_a_wrong_search_can_be_withdrawn_and_its_labels_stay(chat):
    chat("search_pubmed", query="tau")
    chat("add_label", pmids=TAU[0], label="relevant")
    assert "['tau']" in chat.error("set_project", withdraw_source="tao")
    counts = chat("set_project", withdraw_source="tau")["counts"]
    assert (counts["relevant"], counts["unlabelled"]) == (1, 0)
    assert chat("project_status")["prisma"]["found"] == 1
    assert chat("search_pubmed", query="tau")["new"] == len(TAU) - 1
