"""Start-up, scoring, a screening round and growth with size, over stdio: python -m benchmarks.speed [SIZE ...]"""

import contextlib
import csv
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks.datasets import load, screening_sets
from benchmarks.tables import print_table
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.store import citations
from pubmed_triage.core.store.connection import release
from pubmed_triage.core.store.database import transaction
from tests.assistant import ids, over_stdio

LABELS = 1000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def pool_of(size: int) -> list[list[object]]:
    """Real abstracts. Past their number, each joins the halves of two, so that no text recurs."""
    real = [(one, name) for name in screening_sets() for one in load(name).articles if len(one.abstract) > 300]
    rng, rows = random.Random(0), []
    rng.shuffle(real)
    for number in range(size):
        (article, name), (other, _) = real[number % len(real)], rng.choice(real)
        text = (
            article.abstract
            if number < len(real)
            else article.abstract[: len(article.abstract) // 2] + other.abstract[len(other.abstract) // 2 :]
        )
        label = int(name == "wallace_copd") if number < LABELS else ""
        rows.append([number + 1, article.title, text, "; ".join(article.mesh), label])
    return rows


class PeakMemory:
    """Of this process's children, which is the server."""

    def __init__(self) -> None:
        self.bytes, self.is_watching = 0, True
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while self.is_watching:
            with contextlib.suppress(psutil.Error):
                self.bytes = max([self.bytes, *(child.memory_info().rss for child in psutil.Process().children())])
            time.sleep(0.05)


def measure(size: int, folder: Path) -> dict[str, float]:
    rows, settings, times = pool_of(size), Settings(folder / "home", offline=True), {}
    with (folder / "pool.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([["pmid", "title", "abstract", "mesh", "label"], *rows])
    memory = PeakMemory()
    with over_stdio(settings) as chat:
        times["import_file"] = seconds(lambda: chat("import_file", path=str(folder / "pool.csv")))
        rng = np.random.default_rng(0)
        with transaction(settings.home) as db:
            citations.save(
                db, "references", "icite", {str(row[0]): list(map(str, rng.integers(1, size, 10))) for row in rows}
            )
        release()
        times["First next_batch"] = seconds(lambda: chat("next_batch"))
    times["Peak memory of import and indexing, GB"], memory.bytes = memory.bytes / 1e9, 0
    with over_stdio(settings) as chat:
        times["First next_batch after a restart"] = seconds(lambda: chat("next_batch"))
        batch = ids(chat("next_batch", limit=10)["articles"])

        def one_round() -> None:
            chat("add_label", pmids=batch[:2], label="relevant")
            chat("add_label", pmids=batch[2:], label="irrelevant")
            batch[:] = ids(chat("next_batch", limit=10)["articles"])

        rounds = [seconds(one_round) for _ in range(15)]
        times["Peak memory of screening, GB"] = memory.bytes / 1e9
        times["score_pmids, 1,000 stored"] = seconds(
            lambda: chat("score_pmids", pmids=list(range(size - 999, size + 1)))
        )
        times["project_status"] = seconds(lambda: chat("project_status"))
        times["citation_neighbors"] = seconds(lambda: chat("citation_neighbors"))
        times["export_articles"] = seconds(lambda: chat("export_articles", path=str(folder / "out.csv")))
    memory.is_watching = False

    def peer() -> None:
        features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(
            f"{row[1]} {row[2]}" for row in rows
        )
        LinearSVC(C=0.11).fit(features[:LABELS], [row[4] for row in rows[:LABELS]])

    times |= {"A round, mean of 15": float(np.mean(rounds)), "Peer: vectorise and fit LinearSVC": seconds(peer)}
    return times | {"Round ÷ peer": times["A round, mean of 15"] / times["Peer: vectorise and fit LinearSVC"]}


def start_up(folder: Path) -> None:
    def list_tools() -> float:
        start = time.perf_counter()
        with over_stdio(Settings(folder, offline=True)) as chat:
            chat.ask(chat.client.list_tools)
            return time.perf_counter() - start

    bare = [sys.executable, "-c", "import os, mcp.server.mcpserver; os._exit(0)"]
    ours, peer = np.median(
        [(list_tools(), seconds(lambda: subprocess.run(bare, check=True))) for _ in range(7)], axis=0
    )
    print(
        f"Tools listed after {ours:.2f} s; importing mcp.server.mcpserver takes {peer:.2f} s; ratio {ours / peer:.2f}\n"
    )


def main() -> None:
    sizes = list(map(int, sys.argv[1:])) or [6000, 10_000, 100_000]
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder))
        results = [measure(size, Path(tempfile.mkdtemp(dir=folder))) for size in sizes]
    print_table(
        ["Seconds", *(f"{size:,} articles" for size in sizes)],
        [[name, *(one[name] for one in results)] for name in results[0]],
    )


if __name__ == "__main__":
    main()
