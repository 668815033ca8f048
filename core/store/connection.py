"""Taking turns with the store's file, which DuckDB lets only one process have.

Opening it costs more than most queries, so one call's transactions share a connection. It is given up when the
call ends, when it lies idle, and when another process is waiting.
"""

import atexit
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.store import migrating

STORE_FILE = "store.duckdb"
_WAIT_SECONDS, _IDLE_SECONDS = 300, 0.25


@dataclass
class _Lease:
    home: Path
    connection: duckdb.DuckDBPyConnection
    closing: ExitStack
    idle_timer: threading.Timer | None = None

    def cancel_timer(self) -> None:
        if self.idle_timer:
            self.idle_timer.cancel()


_turn = threading.RLock()
_lease: _Lease | None = None


def _queue(home: Path) -> FileLock:
    """Held by the process that is next in line, so that the one inside can see it and cannot jump ahead."""
    return FileLock(home / "queue.lock")


def _is_wanted(home: Path) -> bool:
    try:
        with _queue(home).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _open(home: Path) -> _Lease:
    home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as closing:
        try:
            with _queue(home).acquire(_WAIT_SECONDS, poll_interval=0.005):
                lock = FileLock(home / "store.lock", thread_local=False)
                closing.enter_context(lock.acquire(_WAIT_SECONDS, poll_interval=0.005))
        except Timeout:
            raise TriageError("Another pubmed-triage has held the store for minutes. Try again, or end it.") from None
        if not (path := home / STORE_FILE).exists():
            migrating.create(path)
        connection = closing.enter_context(duckdb.connect(path, config={"autoinstall_known_extensions": False}))
        migrating.migrate(connection, home)
        return _Lease(home, connection, closing.pop_all())


@atexit.register
def release() -> None:
    """Does not wait for another thread's transaction, whose own call will release the file."""
    global _lease
    if _turn.acquire(blocking=False):
        try:
            lease, _lease = _lease, None
            if lease:
                lease.cancel_timer()
                lease.closing.close()
        finally:
            _turn.release()


@contextmanager
def connection_to(home: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    global _lease
    with _turn:
        if _lease and (_lease.home != home or _is_wanted(home)):
            release()
        lease = _lease = _lease or _open(home)
        lease.cancel_timer()
        try:
            yield lease.connection
        except BaseException:
            release()  # Closing rolls back.
            raise
        lease.idle_timer = threading.Timer(_IDLE_SECONDS, _release_when_free)
        lease.idle_timer.daemon = True
        lease.idle_timer.start()


def _release_when_free() -> None:
    with _turn:
        release()
