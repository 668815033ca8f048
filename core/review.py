"""One project as it stands at one moment: its pool and its decisions."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pubmed_triage.core.decisions import UNDECIDED, Decision, Event, State, decisions_from
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.store import labels, pool, projects
from pubmed_triage.core.store.database import Db, transaction
from pubmed_triage.core.store.pool import Pool
from pubmed_triage.core.store.projects import Project
from pubmed_triage.core.workspace import Workspace


@dataclass(frozen=True)
class Review:
    project: Project
    pool: Pool
    history: list[Event]
    label_position: int

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        return decisions_from(self.history)

    def decision(self, article_id: str) -> Decision:
        return self.decisions.get(article_id, UNDECIDED)

    @cached_property
    def labels(self) -> dict[str, State]:
        return {at: label for at, decision in self.decisions.items() if (label := decision.label)}

    def labelled(self, label: State) -> list[str]:
        return [article_id for article_id, held in self.labels.items() if held == label]

    @cached_property
    def proposed(self) -> list[str]:
        return [article_id for article_id, decision in self.decisions.items() if decision.proposed]

    @cached_property
    def training_labels(self) -> dict[str, bool]:
        """What models learn from: people's undisputed decisions on articles that have text."""
        return {
            article_id: label == "relevant"
            for article_id, label in sorted(self.labels.items())
            if label in ("relevant", "irrelevant") and self.pool.members[article_id].has_text
        }

    def require_labels(self, of_each: int, purpose: str) -> None:
        found = sum(self.training_labels.values())
        if min(found, len(self.training_labels) - found) < of_each:
            raise TriageError(
                f"{purpose} needs at least {of_each} relevant and {of_each} irrelevant; project {self.project.name!r} "
                f"has {found} and {len(self.training_labels) - found}. Give the user's labels with add_label or "
                "import_file. Proposals (decided_by=assistant) and articles without text do not count."
            )

    @cached_property
    def set_aside(self) -> dict[str, str]:
        """The unlabelled articles that a rule keeps out of screening, each with the first such rule."""
        rules = self.project.set_aside
        return {
            article_id: rule
            for article_id, member in (self.pool.members.items() if rules else ())
            if member.kinds
            and article_id not in self.labels
            and (rule := next((rule for rule in rules if rule in member.kinds), None))
        }

    @cached_property
    def unread(self) -> list[str]:
        labelled, set_aside = self.labels, self.set_aside
        return [at for at in self.pool.ids if at not in labelled and at not in set_aside]

    def shelf(self, name: str | None) -> list[str]:
        """The articles with one label, or `unlabelled`, `proposed` or `set_aside`. None is the whole pool."""
        if name is None:
            return self.pool.ids
        others = {"unlabelled": self.unread, "proposed": self.proposed, "set_aside": list(self.set_aside)}
        return others.get(name, [article_id for article_id, label in self.labels.items() if label == name])

    def counts(self) -> dict[str, int]:
        """All but `proposed`, which are among the unlabelled or maybe, add up to the pool."""
        tally = Counter(self.labels.values())
        return {
            "relevant": tally["relevant"],
            "irrelevant": tally["irrelevant"],
            "maybe": tally["maybe"],
            "conflict": tally["conflict"],
            "unlabelled": len(self.pool.members) - len(self.labels) - len(self.set_aside),
            "set_aside": len(self.set_aside),
            "proposed": len(self.proposed),
        }


def read_review(db: Db, project: Project) -> Review:
    return Review(project, pool.load(db, project), labels.history(db, project), db.counter("label"))


def open_review(workspace: Workspace, project: str | None) -> Review:
    with transaction(workspace.home) as db:
        return read_review(db, projects.choose(db, project))


def add_source(workspace: Workspace, project: str | None, kind: pool.SourceKind, name: str, ids: Sequence[str]) -> str:
    """Adds stored articles to the pool, and returns the source's name. The same list is never added twice."""
    identity = hashlib.sha256(repr(sorted(ids)).encode()).hexdigest()
    with transaction(workspace.home) as db:
        return pool.add(db, projects.choose(db, project, create=True), kind, name, ids, identity)[0]
