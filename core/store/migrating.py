"""Brings a store up to today's format. A script is never edited once released."""

from pathlib import Path

import duckdb

from pubmed_triage.core.disk import replacing
from pubmed_triage.core.errors import TriageError

MIGRATIONS = Path(__file__).parent / "migrations"


def create(path: Path) -> None:
    with replacing(path) as new, duckdb.connect(new) as connection:
        connection.execute("CREATE TABLE migrations (version INTEGER PRIMARY KEY, applied_at TIMESTAMP)")


def migrate(connection: duckdb.DuckDBPyConnection, home: Path) -> None:
    scripts = sorted(MIGRATIONS.glob("*.sql"))
    version = connection.execute("SELECT coalesce(max(version), 0) FROM migrations").fetchall()[0][0]
    if version > len(scripts):
        raise TriageError(
            f"The store in {home} has format {version}, from a newer pubmed-triage than this one (format "
            f"{len(scripts)}). It was left untouched. Upgrade pubmed-triage."
        )
    if 0 < version < len(scripts):
        # DuckDB makes the copy, since Windows would not let us read a file that it has open.
        with replacing(home / "backups" / f"store-format-{version}.duckdb") as copy:
            quoted = str(copy).replace("'", "''")
            connection.execute(f"ATTACH '{quoted}' AS backup; COPY FROM DATABASE store TO backup; DETACH backup")
    for number, script in enumerate(scripts[version:], version + 1):
        connection.begin()
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("INSERT INTO migrations VALUES (?, now() AT TIME ZONE 'UTC')", [number])
        connection.commit()
