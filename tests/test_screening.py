from dataclasses import replace

import pytest

from tests.assistant import IRRELEVANT, KINDS, PAPERS, RELEVANT, ids

A, B, C = RELEVANT[:3]


@pytest.fixture
def pool(chat):
    chat("search_pubmed", query="invented")


def test_before_labels_the_criteria_rank(chat, pool):
    assert chat("next_batch")["ranked_by"].startswith("chance")
    chat("set_project", criteria="Binding to oligomers at a substoichiometric dose")
    batch = chat("next_batch")
    assert len(set(ids(batch["articles"])) & set(RELEVANT)) >= 5
    assert batch["articles"][0]["score"] is None and batch["articles"][0]["evidence"]
    assert chat("set_project", reasons="a; b")["criteria"].startswith("Binding")


def test_skipped_and_undone_articles_come_back_and_maybes_come_last(chat, pool):
    chat.teach()
    skipped, undone, maybe, *rest = ids(chat("next_batch")["articles"])
    chat.decide(rest)
    chat("add_label", pmids=maybe, label="maybe")
    chat("add_label", pmids=undone, label="irrelevant")
    chat("undo_label")
    queue = ids(chat("next_batch", limit=400)["articles"])
    assert {skipped, undone} <= set(queue) and queue[-1] == maybe
    assert len(queue) == len(set(queue)) == 400 - 72 - len(rest)


def test_rules_set_articles_aside_reversibly(chat, services):
    services.publish(
        replace(PAPERS[A], publication_types=("Review",)),
        replace(PAPERS[B], language="ger"),
        replace(PAPERS[C], language=""),
    )
    chat("search_pubmed", query="invented")
    cards = {card["id"]: card.get("flags") for card in chat("next_batch", limit=400)["articles"]}
    assert (cards[A], cards[B], cards[C]) == (["review"], ["non_english"], None)
    assert chat("set_project", set_aside="Review, non_english")["counts"]["set_aside"] == 2
    assert sorted(ids(chat("find_articles", label="set_aside")["articles"])) == [A, B]
    assert chat("project_status")["prisma"]["set_aside_by_rule"] == {"review": 1, "non_english": 1}
    assert chat("next_batch")["total"] == 398
    chat("set_project", set_aside=[])
    assert chat("next_batch")["total"] == 400


def test_reasons_come_from_the_list_and_are_suggested(chat, pool):
    reasons = ["no antibody", "diagnostic use", "clinical outcome"]
    chat("set_project", reasons=reasons)
    assert "'no antibody'" in chat.error("add_label", pmids=A, label="irrelevant", reason="dull")
    chat("add_label", pmids=RELEVANT, label="relevant")
    for reason in reasons:
        chat(
            "add_label",
            pmids=[one for one in IRRELEVANT if KINDS[one] == reason][:15],
            label="irrelevant",
            reason=reason.upper(),
        )
    cards = chat("next_batch", limit=100, offset=200)["articles"]
    assert sum(card["likely_reason"] == KINDS[card["id"]] for card in cards) > 80
    assert chat("project_status")["prisma"]["excluded_by_reason"] == dict.fromkeys(reasons, 15)


def test_proposals_train_nothing_until_confirmed(chat, pool):
    chat.teach()
    before = chat("score_pmids", pmids=list(PAPERS))
    proposed = ids(chat("next_batch")["articles"])
    reply = chat("add_label", pmids=[*proposed, A], label="irrelevant", decided_by="assistant", note="looks clinical")
    assert (reply["changed"], reply["counts"]["proposed"], reply["counts"]["irrelevant"]) == (10, 10, 60)
    assert chat("score_pmids", pmids=list(PAPERS))["model"] == before["model"]
    assert chat("check_stopping")["screened_in_order"] == 0
    assert ids(chat("find_articles", label="proposed")["articles"]) == proposed
    chat("add_label", pmids=proposed[:7], label="relevant")
    counts = chat("add_label", pmids=proposed[7:], label="irrelevant")["counts"]
    assert (counts["relevant"], counts["irrelevant"], counts["proposed"]) == (19, 63, 0)
    assert chat("fetch_article", pmids=proposed[-1])["articles"][0]["note"] == "looks clinical"


def test_undo_brings_back_the_earlier_label_and_a_retry_undoes_no_more(chat):
    assert "no labels to undo" in chat.error("undo_label")
    chat("add_label", pmids=A, label="relevant")
    chat("add_label", pmids=[A, B], label="irrelevant")
    chat("add_label", pmids=C, label="maybe", reviewer="Other")
    assert chat("undo_label")["changes"] == [
        {"id": A, "was": "irrelevant", "label": "relevant"},
        {"id": B, "was": "irrelevant", "label": None},
    ]
    assert chat("undo_label")["changed"] == 0
    assert ids(chat("undo_label", pmids=[A, C])["missing"]) == [C]
    assert chat.labels() == {C: "maybe"}


def test_a_repeated_call_doubles_nothing(chat):
    for changed in (1, 0):
        assert chat("add_label", pmids=A, label="relevant", note="good")["changed"] == changed
    chat("undo_label")
    assert chat.labels() == {}


def test_disagreement_is_a_conflict_until_settled(chat):
    first, second = RELEVANT[:10], IRRELEVANT[:10]
    chat("add_label", pmids=first, label="relevant", reviewer="A")
    chat("add_label", pmids=second, label="irrelevant", reviewer="A")
    chat("add_label", pmids=first[2:], label="relevant", reviewer="B")
    for _ in ("call", "retry"):
        reply = chat("add_label", pmids=first[:2] + second, label="irrelevant", reviewer="b")
        assert reply["counts"]["conflict"] == 2
    conflicts = chat("find_articles", label="conflict")["articles"]
    assert conflicts[0]["votes"] == [{"reviewer": "A", "label": "relevant"}, {"reviewer": "b", "label": "irrelevant"}]
    chat("add_label", pmids=first[0], label="relevant", reviewer="Third")
    chat("add_label", pmids=first[1], label="irrelevant", reviewer="B", settle=True)
    status = chat("project_status")
    assert (status["counts"]["relevant"], status["counts"]["irrelevant"], status["counts"]["conflict"]) == (9, 11, 0)
    assert status["agreement"] == [{"reviewers": ["A", "B"], "articles": 20, "agreed": 18, "kappa": 0.8}]


def test_find_by_text_score_and_doubt(chat, pool):
    chat.teach(25, 200)
    slip = chat("find_articles", label="irrelevant", offset=199)["articles"][0]["id"]
    chat("add_label", pmids=slip, label="relevant")
    assert ids(chat("find_articles", doubtful=True)["articles"])[0] == slip
    wanted = [
        pmid for pmid, one in PAPERS.items() if "lag phase" in one.abstract and "nanobody" in one.title + one.abstract
    ]
    assert sorted(ids(chat("find_articles", text='"LAG phase" nanobody', limit=400)["articles"])) == wanted
    assert chat("find_articles", text="%' OR 1=1 --")["total"] == 0
    likely = chat("find_articles", label="unlabelled", min_score=0.3)
    assert 0 < likely["total"] < 20 and all(row["score"] >= 0.3 for row in likely["articles"])


def test_status_counts_how_many_flags_were_confirmed(chat):
    chat.teach()
    reply = chat("score_pmids", pmids=RELEVANT[12:] + IRRELEVANT[60:], limit=400)
    flagged = [row["id"] for row in reply["scores"] if row["flagged"]]
    chat.decide(flagged[:30])
    confirmed = len(set(flagged[:30]) & set(RELEVANT))
    record = {
        "version": reply["model"]["version"],
        "flagged": len(flagged),
        "decided": len(flagged[:30]),
        "confirmed": confirmed,
    }
    assert chat("project_status")["flags_confirmed"] == [record]
