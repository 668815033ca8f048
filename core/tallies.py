"""The shapes of a project's numbers, apart from status.py so that the tool list can load them at no cost."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prisma:
    found: int
    found_by: dict[str, int]
    duplicates: int
    set_aside: int
    set_aside_by_rule: dict[str, int]
    screened: int
    excluded: int
    excluded_by_reason: dict[str, int]
    included: int
    undecided: int
    not_screened: int


@dataclass(frozen=True)
class TrackRecord:
    version: int
    flagged: int
    decided: int
    confirmed: int
