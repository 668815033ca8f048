"""One project as it stands at one moment: its pool and its decisions."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from pubmed_triage.core.decisions import UNDECIDED, Decision, Event, State, decisions_from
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
    def training_labels(self) -> dict[str, bool]:
        """What models learn from: people's undisputed decisions on articles that have text."""
        return {
            article_id: label == "relevant"
            for article_id, label in sorted(self.labels.items())
            if label in ("relevant", "irrelevant") and self.pool.members[article_id].has_text
        }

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
            "proposed": sum(bool(decision.proposed) for decision in self.decisions.values()),
        }


def read_review(db: Db, project: Project) -> Review:
    return Review(project, pool.load(db, project), labels.history(db, project), db.counter("label"))


def open_review(workspace: Workspace, project: str | None) -> Review:
    with transaction(workspace.home) as db:
        return read_review(db, projects.choose(db, project))
