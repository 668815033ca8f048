"""Transactions on the store."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.store.connection import connection_to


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

    def _set_counter(self, name: str, value: int) -> int:
        self.rows("INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", name, value)
        return value

    def advance(self, name: str, by: int = 1) -> int:
        """Returns the counter's new value."""
        return self._set_counter(name, self.counter(name) + by)

    def new_revision(self) -> int:
        """Marks a change to articles or pools. Random, since caches outlive a rollback or a restored copy."""
        return self._set_counter("revision", secrets.randbits(62))


def among(column: str, values: Sequence[object]) -> str:
    """A test of `column` against a list parameter: through the index for a few values, by a join for many."""
    return f"{column} IN ?" if 0 < len(values) <= 50 else f"{column} IN (SELECT unnest(?::TEXT[]))"


@contextmanager
def transaction(home: Path) -> Iterator[Db]:
    """Commits if the block ends well. Never nest one, nor use the network or train inside one."""
    try:
        with connection_to(home) as connection:
            connection.begin()
            yield Db(connection, home)
            connection.commit()
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise TriageError(
            f"The store could not be used: {str(error).splitlines()[0]} Earlier labels are safe. Free some disk "
            "space, or close the other program that has the file open, and call again. If the file is damaged, "
            "`pubmed-triage restore --help` says how to get the labels back."
        ) from error
