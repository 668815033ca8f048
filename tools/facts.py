"""Reply fields that need no model to be loaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pubmed_triage.core.articles import Article
from pubmed_triage.core.kinds import kinds_of
from pubmed_triage.tools.replies import Counts, Model

if TYPE_CHECKING:
    from pubmed_triage.core.review import Review
    from pubmed_triage.core.store.runs import Run

# About 5,000 tokens, which leaves room for the rest of a reply.
_DEFAULT_REPLY_CHARACTERS, _ROW_OVERHEAD = 19_000, 450


def counts_of(review: "Review") -> Counts:
    return Counts(**review.counts())


def model_of(run: "Run", newer_labels: int = 0) -> Model:
    details = run.details
    return Model(
        kind=run.kind,
        version=run.version,
        checkpoint=details["checkpoint"],
        labels_unseen=details["labels_unseen"] + newer_labels,
    )


def decision_fields(review: "Review", article: Article) -> dict[str, Any]:
    decision = review.decision(article.id)
    event = decision.deciding
    extras = {
        "flags": kinds_of(article),
        "proposed": decision.proposed,
        "reason": event and event.reason,
        "note": event and event.note,
        "votes": decision.votes if decision.label == "conflict" else None,
    }
    return {"label": decision.label} | {name: value for name, value in extras.items() if value}


def fitting(articles: Sequence[Article], growth: float = 1.0) -> list[Article]:
    """The first articles whose whole abstracts fit a default reply. A cut abstract could hide what matters."""
    room, kept = _DEFAULT_REPLY_CHARACTERS, list[Article]()
    for article in articles:
        room -= len(article.title) + int(growth * len(article.abstract)) + _ROW_OVERHEAD
        if kept and room < 0:
            break
        kept.append(article)
    return kept


def recall_statement(interval: Sequence[float] | None) -> str:
    if not interval:
        return "Too few labels to say how many relevant articles `flagged` catches: trust the order only."
    return f"`flagged` catches {interval[0]:.0%} to {interval[1]:.0%} of held-out relevant articles (95% interval)."
