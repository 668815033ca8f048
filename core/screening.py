"""What to read next, and looking things up in the pool."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pubmed_triage.core.articles import Article
from pubmed_triage.core.models.interface import Floats
from pubmed_triage.core.ranking.calibration import out_of_fold
from pubmed_triage.core.ranking.fast_model import Corpus, Ranker
from pubmed_triage.core.ranking.scoring import Scorer, corpus_for, labelled_vectors
from pubmed_triage.core.retrieval import fetch_pmids
from pubmed_triage.core.review import Review, open_review
from pubmed_triage.core.stopping import Screened, obstacles
from pubmed_triage.core.store import articles, pool
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.workspace import Workspace


def with_texts(workspace: Workspace, review: Review) -> Review:
    """Completes the articles that joined the pool as bare PMIDs or titles while PubMed was not answering."""
    if workspace.settings.offline:
        return review
    with transaction(workspace.home) as db:
        lacking = [at for at in articles.awaiting_pubmed(db) if at in review.pool.members]
    if not lacking:
        return review
    if failed := fetch_pmids(workspace, lacking, attempts=1):
        workspace.note(f"{len(failed)} articles in the pool have no abstract yet. {next(iter(failed.values()))}")
    return open_review(workspace, review.project.name)


def cold_start(workspace: Workspace, review: Review) -> tuple[Corpus, Ranker] | None:
    """Before there are labels of both kinds: similarity to the criteria and to any relevant articles."""
    relevant = [review.pool.rows[at] for at, is_relevant in review.training_labels.items() if is_relevant]
    if not review.pool.members or not (review.project.criteria or relevant):
        return None
    corpus = corpus_for(workspace, review)
    criteria = corpus.vectorise([Article("", title=review.project.criteria)])
    return corpus, corpus.resembling(criteria, corpus.vectors[np.array(relevant, int)])


def similarity_to_criteria(workspace: Workspace, review: Review) -> dict[str, float]:
    start = cold_start(workspace, review)
    return dict(zip(review.pool.ids, start[1](start[0].vectors).tolist(), strict=True)) if start else {}


def reading_order(review: Review, raw: Floats | None, screened: Screened) -> list[str]:
    """Best first. Proposed and maybe articles wait at the end, unless they alone prevent stopping."""
    ids = review.pool.ids
    rows = np.random.default_rng(0).permutation(len(ids)) if raw is None else np.argsort(-raw, kind="stable")
    ordered = [ids[row] for row in rows.tolist()]
    turns = dict.fromkeys([*review.proposed, *review.pool.without_text], 2) | dict.fromkeys(review.labelled("maybe"), 3)
    turns |= dict.fromkeys(obstacles(screened), 0)
    closed = {at for at, label in review.labels.items() if label != "maybe"} | review.set_aside.keys()
    queues: list[list[str]] = [[], [], [], []]
    for article_id in ordered:
        if article_id not in closed:
            queues[turns.get(article_id, 1)].append(article_id)
    return [article_id for queue in queues for article_id in queue]


def record_offer(workspace: Workspace, review: Review, ids: Sequence[str]) -> None:
    """A maybe keeps the place where it was first met."""
    with transaction(workspace.home) as db:
        pool.record_offer(db, review.project, [at for at in ids if at not in review.labels])


def containing(workspace: Workspace, ids: Sequence[str], text: str) -> list[str]:
    phrases = [quoted or word for quoted, word in re.findall(r'"([^"]+)"|(\S+)', text)]
    with transaction(workspace.home) as db:
        matching = articles.matching_text(db, phrases)
    return [article_id for article_id in ids if article_id in matching]


def likely_reasons(review: Review, corpus: Corpus, ids: Sequence[str]) -> list[str | None]:
    """For each article, the exclusion reason whose articles it most resembles."""
    rows_by_reason = defaultdict(list)
    for article_id in review.labelled("irrelevant"):
        if (event := review.decision(article_id).deciding) and event.reason:
            rows_by_reason[event.reason].append(review.pool.rows[article_id])
    reasons = [reason for reason in review.project.reasons or rows_by_reason if reason in rows_by_reason]
    if not reasons or not ids:
        return [None] * len(ids)
    cards = corpus.vectors.matrix[[review.pool.rows[article_id] for article_id in ids]]
    given = corpus.vectors.matrix[[row for reason in reasons for row in rows_by_reason[reason]]]
    columns = np.unique(cards.indices)
    similarity = (given[:, columns] @ cards[:, columns].T).toarray()
    ends = np.cumsum([len(rows_by_reason[reason]) for reason in reasons])
    means = np.array([block.mean(axis=0) for block in np.split(similarity, ends[:-1])])
    return [reasons[best] for best in means.argmax(axis=0)]


def doubtful_labels(review: Review, scorer: Scorer | None) -> dict[str, float]:
    """The labels that a model blind to them disagrees with, most doubted first, with that model's probability."""
    review.require_labels(2, "Finding doubtful labels")
    assert scorer
    vectors, labels = labelled_vectors(scorer.corpus, review)
    raw = out_of_fold(scorer.corpus, vectors, labels)
    assert raw is not None
    # Measured from midway between the classes: by probability, every rare relevant article would look doubtful.
    doubt = np.where(labels, -1, 1) * (raw - (np.median(raw[labels]) + np.median(raw[~labels])) / 2)
    ids, probabilities = list(review.training_labels), scorer.calibration.probabilities(raw)
    return {ids[row]: float(probabilities[row]) for row in np.argsort(-doubt) if doubt[row] > 0}
