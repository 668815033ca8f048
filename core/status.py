"""A project's numbers: the PRISMA flow, and how each model's flags turned out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from pubmed_triage.core.review import Review
from pubmed_triage.core.stopping import Screened, may_stop
from pubmed_triage.core.store import pool
from pubmed_triage.core.store.database import Db
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.tallies import Prisma, TrackRecord


def prisma(db: Db, review: Review) -> Prisma:
    """found = duplicates + set_aside + screened + not_screened; screened = excluded + included + undecided."""
    sources = [source for source in pool.sources(db, review.project) if not source.withdrawn]
    found = Counter[str]()
    for source in sources:
        found[source.kind] += source.records
    found["labelled_in_withdrawn_source"] = sum(one.joined_after_offer is None for one in review.pool.members.values())
    excluded = [review.decision(article_id).deciding for article_id in review.labelled("irrelevant")]
    counts = review.counts()
    return Prisma(
        found=found.total(),
        found_by=dict(+found),
        duplicates=found.total() - len(review.pool.members),
        set_aside=counts["set_aside"],
        set_aside_by_rule=dict(Counter(review.set_aside.values())),
        screened=len(review.labels),
        excluded=counts["irrelevant"],
        excluded_by_reason=_commonest(Counter((event and event.reason) or "no reason given" for event in excluded)),
        included=counts["relevant"],
        undecided=counts["maybe"] + counts["conflict"],
        not_screened=counts["unlabelled"],
    )


def _commonest(reasons: Counter[str]) -> dict[str, int]:
    """Without a list of reasons they are free text, and there may be as many as articles."""
    top = dict(reasons.most_common(30))
    rest = reasons.total() - sum(top.values())
    return top | ({"all other reasons": rest} if rest else {})


def track_records(review: Review, flags: Mapping[int, Sequence[str]]) -> list[TrackRecord]:
    records = []
    for version, ids in flags.items():
        labels = Counter(review.labels.get(article_id) for article_id in ids)
        records.append(TrackRecord(version, len(ids), labels["relevant"] + labels["irrelevant"], labels["relevant"]))
    return records


def labels_since(review: Review, run: Run) -> int:
    return len({event.id for event in review.history[run.details["events"] :] if event.action != "propose"})


def run_summary(run: Run) -> dict[str, Any]:
    details = run.details
    shown = {key: details[key] for key in ("name", "settings", "comparison", "failure") if details.get(key)}
    means = {
        side: {name: one["mean"] for name, one in details[side].items()}
        for side in ("validation", "test")
        if details.get(side)
    }
    losses = [round(loss, 4) for loss, _ in next(iter(details["histories"]), [])]
    return {
        "run": run.version,
        "kind": run.kind,
        "created_at": run.created_at,
        "labels": details.get("label_count") or len(details["labels"]),
        "first_fold_losses": losses[:: 1 + len(losses) // 20],
        **shown,
        **means,
    }


def next_step(review: Review, screened: Screened) -> str:
    counts = review.counts()
    if not review.pool.members:
        return "Write the criteria with set_project, then bring in articles with search_pubmed or import_file."
    if counts["conflict"]:
        return f"Settle the {counts['conflict']} conflicts: find_articles(label='conflict'), then add_label."
    if counts["proposed"]:
        return (
            f"Ask the user about the {counts['proposed']} proposals: find_articles(label='proposed'), then add_label."
        )
    if may_stop(screened, 0.95, 0.95):
        return "Screening may stop (check_stopping). Look further with citation_neighbors, then export_articles."
    if counts["unlabelled"] or counts["maybe"]:
        return "Screen with next_batch and add_label, and ask check_stopping now and then."
    if not counts["relevant"] or not counts["irrelevant"]:
        return "Label at least one relevant and one irrelevant article, so that a model can learn."
    return (
        "The pool is all labelled. Rank more with score_pmids, search_pubmed or citation_neighbors, or export_articles."
    )
