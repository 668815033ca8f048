"""Tools called from a shell."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from pubmed_triage.core import jobs
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import Progress, Workspace
from pubmed_triage.tools.running import run_tool


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On stderr, and only once the work has taken a while."""
    with tqdm(delay=2, leave=False, mininterval=0.5, miniters=0) as bar:

        def show(done: int, total: int, doing: str) -> None:
            bar.total = total
            bar.set_description(doing, refresh=False)
            bar.update(done - bar.n)

        yield show


def parse_pairs(pairs: Sequence[str]) -> dict[str, str]:
    arguments: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or key in arguments:
            raise TriageError(
                f"{pair!r}: give each argument once, as key=value, and put quotes around a value with spaces."
            )
        arguments[key] = value
    return arguments


def call(settings: Settings, name: str, arguments: dict[str, str]) -> dict[str, Any]:
    with progress_bar() as progress:
        data = run_tool(Workspace(settings, progress), name, arguments).data
        if name == "check_job" or "job" not in data:
            return data
        try:
            while (job := jobs.wait(settings.home, data["job"], seconds=0.5)).state == "running":
                progress(job.done, job.total, job.doing)
        except KeyboardInterrupt:
            jobs.cancel(settings.home, data["job"])
            raise
    if job.result is None:
        raise TriageError(job.error or f"Job {job.id} was cancelled.")
    return job.result
