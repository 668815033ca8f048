"""Parts that several replies share. A field with a default is left out unless the tool sets it."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict


class Part(BaseModel):
    # Built on first use, so that a shell call pays only for its own tool.
    model_config = ConfigDict(defer_build=True, from_attributes=True)


class Reply(Part):
    notes: list[str] = []
    _picture: bytes | None = None
    _app_data: dict[str, Any] | None = None


class Missing(Part):
    id: str
    reason: str


def missing_rows(reasons: Mapping[str, str]) -> list[Missing]:
    return [Missing(id=key, reason=reason) for key, reason in reasons.items()]


class Model(Part):
    kind: str
    version: int
    checkpoint: str | None
    labels_unseen: int


class Counts(Part):
    relevant: int
    irrelevant: int
    maybe: int
    conflict: int
    unlabelled: int
    set_aside: int
    proposed: int


class Term(Part):
    term: str
    weight: float
    section: str | None = None


class Vote(Part):
    reviewer: str
    label: str


class Row(Part):
    id: str
    title: str
    year: int | None
    label: str | None
    score: float | None
    flagged: bool | None = None
    evidence: list[Term] = []
    flags: list[str] = []
    proposed: str | None = None
    reason: str = ""
    note: str = ""
    votes: list[Vote] = []
