"""Model runs, and what is cached for them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pubmed_triage.core.store.database import Db, among, now
from pubmed_triage.core.store.projects import Project

Role = Literal["ranking", "trained", "contest"]


@dataclass(frozen=True)
class Run:
    version: int
    kind: str
    role: Role
    fingerprint: str
    label_position: int
    details: dict[str, Any]
    created_at: datetime


def save(
    db: Db, project: Project, kind: str, role: Role, label_position: int, details: dict[str, Any], fingerprint: str = ""
) -> Run:
    version = db.advance(f"run of {project.id}")
    run = Run(version, kind, role, fingerprint, label_position, json.loads(json.dumps(details)), now())
    db.insert("runs", [vars(run) | {"project": project.id, "details": json.dumps(details)}])
    return run


def _select(db: Db, project: Project, test: str, *parameters: object, limit: int = 2**31) -> list[Run]:
    sql = f"""
        SELECT version, kind, role, fingerprint, label_position, details, created_at
        FROM runs WHERE project = ? AND {test} ORDER BY version DESC LIMIT ?
    """
    return [Run(*row[:5], json.loads(row[5]), row[6]) for row in db.rows(sql, project.id, *parameters, limit)]  # type: ignore[call-arg]


def numbered(db: Db, project: Project, version: int | None) -> Run | None:
    return next(iter(_select(db, project, "version = ?", version)), None) if version else None


def newest(db: Db, project: Project, roles: Sequence[Role], limit: int = 2**31) -> list[Run]:
    return _select(db, project, "role IN ?", list(roles), limit=limit)


def last_ranking(db: Db, project: Project) -> Run | None:
    return next(iter(newest(db, project, ["ranking"], limit=1)), None)


def outputs(db: Db, project: Project, version: int) -> dict[str, float]:
    """A trained model's logits, for articles that have not changed since."""
    sql = "SELECT id, logit FROM run_outputs JOIN articles USING (id, revision) WHERE project = ? AND version = ?"
    return dict(db.rows(sql, project.id, version))


def save_outputs(
    db: Db, project: Project, version: int, logits: Mapping[str, float], revisions: Mapping[str, int]
) -> None:
    shared = {"project": project.id, "version": version}
    db.insert("run_outputs", [shared | {"id": at, "revision": revisions[at], "logit": logits[at]} for at in logits])


def drop_outputs_except(db: Db, project: Project, versions: Sequence[int]) -> None:
    db.rows("DELETE FROM run_outputs WHERE project = ? AND version NOT IN ?", project.id, list(versions))


def save_flags(db: Db, project: Project, version: int, ids: Sequence[str]) -> None:
    if ids:
        known = "SELECT project, version, id FROM flags WHERE project = $1 AND version = $2"
        db.rows(f"INSERT INTO flags SELECT $1, $2, unnest($3) EXCEPT {known}", project.id, version, list(ids))


def flags(db: Db, project: Project) -> dict[int, list[str]]:
    sql = """
        SELECT version, list(DISTINCT coalesce(aliases.id, flags.id))
        FROM flags LEFT JOIN aliases ON alias = flags.id WHERE project = ? GROUP BY version ORDER BY version DESC
    """
    return dict(db.rows(sql, project.id))


def test_sides(db: Db, project: Project) -> dict[str, bool]:
    sql = """
        SELECT coalesce(aliases.id, test_sides.id), bool_and(is_test)
        FROM test_sides LEFT JOIN aliases ON alias = test_sides.id WHERE project = ? GROUP BY 1
    """
    return dict(db.rows(sql, project.id))


def save_test_sides(db: Db, project: Project, sides: Mapping[str, bool]) -> None:
    db.insert("test_sides", [{"project": project.id, "id": at, "is_test": side} for at, side in sides.items()])


def encoder_vectors(db: Db, checkpoint: str, ids: Sequence[str]) -> dict[str, bytes]:
    sql = f"""
        SELECT id, vector FROM encoder_vectors JOIN articles USING (id, revision)
        WHERE checkpoint = ? AND {among("id", ids)}
    """
    return dict(db.rows(sql, checkpoint, list(ids)))


def save_encoder_vectors(db: Db, checkpoint: str, vectors: Mapping[str, bytes]) -> None:
    db.rows(
        """INSERT INTO encoder_vectors SELECT ?, id, revision, vector
        FROM (SELECT unnest(?) AS id, unnest(?) AS vector) JOIN articles USING (id)""",
        *(checkpoint, list(vectors), list(vectors.values())),
    )
