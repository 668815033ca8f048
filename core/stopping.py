"""The hypergeometric stopping test of Callaghan and Müller-Hansen (2020)."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from pubmed_triage.core.review import Review
from pubmed_triage.core.store import pool
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace


@dataclass(frozen=True)
class Screened:
    sequence: Sequence[bool]
    """Whether each decided article was relevant, in the order in which they were offered."""
    unread: int
    found_elsewhere: int = 0
    """Relevant articles outside the sequence: imported or volunteered."""
    open: Sequence[str] = ()
    """Seen but not decided. The test assumes the worst: that each is relevant, and missed."""
    late: Mapping[str, int] = field(default_factory=dict)
    """Unread articles that joined the pool part-way, each with the length of the sequence by then."""

    @property
    def found(self) -> int:
        return self.found_elsewhere + sum(self.sequence)


def p_value(screened: Screened, recall: float) -> float:
    """How likely a tail of the sequence would be this poor in relevant articles, were recall below the target."""
    tail = np.asarray(screened.sequence, dtype=int)[::-1]
    fewest_missed = int(np.floor(screened.found / recall + 1e-9)) + 1 - screened.found - len(screened.open)
    if fewest_missed > screened.unread:
        return 0.0
    # Among tails with as many finds, the longest is the most telling, unless it reaches past an addition.
    joined = np.sort(np.fromiter(screened.late.values(), dtype=int))
    drawn = np.unique(np.concatenate([np.flatnonzero(tail), [len(tail)], len(tail) - np.unique(joined)]))
    drawn = drawn[drawn > 0]
    finds = np.cumsum(tail)[drawn - 1]
    # A tail says nothing of articles that joined after it began, so these too count as missed.
    unsampled = len(joined) - np.searchsorted(joined, len(tail) - drawn, side="right")
    log_factorials = gammaln(np.arange(screened.unread + len(tail) + 1) + 1)

    def log_choose(n: int, k: Any) -> Any:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    # scipy.stats.hypergeom gives the same, but takes longer to import than a whole call should.
    best = 1.0
    for size, seen, outside in zip(drawn.tolist(), finds.tolist(), unsampled.tolist(), strict=True):
        if fewest_missed > outside:
            urn, relevant = screened.unread - outside + size, fewest_missed - outside + seen
            counts = np.arange(max(0, size - urn + relevant), seen + 1)
            ways = log_choose(relevant, counts) + log_choose(urn - relevant, size - counts)
            best = min(best, float(np.exp(ways - log_choose(urn, size)).sum()))
    return best


def may_stop(screened: Screened, recall: float, confidence: float) -> bool:
    return bool(screened.sequence and screened.found) and p_value(screened, recall) < 1 - confidence


def more_to_read(screened: Screened, recall: float, confidence: float) -> int:
    """How many more it takes if none of them, and none of the open ones, is relevant."""
    low, high = 0, screened.unread
    while low < high:
        middle = (low + high) // 2
        read = replace(screened, sequence=[*screened.sequence, *[False] * middle], unread=screened.unread - middle)
        read = replace(read, open=(), late=dict(list(screened.late.items())[: read.unread]))
        low, high = (low, middle) if may_stop(read, recall, confidence) else (middle + 1, high)
    return low


def obstacles(screened: Screened, recall: float = 0.95, confidence: float = 0.95) -> list[str]:
    """The open and late articles, where they alone stand between the reviewer and stopping."""
    if not (screened.open or screened.late) or may_stop(screened, recall, confidence):
        return []
    cleared = replace(screened, unread=screened.unread - len(screened.late), open=(), late={})
    if len(screened.late) > len(screened.sequence) or not may_stop(cleared, recall, confidence):
        return []
    return [*screened.late, *screened.open]


def screened_so_far(workspace: Workspace, review: Review) -> Screened:
    with transaction(workspace.home) as db:
        offers = pool.offers(db, review.project)

    def is_still_screened(article_id: str) -> bool:
        """A run of misses among articles since withdrawn or set aside says nothing about those that remain."""
        member = review.pool.members[article_id]
        return member.joined_after_offer is not None and not any(
            rule in member.kinds for rule in review.project.set_aside
        )

    decided = sorted(
        (offers[at], label == "relevant")
        for at, label in review.labels.items()
        if at in offers and (label == "relevant" or (label == "irrelevant" and is_still_screened(at)))
        if any(vote.action != "import" for vote in review.decision(at).votes)
    )
    last_decided = {batch: position for (position, batch), _ in decided}
    # Proposed articles wait at the end of the queue, so the sequence is no sample of them either.
    passed_over = {at for at, (position, batch) in offers.items() if position < last_decided.get(batch, 0)}
    passed_over = passed_over.union(review.proposed).intersection(review.unread)
    positions = [position for (position, _), _ in decided]
    lifted, late = review.project.rules_lifted, {}
    for at in review.unread if positions else ():
        member = review.pool.members[at]
        joined = member.joined_after_offer or 0
        if lifted and member.kinds:
            joined = max(joined, *(lifted.get(kind, 0) for kind in member.kinds.split()))
        if not member.has_text:  # The model could not have ranked it.
            joined = positions[-1]
        if joined >= positions[0] and at not in passed_over:
            late[at] = bisect_right(positions, joined)
    sequence = [is_relevant for _, is_relevant in decided]
    return Screened(
        sequence,
        unread=len(review.unread) - len(passed_over),
        found_elsewhere=len(review.labelled("relevant")) - sum(sequence),
        open=[*sorted(passed_over), *review.labelled("maybe"), *review.labelled("conflict")],
        late=late,
    )


@dataclass(frozen=True)
class Advice:
    stop: bool
    p_value: float | None
    message: str
    more_to_read: int | None


def advise(screened: Screened, recall: float, confidence: float) -> Advice:
    if not screened.sequence:
        return Advice(
            False,
            None,
            "Not yet: the test needs articles that next_batch offered and the user then decided. Imported, "
            "volunteered and proposed labels are not a sample of the pool. Call next_batch and label what it gives.",
            None,
        )
    p, target = p_value(screened, recall), f"{recall * 100:g}%"
    undecided = (
        f" Skipped, proposed, maybe or disputed articles ({len(screened.open)}) count as missed until decided."
        * bool(screened.open)
    )
    if may_stop(screened, recall, confidence):
        claim = (
            f"You may stop. The hypothesis that fewer than {target} of the relevant articles in this pool have been "
            f"found is rejected at {confidence * 100:g}% confidence (p = {p:.3g}). This says nothing about papers "
            "that no search found or that a rule set aside."
        )
        return Advice(True, p, claim + undecided, 0)
    if not screened.found:
        message = "Not yet: no relevant article has been found, so recall cannot be tested."
        return Advice(False, p, message + undecided, screened.unread)
    if blocking := obstacles(screened, recall, confidence):
        message = (
            f"Not yet, but only {len(blocking)} articles stand in the way: those undecided, or added to the pool "
            f"part-way ({', '.join(blocking[:10])}). Decide them, then check again."
        )
        return Advice(False, p, message, len(blocking))
    more = more_to_read(screened, recall, confidence)
    message = (
        f"Not yet: recall may still be below {target} (p = {p:.3g}). If none of them is relevant, about {more} "
        f"more of the {screened.unread} unread articles will do; each new find adds to that."
    )
    return Advice(False, p, message + undecided, more)
