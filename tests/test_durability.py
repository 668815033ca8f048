"""No acknowledged label is ever lost. `pytest --rounds 20` makes these long."""

import gzip
import json
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest

from pubmed_triage.core.store import migrating
from pubmed_triage.core.store.connection import STORE_FILE
from pubmed_triage.server.app import TriageServer
from tests.assistant import IRRELEVANT, PAPERS, RELEVANT, connected, environment, over_stdio, shell

FIXTURES = Path(__file__).parent / "fixtures"
PRELUDE = """
import sys
from pathlib import Path
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.running import run_tool

def call(tool, **arguments):
    return run_tool(Workspace(Settings.from_environment(), lambda *step: print(step[2], flush=True)), tool, arguments)
"""


def child(settings, code, *arguments):
    command = [sys.executable, "-u", "-c", PRELUDE + code, *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment(replace(settings, offline=True)), stdout=subprocess.PIPE, text=True
    )


def kill_after(process, marker, seconds):
    """Returns the lines that the process printed."""
    lines = []
    with process:
        for line in process.stdout:
            lines.append(line.strip())
            if line.startswith(marker):
                break
        time.sleep(seconds)
        process.kill()
        assert lines[-1].startswith(marker)
        return lines + process.stdout.read().split("\n")


def big_file(saved, name, rows=8000):
    lines = (f"{name} record number {row} with a long title,{'text ' * 200},{row % 2}" for row in range(rows))
    return saved(f"{name}.csv", "title,abstract,label\n" + "\n".join(lines))


def test_two_servers_and_a_shell_write_at_once(settings, chat, rounds):
    pmids = list(PAPERS)[: min(400, 64 * rounds)]
    chat("fetch_article", pmids=pmids)

    def serve(share, mode):
        with over_stdio(settings, mode=mode) as server:
            for count, pmid in enumerate(share):
                server.decide([pmid])
                if count % 10 == 9:
                    server("next_batch")

    def type_in(share):
        for pmid in share:
            label = "relevant" if pmid in RELEVANT else "irrelevant"
            assert shell(settings, "call", "add_label", f"pmids={pmid}", f"label={label}").returncode == 0

    with ThreadPoolExecutor(3) as threads:
        typed, served = pmids[::10], [pmid for pmid in pmids if pmid not in pmids[::10]]
        work = [
            threads.submit(serve, served[::2], "legacy"),
            threads.submit(serve, served[1::2], "auto"),
            threads.submit(type_in, typed),
        ]
        for future in work:
            future.result()
    assert chat.labels() == {pmid: "relevant" if pmid in RELEVANT else "irrelevant" for pmid in pmids}


def test_kill_during_labelling(settings, chat, rounds):
    rng = random.Random(0)
    chat("fetch_article", pmids=list(PAPERS))
    code = (
        "for pmid in sys.argv[2:]: call('add_label', pmids=pmid, label='maybe', note=sys.argv[1]); print('done', pmid)"
    )
    for attempt in range(4 * rounds):
        lines = kill_after(child(settings, code, attempt, *PAPERS), "done", rng.uniform(0, 0.4))
        stored = {
            row["id"]
            for row in chat("find_articles", label="maybe", limit=400)["articles"]
            if row["note"] == str(attempt)
        }
        assert {line.split()[1] for line in lines if line.startswith("done ")} <= stored


def test_kill_during_import_leaves_all_or_nothing(settings, chat, saved, rounds):
    rng = random.Random(0)
    for attempt in range(2 * rounds):
        kill_after(
            child(settings, "call('import_file', path=sys.argv[1])", big_file(saved, f"file{attempt}")),
            "Storing",
            rng.uniform(0, 1.5),
        )
        status = chat("project_status")
        assert status["counts"]["relevant"] == status["counts"]["irrelevant"] == 4000 * len(status["sources"])


def test_kill_during_export_leaves_the_old_file_or_the_whole_new_one(settings, chat, saved, rounds):
    rng = random.Random(0)
    chat(
        "import_file",
        path=str(big_file(saved, "pool")),
        label_column="label",
        relevant_values="1",
        irrelevant_values="none",
    )
    for _ in range(2 * rounds):
        path = saved("out.jsonl", "old\n")
        kill_after(
            child(settings, "call('export_articles', path=sys.argv[1], overwrite=True)", path),
            "Writing",
            rng.uniform(0, 0.4),
        )
        assert len(path.read_text().splitlines()) in (1, 8000)


@pytest.fixture
def next_format(tmp_path):
    folder = shutil.copytree(migrating.MIGRATIONS, tmp_path / "migrations")
    slow = "CREATE TABLE later AS SELECT md5(i::TEXT) FROM range(3000000) numbers(i);"
    (folder / "9999_later.sql").write_text(
        f"ALTER TABLE labels RENAME TO moved; {slow} ALTER TABLE moved RENAME TO labels;"
    )
    return folder


def test_kill_during_migration_and_the_backup_before_it(settings, chat, next_format, monkeypatch, rounds):
    rng = random.Random(0)
    chat.teach(3, 3)
    labels = chat.labels()
    monkeypatch.setattr(migrating, "MIGRATIONS", next_format)
    code = """
from pubmed_triage.core.store import migrating
migrating.MIGRATIONS = Path(sys.argv[1])
print("go")
call("project_status")
"""
    for _ in range(3 * rounds):
        kill_after(child(settings, code, next_format), "go", rng.uniform(0.3, 1.2))
    assert chat.labels() == labels
    (backup,) = settings.home.glob("backups/store-format-*.duckdb")
    with duckdb.connect(backup) as connection:
        assert connection.execute("SELECT count(*) FROM labels").fetchall() == [(6,)]


def test_a_store_from_a_newer_version_is_refused_untouched(settings, chat):
    chat.teach(1, 1)
    with duckdb.connect(path := settings.home / STORE_FILE) as connection:
        connection.execute("INSERT INTO migrations VALUES (999, now())")
    before = path.read_bytes()
    assert "newer pubmed-triage" in chat.error("add_label", pmids=RELEVANT[5], label="maybe")
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="uses a file size limit to stand for a full disk")
def test_a_full_disk_is_an_error_that_loses_nothing(settings, chat, saved):
    chat.teach()
    labels, out = chat.labels(), saved("out.csv", "old")
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
for tool, arguments in [
    ("add_label", {"pmids": sys.argv[1].split(), "label": "maybe"}),
    ("import_file", {"path": sys.argv[2]}),
    ("export_articles", {"path": sys.argv[3], "overwrite": True}),
]:
    try:
        call(tool, **arguments)
    except Exception as error:
        print("refused:", error)
"""
    printed, _ = child(settings, code, " ".join(IRRELEVANT[:50]), big_file(saved, "more", 50), out).communicate()
    assert [("space" in line) for line in printed.splitlines() if line.startswith("refused")] == [True] * 3
    assert (chat.labels(), out.read_text()) == (labels, "old")


def test_labels_come_back_from_the_automatic_backup(settings, chat, saved):
    chat("import_file", path=str(saved("a.csv", "title,abstract,label\nA record that is nowhere else,Its text,1")))
    chat.teach(3, 3, reviewer="A", note="kept")
    with (settings.home / "backups" / "labels.jsonl").open("a") as journal:
        journal.write('\n{"project": "cut off by a cra')
    chat("add_label", pmids=RELEVANT[0], label="irrelevant", reviewer="B")
    chat("undo_label", pmids=RELEVANT[1], reviewer="A")
    before = chat.labels()
    (settings.home / STORE_FILE).write_bytes(b"damaged" * 5000)
    assert "restore" in chat.error("project_status")
    (settings.home / STORE_FILE).unlink()
    assert [json.loads(shell(settings, "restore").stdout)["restored"] for _ in range(2)] == [9, 0]
    assert chat.labels() == before
    assert chat("fetch_article", pmids=RELEVANT[2])["articles"][0]["note"] == "kept"


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("format-*.duckdb.gz")), ids=lambda path: path.name)
def test_a_store_of_every_released_format_opens_whole(settings, stored):
    settings.home.mkdir()
    (settings.home / STORE_FILE).write_bytes(gzip.decompress(stored.read_bytes()))
    expected = json.loads(stored.with_name(stored.name.replace(".duckdb.gz", ".json")).read_text(encoding="utf-8"))
    with connected(TriageServer(replace(settings, offline=True))) as chat:
        for tool, arguments, fields in expected:
            reply = chat(tool, **arguments)
            assert {name: reply[name] for name in fields} == fields
        assert chat("next_batch")["model"]["kind"] == "logistic"


def test_todays_format_has_its_fixture():
    assert (FIXTURES / f"format-{len(list(migrating.MIGRATIONS.glob('*.sql')))}.duckdb.gz").exists()
