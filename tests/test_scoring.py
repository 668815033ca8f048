"""Score these PMIDs: fetch, label, retrain, rank."""

import json
from dataclasses import replace

import pytest

from pubmed_triage.core.articles import Article
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, ids

UNSEEN = RELEVANT[12:] + IRRELEVANT[60:240]


def test_new_pmids_come_back_ranked_with_reasons(chat):
    chat.teach()
    reply = chat("score_pmids", pmids=UNSEEN, limit=200)
    rows = reply["scores"]
    assert reply["total"] == len(rows) == 200
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert len(set(ids(rows[:20])) & set(RELEVANT)) >= 14
    flagged = {row["id"] for row in rows if row["flagged"]}
    assert len(flagged & set(RELEVANT)) >= 18
    assert reply["flagged_total"] == len(flagged) < 120
    assert rows[0]["evidence"][0]["weight"] > 0
    assert chat("project_status")["counts"]["unlabelled"] == 0


def test_without_both_kinds_of_label_nothing_is_invented(chat):
    assert "has 0 and 0" in chat.error("score_pmids", pmids=RELEVANT[0])
    chat("add_label", pmids=RELEVANT[:3], label="relevant")
    chat("add_label", pmids=IRRELEVANT[:3], label="irrelevant", decided_by="assistant")
    assert "has 3 and 0" in chat.error("score_pmids", pmids=UNSEEN, add_to_pool=True)
    assert "has 3 and 0" in chat.error("retrain")
    assert chat("project_status")["prisma"]["found"] == 6


def test_few_labels_say_to_trust_the_order_only(chat):
    chat.teach(1, 1)
    trained, scored = chat("retrain"), chat("score_pmids", pmids=UNSEEN)
    assert trained["metrics"] is None and "too few labels" in trained["notes"][0]
    assert scored["recall_interval"] is None and "trust the order only" in scored["reliability"]
    assert scored["flagged_total"] == len(UNSEEN)


def test_retrain_reports_quality_and_terms(chat):
    chat.teach(25, 150)
    reply = chat("retrain")
    assert reply["metrics"]["average_precision"] > 0.7 and reply["metrics"]["recall"] >= 0.95
    assert 0 < reply["metrics"]["precision"] <= reply["metrics"]["f1"] < 1
    assert 0.7 < reply["recall_interval"][0] < 0.95 < reply["recall_interval"][1]
    assert {"oligomers", "capping", "blocks", "seeded", "substoichiometric"} & {
        one["term"] for one in reply["terms_for"]
    }
    assert all(one["weight"] < 0 for one in reply["terms_against"])
    assert chat("retrain")["model"] == reply["model"] == chat("project_status")["model"]


def test_a_new_label_moves_the_next_score_without_retrain(chat):
    chat.teach()
    before = chat("score_pmids", pmids=IRRELEVANT[100])
    chat("add_label", pmids=IRRELEVANT[100], label="relevant")
    assert chat("project_status")["model"]["labels_unseen"] == 1
    after = chat("score_pmids", pmids=IRRELEVANT[100])
    assert after["scores"][0]["score"] > before["scores"][0]["score"]
    assert after["scores"][0]["label"] == "relevant"
    assert after["model"]["version"] > before["model"]["version"] and after["model"]["labels_unseen"] == 0


def test_an_article_has_one_score_in_every_tool(chat, tmp_path):
    chat.teach()
    chat("score_pmids", pmids=UNSEEN[:100], add_to_pool=True)
    scores = {row["id"]: row["score"] for row in chat("score_pmids", pmids=list(PAPERS), limit=400)["scores"]}
    chat("export_articles", path=str(tmp_path / "all.jsonl"))
    for rows in (
        chat("next_batch")["articles"],
        chat("find_articles")["articles"],
        chat("citation_neighbors", min_links=1)["neighbors"],
        chat("search_pubmed", query="tau", preview=True)["articles"],
        list(map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())),
    ):
        assert rows and all(row["score"] == scores[row["id"]] for row in rows)


def test_paging_covers_the_list_once(chat):
    chat.teach()
    pages = [ids(chat("score_pmids", pmids=UNSEEN[:50], offset=offset)["scores"]) for offset in (0, 20, 40)]
    assert list(map(len, pages)) == [20, 20, 10]
    assert sorted(pmid for page in pages for pmid in page) == sorted(UNSEEN[:50])


@pytest.mark.parametrize(
    "spelling",
    [
        123,
        123.0,
        "00000123",
        "1.23E+02",
        "PMID: 123",
        "pmid:123.",
        [123],
        '["123"]',
        "123, 123\n123",
        "https://pubmed.ncbi.nlm.nih.gov/123/?from_term=a,b",
        "https://doi.org/10.1000/A(1);B",
        "doi: 10.1000/a(1);b.",
    ],
)
def test_every_spelling_of_an_id_finds_the_article(chat, services, spelling):
    services.publish(Article("123", "123", "10.1000/a(1);b", "The one"))
    reply = chat("fetch_article", pmids=spelling)
    assert (ids(reply["articles"]), reply["missing"]) == (["123"], [])


def test_every_id_is_accounted_for(chat):
    reply = chat("fetch_article", pmids=[RELEVANT[0], "77", "banana", "10.1000/none", "rec-000000000000"])
    reasons = {one["id"]: one["reason"][:10] for one in reply["missing"]}
    assert reply["total"] == 1
    assert reasons == {
        "77": "Not in Pub",
        "banana": "Not an id.",
        "10.1000/none": "Not in Pub",
        "rec-000000000000": "No stored ",
    }


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("add_label", {"pmids": [RELEVANT[0], "12x"], "label": "relevant"}, "'12x'"),
        ("add_label", {"pmids": RELEVANT[0], "label": "good"}, "'good'"),
        ("add_label", {"pmids": "77", "label": "relevant"}, "77: Not in PubMed"),
        ("add_label", {"pmids": RELEVANT[0], "label": "relevant", "reviwer": "A"}, "Did you mean 'reviewer'"),
        ("add_label", {"pmids": RELEVANT[0], "label": "relevant", "project": "other"}, "no project 'other'"),
        ("add_label", {"pmids": RELEVANT[0]}, "label is required"),
        ("import_file", {"path": "absent.csv"}, "absent.csv"),
        ("fetch_article", {"pmids": list(range(1, 100_002))}, "100,000 ids"),
        ("next_batch", {"limit": 10_001}, "limit=10001"),
        ("check_job", {"job": "../store"}, "no job '../store'"),
        ("score_everything", {}, "score_pmids"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(chat, tool, arguments, named):
    assert named in chat.error(tool, **arguments)
    assert chat("project_status")["projects"] == []


def test_empty_strings_mean_not_given(chat):
    chat("add_label", pmids=RELEVANT[0], label="Relevant", project="", reason="", decided_by="", limit="")
    assert chat.labels() == {RELEVANT[0]: "relevant"}


def test_projects_keep_their_labels_apart(chat, settings):
    chat("add_label", pmids=RELEVANT[0], label="relevant")
    chat("set_project", project="../../Other", criteria="anything")
    assert "['default', '../../Other']" in chat.error("project_status")
    chat.teach(2, 2, project="../../other")
    chat("add_label", pmids=RELEVANT[0], label="irrelevant", project="../../other")
    chat("show_report", project="../../other")
    assert chat("fetch_article", pmids=RELEVANT[0], project="default")["articles"][0]["label"] == "relevant"
    assert list(settings.home.parent.iterdir()) == [settings.home]


def test_details_are_given_on_request(chat, services):
    services.publish(replace(PAPERS[RELEVANT[20]], authors=("Invented Group",), mesh=("Amyloid",), retracted=True))
    (brief,), (full,) = (chat("fetch_article", pmids=RELEVANT[20], details=flag)["articles"] for flag in (False, True))
    assert brief["retracted"] and "mesh" not in brief
    assert (full["authors"], full["mesh"], full["language"]) == (["Invented Group"], ["Amyloid"], "eng")
    assert full["references"] == list(PAPERS[RELEVANT[20]].references)
