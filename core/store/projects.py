"""Projects and their settings."""

import json
import secrets
from dataclasses import asdict, dataclass, field

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.kinds import Kind
from pubmed_triage.core.store.database import Db, now

DEFAULT_NAME = "default"


@dataclass
class Project:
    id: str
    """Random, and the only part of a project that is ever put in a path."""
    name: str
    criteria: str = ""
    reasons: list[str] = field(default_factory=list)
    set_aside: list[Kind] = field(default_factory=list)
    rules_lifted: dict[str, int] = field(default_factory=dict)
    """For each kind that is no longer set aside, the last offer made while it was."""
    trained_version: int | None = None
    """The trained model that scores together with the fast one."""
    is_model_chosen: bool = False
    """The user picked the model, so no challenger may replace it."""


def all_projects(db: Db) -> list[Project]:
    rows = db.rows("SELECT id, name, settings FROM projects ORDER BY created_at")
    return [Project(project_id, name, **json.loads(settings)) for project_id, name, settings in rows]


def named(db: Db, name: str) -> Project | None:
    return next((one for one in all_projects(db) if one.name.casefold() == name.strip().casefold()), None)


def new_project(name: str) -> Project:
    return Project(secrets.token_hex(8), name.strip())


def choose(db: Db, name: str | None, create: bool = False) -> Project:
    """With no project yet, this is an empty `default`, which is stored only if `create` is set."""
    projects = all_projects(db)
    names = [project.name for project in projects]
    if not projects and (name or DEFAULT_NAME).strip().casefold() == DEFAULT_NAME:
        project = new_project(DEFAULT_NAME)
        if create:
            save(db, project)
        return project
    if name is None and len(projects) > 1:
        raise TriageError(f"There are several projects. Pass `project`, one of {names}.")
    if found := projects[0] if name is None else named(db, name):
        return found
    raise TriageError(f"There is no project {name!r}. The projects are {names}; set_project creates one.")


def save(db: Db, project: Project) -> None:
    settings = {key: value for key, value in asdict(project).items() if key not in ("id", "name")}
    db.rows(
        "INSERT INTO projects VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET settings = excluded.settings",
        *(project.id, project.name, json.dumps(settings), now()),
    )
