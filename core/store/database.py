"""Opening the store.

DuckDB lets one process have the file, so every use is one short transaction behind a file lock.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from pubmed_triage.core.disk import replacing
from pubmed_triage.core.errors import TriageError

MIGRATIONS = Path(__file__).parent / "migrations"
STORE_FILE = "store.duckdb"
_LOCK_WAIT_SECONDS = 300
_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "1GB"}


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Db:
    def __init__(self, connection: duckdb.DuckDBPyConnection, home: Path) -> None:
        self._connection, self.home = connection, home

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        return next(iter(self.column(sql, *parameters)), None)

    def insert(self, table: str, rows: Sequence[Mapping[str, object]], on_conflict: str = "") -> None:
        """One list per column: some thirty times faster than a statement per row."""
        for start in range(0, len(rows), 10_000):
            chunk = rows[start : start + 10_000]
            lists = ", ".join("unnest(?)" for _ in chunk[0])
            columns = ([row[name] for row in chunk] for name in chunk[0])
            self.rows(f"INSERT INTO {table} ({', '.join(chunk[0])}) SELECT {lists} {on_conflict}", *columns)

    def counter(self, name: str) -> int:
        return int(self.value("SELECT value FROM counters WHERE name = ?", name) or 0)

    def advance(self, name: str, by: int = 1) -> int:
        """Returns the counter's new value."""
        value = self.counter(name) + by
        self.rows(
            "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            name,
            value,
        )
        return value


def among(column: str, values: Sequence[object]) -> str:
    """A test of `column` against a list parameter: through the index for a few values, by a join for many."""
    return f"{column} IN ?" if 0 < len(values) <= 50 else f"{column} IN (SELECT unnest(?::TEXT[]))"


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(path, config=_CONFIG)


def _migrate(connection: duckdb.DuckDBPyConnection, home: Path) -> None:
    db, scripts = Db(connection, home), sorted(MIGRATIONS.glob("*.sql"))
    version = db.value("SELECT coalesce(max(version), 0) FROM migrations")
    if version > len(scripts):
        raise TriageError(
            f"The store in {home} has format {version}, from a newer pubmed-triage than this one (format "
            f"{len(scripts)}). It was left untouched. Upgrade pubmed-triage."
        )
    if 0 < version < len(scripts):
        # DuckDB makes the copy, since Windows would not let us read a file that it has open.
        with replacing(home / "backups" / f"store-format-{version}.duckdb") as copy:
            db.rows(f"ATTACH '{str(copy).replace(chr(39), chr(39) * 2)}' AS backup")
            db.rows("COPY FROM DATABASE store TO backup")
            db.rows("DETACH backup")
    for number, script in enumerate(scripts[version:], version + 1):
        connection.begin()
        connection.execute(script.read_text(encoding="utf-8"))
        db.rows("INSERT INTO migrations VALUES (?, ?)", number, now())
        connection.commit()


@contextmanager
def transaction(home: Path) -> Iterator[Db]:
    """Commits if the block ends well. Never nest one, nor use the network or train inside one."""
    path = home / STORE_FILE
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "store.lock").acquire(_LOCK_WAIT_SECONDS, poll_interval=0.005):
            if not path.exists():
                with replacing(path) as new, _connect(new) as connection:
                    connection.execute(
                        "CREATE TABLE migrations (version INTEGER PRIMARY KEY, applied_at TIMESTAMP)"
                    )
            with _connect(path) as connection:
                _migrate(connection, home)
                connection.begin()
                yield Db(connection, home)
                connection.commit()
    except Timeout:
        raise TriageError(
            "Another pubmed-triage has held the store for five minutes. Try again, or end it."
        ) from None
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise TriageError(
            f"The store could not be used, and this call changed nothing: {str(error).splitlines()[0]} "
            "Free some disk space, or close the other program that has the file open. If the file is "
            "damaged, `pubmed-triage restore --help` says how to get the labels back."
        ) from error
