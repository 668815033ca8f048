import numpy as np
import pytest
from buscarpy import calculate_h0

from pubmed_triage.core.stopping import Screened, may_stop, more_to_read, p_value
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, ids


@pytest.mark.parametrize("seed", range(40))
def test_p_values_agree_with_buscarpy(seed):
    rng = np.random.default_rng(seed)
    size, recall = int(rng.integers(20, 600)), rng.choice([0.8, 0.9, 0.95])
    sequence = [True, *(rng.random(size) < np.exp(-np.arange(size) / rng.integers(5, 80)))]
    unread = int(rng.integers(30, 900))
    expected = calculate_h0(np.array(sequence, int), len(sequence) + unread, recall)
    assert p_value(Screened(sequence, unread), recall) == pytest.approx(expected, rel=1e-6, abs=1e-12)


def test_the_estimate_of_more_to_read_is_the_least_that_suffices():
    sequence = [True] * 30 + [False] * 50
    more = more_to_read(Screened(sequence, 500), 0.95, 0.95)
    verdicts = [may_stop(Screened(sequence + [False] * n, 500 - n), 0.95, 0.95) for n in (more - 1, more)]
    assert verdicts == [False, True]


def test_the_promise_holds_even_when_the_ranking_is_no_better_than_chance():
    rng, kept = np.random.default_rng(0), []
    for _ in range(150):
        truth = rng.permutation(np.arange(400) < 60)
        read = next(n for n in range(300, 401, 5) if may_stop(Screened(truth[:n].tolist(), 400 - n), 0.95, 0.95))
        kept.append(truth[:read].sum() >= 57)
    assert np.mean(kept) >= 0.93


def test_imported_and_volunteered_labels_are_no_sequence(chat, saved):
    rows = (
        [f"{pmid},1" for pmid in RELEVANT]
        + [f"{pmid},0" for pmid in IRRELEVANT[:300]]
        + [f"{pmid}," for pmid in IRRELEVANT[300:]]
    )
    chat("import_file", path=str(saved("sorted.csv", "pmid,label\n" + "\n".join(rows))))
    chat("add_label", pmids=IRRELEVANT[300:360], label="irrelevant")
    reply = chat("check_stopping")
    assert (reply["stop"], reply["p_value"]) == (False, None) and "next_batch" in reply["message"]


@pytest.fixture
def offered(chat, saved):
    """All but five articles are in the pool, and 350 have been offered in one batch."""
    chat("import_file", path=str(saved("pool.txt", "\n".join(pmid for pmid in PAPERS if pmid not in IRRELEVANT[-5:]))))
    chat.teach(5, 5)
    return ids(chat("next_batch", limit=350)["articles"])


def test_the_sequence_is_the_order_offered_not_the_order_labelled(chat, offered):
    chat("add_label", pmids=[pmid for pmid in offered if pmid not in RELEVANT], label="irrelevant")
    assert not chat("check_stopping")["stop"]
    chat("add_label", pmids=[pmid for pmid in offered if pmid in RELEVANT], label="relevant")
    reply, sequence = chat("check_stopping"), [1] * 5 + [pmid in RELEVANT for pmid in offered]
    assert reply["stop"] and reply["p_value"] == pytest.approx(calculate_h0(np.array(sequence), 390))
    assert not chat("check_stopping", confidence=0.999)["stop"]
    assert not chat("check_stopping", recall=0.99)["stop"]


def test_undecided_articles_count_as_missed_and_are_offered_first(chat, offered):
    chat("add_label", pmids=offered[:3], label="maybe")
    chat.decide(offered[3:])
    assert not chat("check_stopping")["stop"]
    assert set(ids(chat("next_batch", limit=3)["articles"])) == set(offered[:3])
    chat.decide(offered[:3])
    assert chat("check_stopping")["stop"]


def test_articles_added_later_were_never_sampled(chat, offered):
    chat.decide(offered)
    chat("score_pmids", pmids=IRRELEVANT[-5:], add_to_pool=True)
    reply = chat("check_stopping")
    assert (reply["stop"], reply["more_to_read"]) == (False, 5)
    late = ids(chat("next_batch", limit=5)["articles"])
    assert sorted(late) == IRRELEVANT[-5:]
    chat.decide(late)
    assert chat("check_stopping")["stop"]


def test_reading_from_the_bottom_does_not_pass(chat):
    chat("search_pubmed", query="invented")
    chat("add_label", pmids=RELEVANT[:25], label="relevant")
    chat("add_label", pmids=IRRELEVANT[:25], label="irrelevant")
    chat.decide(ids(chat("next_batch", offset=30, limit=320)["articles"]))
    assert not chat("check_stopping")["stop"]


def test_misses_in_a_withdrawn_source_leave_the_sequence(chat, saved):
    for name, pmids in (("wrong.txt", IRRELEVANT[:100]), ("right.txt", RELEVANT)):
        chat("import_file", path=str(saved(name, "\n".join(pmids))))
    offered = ids(chat("next_batch", limit=60)["articles"])
    chat.decide(offered)
    chat("set_project", withdraw_source="wrong.txt")
    assert chat("check_stopping")["screened_in_order"] == len(set(offered) & set(RELEVANT))
