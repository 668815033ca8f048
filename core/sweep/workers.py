"""Runs the per-file function on this machine's cores or on a Dask cluster."""

import itertools
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pubmed_triage.core.errors import TriageError

T = TypeVar("T")


def _leave_with_parent() -> None:
    """A pool's workers would otherwise wait for ever once the sweep is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    if not scheduler:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _leave_with_parent) as local:
            yield local, workers
        return
    try:
        from distributed import Client
    except ImportError:
        raise TriageError("--scheduler needs Dask: install the `cluster` extra.") from None
    with Client(scheduler, set_as_default=False) as client:
        yield client.get_executor(pure=False), max(workers, sum(client.nthreads().values()))


def each_finished(
    work: Callable[[Path], T], paths: Sequence[Path], workers: int | None, scheduler: str | None
) -> Iterator[tuple[Path, Future[T]]]:
    """Only a few files are under way at once, so memory does not grow with their number."""
    waiting = iter(paths)
    with _executor(workers or os.cpu_count() or 1, scheduler) as (executor, slots):
        running: dict[Future[T], Path] = {}
        while running := running | {
            executor.submit(work, path): path for path in itertools.islice(waiting, 2 * slots - len(running))
        }:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future
