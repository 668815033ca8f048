"""What a history of label events adds up to."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from pubmed_triage.core.articles import Label

Action = Literal["decide", "settle", "propose", "import", "undo"]
State = Literal["relevant", "irrelevant", "maybe", "conflict"]


class Event(NamedTuple):
    event: str
    call: str
    id: str
    action: Action
    label: Label | None
    reviewer: str
    reason: str
    note: str
    replaces: str
    made_at: datetime


@dataclass(frozen=True, slots=True)
class Decision:
    """The events that stand for one article, oldest first."""

    events: tuple[Event, ...] = ()
    label: State | None = None
    proposed: Label | None = None

    @property
    def votes(self) -> list[Event]:
        return [event for event in self.events if event.action != "propose"]

    @property
    def deciding(self) -> Event | None:
        """The event whose reason and note are shown."""
        shown = [event for event in self.votes if event.label == self.label] or self.events
        return shown[-1] if shown else None


UNDECIDED = Decision()


def _live(history: Sequence[Event]) -> list[Event]:
    undone = {event.replaces for event in history if event.action == "undo"}
    return [event for event in history if event.action != "undo" and event.event not in undone]


def _standing(events: Sequence[Event]) -> Iterable[Event]:
    replaced = {old for event in events for old in event.replaces.split()}
    return (event for event in events if event.event not in replaced)


def _decision(events: Sequence[Event]) -> Decision:
    labels = {event.label for event in events if event.action != "propose"}
    if "relevant" in labels and "irrelevant" in labels:
        return Decision(tuple(events), "conflict")
    # A reviewer who says maybe abstains.
    if decided := labels - {"maybe"}:
        return Decision(tuple(events), decided.pop())
    proposed = next((event.label for event in reversed(events) if event.action == "propose"), None)
    return Decision(tuple(events), "maybe" if labels else None, proposed)


def decisions_from(history: Sequence[Event]) -> dict[str, Decision]:
    by_article = defaultdict(list)
    for event in _standing(_live(history)):
        by_article[event.id].append(event)
    return {article_id: _decision(events) for article_id, events in by_article.items()}


@dataclass(frozen=True)
class Agreement:
    reviewers: list[str]
    articles: int
    agreed: int
    kappa: float | None
    """Cohen's kappa. None where both gave one and the same label throughout."""


def agreements(history: Sequence[Event]) -> list[Agreement]:
    """For each pair of reviewers, on their own decisions: settling a conflict is not one."""
    votes: dict[str, dict[str, bool]] = defaultdict(dict)
    names: dict[str, str] = {}
    for event in _standing([event for event in _live(history) if event.action in ("decide", "import")]):
        if event.label != "maybe":
            votes[names.setdefault(event.reviewer.casefold(), event.reviewer)][event.id] = event.label == "relevant"
    found = []
    for first, second in itertools.combinations(sorted(votes), 2):
        pairs = [(votes[first][at], votes[second][at]) for at in votes[first].keys() & votes[second].keys()]
        if pairs:
            agreed = sum(one == other for one, other in pairs)
            p, q = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
            chance = p * q + (1 - p) * (1 - q)
            kappa = round((agreed / len(pairs) - chance) / (1 - chance), 4) if chance < 1 else None
            found.append(Agreement([first, second], len(pairs), agreed, kappa))
    return found
