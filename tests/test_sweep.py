import gzip
import json
import os
import random
import shutil
import threading
import time
from dataclasses import replace

import psutil
import pytest
from distributed import Client, LocalCluster

from pubmed_triage.core.articles import Article
from pubmed_triage.core.sweep import sweeping
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.running import run_tool
from tests.assistant import PAPERS, RELEVANT, ids, shell
from tests.fake_services import article_set

HIDDEN = RELEVANT[20:]
OFF_TOPIC = [
    "soil",
    "river",
    "glacier",
    "hip",
    "fracture",
    "nursing",
    "wheat",
    "kinetics",
    "dose",
    "growth",
    "of",
    "the",
]


def write(path, articles, deleted=()):
    path.write_bytes(gzip.compress(article_set(articles, deleted).encode()))


@pytest.fixture
def release(chat, tmp_path):
    """Four baseline files hide 12 relevant papers. An update deletes one, rewrites one, and brings a new one."""
    chat.teach(20, 80)
    rng, folder = random.Random(0), tmp_path / "nlm"
    folder.mkdir()

    def unrelated(pmid):
        return Article(str(pmid), str(pmid), title="Unrelated", abstract=" ".join(rng.choices(OFF_TOPIC, k=60)))

    for number in range(4):
        hidden = [PAPERS[pmid] for pmid in [*HIDDEN[number::4], RELEVANT[0]]]
        write(folder / f"pubmed26n000{number}.xml.gz", hidden + [unrelated(1 + 400 * number + at) for at in range(400)])
    write(
        folder / "pubmed26n0009.xml.gz",
        [unrelated(HIDDEN[1]), replace(PAPERS[RELEVANT[1]], id="7", pmid="7")],
        [HIDDEN[0]],
    )
    return folder


def test_a_sweep_queues_the_best_unseen_and_honours_updates(chat, settings, release):
    done = shell(settings, "sweep", *sorted(release.iterdir(), reverse=True), "--top", 11)
    summary = json.loads(done.stdout)
    assert sorted(ids(chat("next_batch", limit=50)["articles"])) == sorted(["7", *HIDDEN[2:]])
    assert (summary["records"], summary["added"]) == (1600 + 12, 11)
    assert summary["check"]["held_out_relevant"] == 20 and summary["check"]["found"] >= 18
    assert chat("project_status")["prisma"]["found_by"]["sweep"] == 11


def test_a_rerun_does_only_what_is_left(chat, settings, release, monkeypatch):
    monkeypatch.setattr(sweeping, "_TEXTS_PER_FILE", 1)
    monkeypatch.setattr("pubmed_triage.core.sweep.background._FILES", 1)
    damaged = release / "pubmed26n0002.xml.gz"
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:-50])
    with pytest.raises(sweeping.TriageError, match="pubmed26n0002"):
        sweeping.sweep(Workspace(settings), None, [release], 11, 1, None)
    assert chat("project_status")["counts"]["unlabelled"] == 0
    damaged.write_bytes(whole)
    summaries = [sweeping.sweep(Workspace(settings), None, [release], 11, 1, None) for _ in range(2)]
    assert [(one.files_resumed, one.added) for one in summaries] == [(4, 11), (5, 0)]


def test_a_trained_model_rescores_the_shortlist(chat, settings, release, tiny_bert):
    arguments = {"model": "bert", "checkpoint": tiny_bert, "learning_rate": 3e-3, "epochs": 10}
    run_tool(Workspace(settings, is_heavy_job=True), "retrain", arguments)
    summary = sweeping.sweep(Workspace(settings), None, [release], 2, 1, None)
    assert (summary.rescored_by, summary.added) == ("bert", 2)


def test_a_cluster_that_loses_a_worker_gives_the_same_result(chat, settings, release, tmp_path):
    copy = replace(settings, home=shutil.copytree(settings.home, tmp_path / "copy"))
    local = sweeping.sweep(Workspace(copy), None, [release], 30, 1, None)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 120
            while not killed and time.monotonic() < deadline:
                for address in [address for address, tasks in client.processing().items() if tasks][:1]:
                    psutil.Process(pids[address]).kill()
                    killed.append(address)
                time.sleep(0.02)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        distributed = sweeping.sweep(Workspace(settings), None, [release], 30, None, cluster.scheduler_address)
        killer.join()
    assert killed and distributed == local
