"""Slow models through the tools."""

import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import psutil
import pytest
from huggingface_hub import snapshot_download

from pubmed_triage.core import jobs
from pubmed_triage.core.models.recipes import MINILM
from pubmed_triage.core.training import choosing, comparing
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools import running
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, ids, over_stdio

UNSEEN = RELEVANT[20:] + IRRELEVANT[80:168]


@pytest.fixture
def in_process(settings):
    """Runs a heavy tool here, to spare the seconds that a new process spends importing torch."""
    return lambda tool, **arguments: running.run_tool(Workspace(settings, is_heavy_job=True), tool, arguments).data


@pytest.fixture
def tiny(tiny_bert):
    return {"checkpoint": tiny_bert, "learning_rate": 3e-3, "epochs": 10}


def found_in_top(chat, count=15):
    return len(set(ids(chat("score_pmids", pmids=UNSEEN, limit=count)["scores"])) & set(RELEVANT))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def minilm():
    try:
        return snapshot_download(MINILM, allow_patterns=["*.json", "vocab.txt", "model.safetensors"])
    except OSError:
        pytest.skip(f"{MINILM} cannot be downloaded")


def test_a_real_checkpoint_learns_in_a_job_that_outlives_its_server(minilm, chat, settings):
    chat.teach(20, 80)
    with over_stdio(settings) as first:
        job = first.start("retrain", model="bert", checkpoint=minilm, learning_rate=1e-4, epochs=4, max_length=72)[
            "job"
        ]
        assert first("project_status")["jobs"] == [{"id": job, "tool": "retrain", "state": "running"}]
    result = chat.follow(job)["result"]
    assert result["model"] | {"version": 0} == {"kind": "bert", "version": 0, "checkpoint": minilm, "labels_unseen": 0}
    assert result["comparison"]["average_precision"] > 0.6
    losses = chat("project_status", runs=True)["runs"][0]["first_fold_losses"]
    assert losses[-1] < 0.8 * losses[0]
    assert found_in_top(chat) >= 8


def test_a_killed_or_cancelled_job_leaves_the_model_and_frees_the_queue(chat, settings, tiny):
    chat.teach(20, 80)
    before = chat("retrain")["model"]
    # A model that never changes never gets worse, so it is not stopped early.
    endless = tiny | {"model": "bert", "epochs": 1000, "folds": 5, "learning_rate": 0}
    first = chat.start("retrain", **endless)["job"]
    assert chat.start("retrain", **endless)["job"] == first
    wait_until(lambda: chat("check_job", job=first)["progress"]["seconds_left"])
    second = chat.start("retrain", **endless | {"seed": 1})["job"]
    wait_until(lambda: chat("check_job", job=second)["progress"]["doing"].startswith("Waiting"))
    assert chat("check_job", job=second, cancel=True)["state"] == "cancelled"
    psutil.Process(jobs.load(settings.home, first).process[0]).kill()
    assert chat.follow(first)["state"] == "failed"
    assert chat("score_pmids", pmids=UNSEEN)["model"] == before
    assert chat("retrain", model="logistic")["model"]["kind"] == "logistic"
    assert found_in_top(chat) >= 8


def test_a_bad_checkpoint_or_setting_is_a_clear_error(chat, tmp_path):
    assert "at least 5" in (chat.teach(3, 20) or chat.error("retrain", model="bert"))
    chat.teach()
    assert 'model="bert"' in chat.error("retrain", epochs=3)
    assert "max_length" in chat.error("retrain", model="forest", max_length=64)
    assert "no run 99" in chat.error("retrain", run=99)
    status = chat.follow(chat.start("retrain", model="bert", checkpoint=str(tmp_path))["job"])
    assert status["state"] == "failed" and "could not be loaded" in status["error"]
    assert chat("retrain")["model"]["kind"] == "tfidf"


def test_a_chosen_model_stays_learns_from_new_labels_and_can_be_restored(chat, in_process, settings, tiny):
    chat.teach(20, 80)
    run = in_process("retrain", model="bert", **tiny)["run"]
    before = chat("score_pmids", pmids=UNSEEN, limit=100)["scores"]
    chat("retrain", model="tfidf")
    assert chat("score_pmids", pmids=UNSEEN, limit=100)["scores"] != before
    assert chat.start("retrain", run=run)["model"]["kind"] == "bert"
    assert chat("score_pmids", pmids=UNSEEN, limit=100)["scores"] == before
    chat.decide(UNSEEN[:40])
    model = chat("retrain")["model"]
    assert (model["kind"], model["labels_unseen"]) == ("bert", 40)
    after = ids(chat("score_pmids", pmids=UNSEEN[40:], limit=100)["scores"])
    assert after != [pmid for pmid in ids(before) if pmid in after]
    for seed in (1, 2, 3):
        in_process("retrain", model="blend", seed=seed, **tiny)
    assert len(list(settings.home.glob("models/*/*"))) == 2
    assert "trained again" in in_process("retrain", run=run)["notes"][0]


def test_a_challenger_takes_over_only_if_it_clearly_wins(chat, in_process, tiny, monkeypatch):
    chat.teach(20, 80)
    lost = in_process("retrain", model="bert", only_if_better=True, **tiny | {"fields": "title"})
    assert (lost["installed"], lost["model"]["kind"]) == (False, "tfidf")
    assert lost["comparison"]["gain"] <= lost["comparison"]["standard_error"]
    monkeypatch.setattr("pubmed_triage.core.training.retraining.paired_gain", lambda folds: (0.1, 0.05))
    assert in_process("retrain", model="bert", only_if_better=True, **tiny)["model"]["kind"] == "bert"
    chat("retrain", model="tfidf")
    assert not in_process("retrain", model="bert", only_if_better=True, **tiny)["installed"]


def test_plain_retrain_offers_bert_on_a_cpu_and_starts_it_on_a_gpu(chat, monkeypatch):
    chat.teach(30, 60)
    monkeypatch.setattr(choosing, "has_gpu", lambda: False)
    assert "minutes" in chat("retrain")["offer"]
    started = []
    monkeypatch.setattr(choosing, "has_gpu", lambda: True)
    monkeypatch.setattr(running, "start_job", lambda *call: started.append(call[1:]) or SimpleNamespace(id="abc"))
    reply = chat.start("retrain")
    assert (reply["challenger"], reply["model"]["kind"], "job" in reply) == ("abc", "tfidf", False)
    assert started == [("retrain", {"model": "bert", "only_if_better": True, "project": "default"})]


def test_the_gcn_scores_articles_added_later(chat, in_process, tiny_bert):
    chat.teach(20, 80)
    assert in_process("retrain", model="gcn", checkpoint=tiny_bert)["comparison"]["folds"] == 5
    reply = chat("score_pmids", pmids=list(PAPERS), limit=400)
    assert reply["model"]["kind"] == "gcn" and len({row["score"] for row in reply["scores"]}) > 300


def test_a_contest_is_recorded_and_its_winner_can_be_adopted(chat, in_process, tiny_bert, monkeypatch):
    chat.teach(25, 100)
    monkeypatch.setitem(sys.modules, "wandb", wandb := MagicMock())
    monkeypatch.setattr(comparing, "find_spec", lambda name: True)
    grid = {"checkpoints": tiny_bert, "learning_rates": "0.003, 0.001", "epochs": 10, "wandb_project": "trial"}
    reply = in_process("compare_models", models="tfidf, logistic, bert, gcn", limit=100, **grid)
    table = reply["table"]
    assert reply["total"] == wandb.init.call_count == 1 + 12 + 2 + 1 + 1
    assert sorted(row["kind"] for row in table if row["test"]) == ["bert", "blend", "gcn", "logistic", "tfidf"]
    assert table[0]["validation"].keys() == {
        "accuracy",
        "precision",
        "recall",
        "f1",
        "average_precision",
        "read_per_find",
    }
    assert chat("project_status", runs=True)["runs_total"] == 17
    for row in table[:5]:
        assert in_process("retrain", run=row["run"])["model"]["kind"] == row["kind"]


def test_a_contest_runs_as_a_job(chat):
    assert "at least 10" in chat.error("compare_models")
    chat.teach()
    job = chat.start("compare_models", models=["tfidf"])["job"]
    assert chat.follow(job)["result"]["table"][0]["validation"]["f1"]["mean"] > 0.7
