"""Jobs: calls that outlast their reply. Each is a small file in the home, so any process can check on it."""

import json
import os
import re
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock, Timeout

from pubmed_triage.core.disk import replacing, when_free
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import Progress

State = Literal["running", "done", "failed", "cancelled"]
_KEPT_JOBS = 50


class Cancelled(BaseException):
    """Not an Exception, so that no handler on the way mistakes it for a failure."""


@dataclass
class Job:
    tool: str
    arguments: dict[str, Any]
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: State = "running"
    doing: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    result: dict[str, Any] | None = None
    error: str | None = None
    has_own_process: bool = False
    process: tuple[int, float] = (0, 0.0)
    """Its id and start time, since ids are reused."""


def _path(home: Path, job_id: str, ending: str = "json") -> Path:
    return home / "jobs" / f"{job_id}.{ending}"


def _identity(pid: int) -> tuple[int, float]:
    return pid, psutil.Process(pid).create_time()


def _process(job: Job) -> Any:
    with suppress(psutil.Error):
        process = psutil.Process(job.process[0])
        if abs(process.create_time() - job.process[1]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def save(home: Path, job: Job) -> None:
    with replacing(_path(home, job.id)) as scratch:
        scratch.write_text(json.dumps(asdict(job)), encoding="utf-8")


def _read(path: Path) -> Job:
    return Job(**json.loads(when_free(path.read_bytes)()))


def load(home: Path, job_id: str) -> Job:
    if not re.fullmatch(r"[0-9a-f]{12}", job_id) or not _path(home, job_id).exists():
        raise TriageError(f"There is no job {job_id!r}. project_status lists the recent ones.")
    job = _read(_path(home, job_id))
    if job.state == "running" and not _process(job):
        job = _read(_path(home, job_id))  # It may have finished between the two looks.
        if job.state == "running" and _path(home, job_id, "cancel").exists():
            job.state = "cancelled"
        elif job.state == "running":
            job.state = "failed"
            job.error = (
                "Its process ended before it finished. Labels and the model are as they were; call the tool again."
            )
    return job


def recent(home: Path) -> list[Job]:
    """Newest first."""
    found = []
    for path in (home / "jobs").glob("*.json"):
        with suppress(FileNotFoundError, TriageError):  # Pruned meanwhile.
            found.append((path.stat().st_mtime, load(home, path.stem)))
    return [job for _, job in sorted(found, key=lambda pair: -pair[0])]


def _prune(home: Path) -> None:
    for old in [job for job in recent(home) if job.state != "running"][_KEPT_JOBS:]:
        for ending in ("json", "log", "cancel"):
            _path(home, old.id, ending).unlink(missing_ok=True)


def adopt(home: Path, job: Job) -> None:
    """Makes a job of a call that this process is already running."""
    job.process = _identity(os.getpid())
    save(home, job)
    _prune(home)


def spawn(settings: Settings, tool: str, arguments: dict[str, Any], module: str) -> Job:
    """Runs `python -m module JOB` detached, so that it outlives this server. A repeated call joins the first."""
    home = settings.home
    (home / "jobs").mkdir(parents=True, exist_ok=True)
    with FileLock(home / "jobs" / "spawn.lock"):
        for other in recent(home):
            is_same = other.has_own_process and (other.tool, other.arguments) == (tool, arguments)
            if is_same and other.state == "running":
                return other
        _prune(home)
        job = Job(tool, arguments, has_own_process=True)
        with _path(home, job.id, "log").open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, job.id],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | settings.as_environment(),
                **_detached(),
            )
        job.process = _identity(child.pid)
        save(home, job)
    threading.Thread(target=child.wait, daemon=True).start()
    return job


def _detached() -> dict[str, Any]:
    if sys.platform == "win32":
        return {"creationflags": subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def claim(home: Path, job_id: str) -> Job:
    """For a spawned process: its own job, once the parent has written it."""
    with FileLock(home / "jobs" / "spawn.lock"):
        return load(home, job_id)


@contextmanager
def heavy_turn(home: Path, progress: Progress) -> Iterator[None]:
    """One heavy job at a time: two would each take twice as long, or run out of memory."""
    lock = FileLock(home / "heavy.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            progress(0, 0, "Waiting for another job to finish")
    try:
        yield
    finally:
        lock.release()


def cancel(home: Path, job_id: str) -> Job:
    job = load(home, job_id)
    if job.state == "running":
        _path(home, job_id, "cancel").touch()
        # A job inside a server ends itself at its next step.
        if job.has_own_process and (process := _process(job)):
            with suppress(psutil.Error):
                for member in [*process.children(recursive=True), process]:
                    member.terminate()
    return wait(home, job_id, seconds=5)


def wait(home: Path, job_id: str, seconds: float) -> Job:
    deadline = time.monotonic() + seconds
    while (job := load(home, job_id)).state == "running" and time.monotonic() < deadline:
        time.sleep(0.1)
    return job


class Tracker:
    """A job's progress callback."""

    def __init__(self, home: Path, job: Job) -> None:
        self.home, self.job = home, job
        self._saved_at = self._began_at = 0.0
        self._began_with = 0

    def __call__(self, done: int, total: int, doing: str) -> None:
        job, now = self.job, time.monotonic()
        if total != job.total or done < job.done:
            self._began_at, self._began_with = now, done
        steps = done - self._began_with
        job.seconds_left = round((now - self._began_at) / steps * (total - done)) if steps > 0 else None
        is_due = doing != job.doing or now - self._saved_at > 1
        job.done, job.total, job.doing = done, total, doing
        if job.process[0] and is_due:
            if _path(self.home, job.id, "cancel").exists():
                raise Cancelled
            self._saved_at = now
            save(self.home, job)
