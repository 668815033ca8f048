"""Tools for the screening loop."""

from typing import Annotated

from pydantic import Field

from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import CardLimit, Offset, Project, SectionEvidence
from pubmed_triage.tools.facts import counts_of, fitting
from pubmed_triage.tools.replies import Counts, Model, Reply, Row


class Card(Row):
    journal: str
    abstract: str
    likely_reason: Annotated[
        str | None, Field(description="The exclusion reason that fits best, should it be excluded.")
    ] = None


class Batch(Reply):
    articles: list[Card]
    total: Annotated[int, Field(description="Articles left to read.")]
    ranked_by: str
    model: Model | None
    counts: Counts


def next_batch(
    workspace: Workspace,
    brief: Annotated[bool, Field(description="Only each abstract's objective and conclusion.")] = False,
    section_evidence: SectionEvidence = False,
    project: Project = None,
    limit: CardLimit = None,
    offset: Offset = 0,
) -> Batch:
    """The unlabelled articles most worth reading now, from a model that has learnt every label so far. Show them to
    the user, record the decisions with add_label, and call again. Articles left undecided come back. The order of
    these offers is what check_stopping tests."""
    from pubmed_triage.core import screening
    from pubmed_triage.core.ranking.evidence import contributions, evidence
    from pubmed_triage.core.ranking.scoring import scorer_for
    from pubmed_triage.core.retrieval import load_articles
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.sections.sectioner import briefly, sectioned
    from pubmed_triage.core.stopping import screened_so_far
    from pubmed_triage.tools.rows import Scored

    review = screening.with_texts(workspace, open_review(workspace, project))
    scorer = scorer_for(workspace, review)
    start = None if scorer else screening.cold_start(workspace, review)
    if scorer:
        raw, ranked_by = scorer.pool_raw, "the model"
    elif start:
        raw, ranked_by = start[1](start[0].vectors), "similarity to the criteria and to any relevant articles"
    else:
        raw, ranked_by = None, "chance: write criteria with set_project, or label a relevant article"
    queue = screening.reading_order(review, raw, screened_so_far(workspace, review))
    if not queue:
        workspace.note("Nothing is left to read. Add articles with search_pubmed, import_file or citation_neighbors.")

    articles = load_articles(workspace, queue[offset : offset + (limit or 10)], with_references=True)
    shown = briefly(workspace, articles) if brief else articles
    shown = shown if limit else fitting(shown)
    articles, ids = articles[: len(shown)], [article.id for article in shown]
    if section_evidence:
        sectioned(workspace, articles)
    scored = Scored.of(workspace, review, ids, scorer)
    rows = scored.fields(articles, explained=True)
    if start:
        for row, article, by_term in zip(rows, articles, contributions(*start, articles), strict=True):
            row["evidence"] = evidence(article, by_term, None)
    if scorer:
        for row, reason in zip(rows, screening.likely_reasons(review, scorer.corpus, ids), strict=True):
            row |= {"likely_reason": reason} if reason else {}
    # What an offset jumps over counts as offered too, or reading from the bottom could pass the stopping test.
    screening.record_offer(workspace, review, queue[:offset] + ids)
    scored.remember_flags()
    cards = [Card(**row, journal=one.journal, abstract=one.abstract) for row, one in zip(rows, shown, strict=True)]
    return Batch(articles=cards, total=len(queue), ranked_by=ranked_by, model=scored.model, counts=counts_of(review))


class Stopping(Reply):
    stop: bool
    p_value: float | None
    message: str
    more_to_read: int | None
    screened_in_order: int
    relevant_found: int
    unread: int


def check_stopping(
    workspace: Workspace,
    recall: Annotated[float, Field(ge=0.5, le=1)] = 0.95,
    confidence: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95,
    project: Project = None,
) -> Stopping:
    """Test whether screening can stop: can we reject, at this confidence, that less than `recall` of the pool's
    relevant articles have been found? It uses only articles that next_batch offered and the user decided. Pass its
    message on as it is."""
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.stopping import advise, screened_so_far

    review = open_review(workspace, project)
    screened = screened_so_far(workspace, review)
    return Stopping(
        **vars(advise(screened, recall, confidence)),
        screened_in_order=len(screened.sequence),
        relevant_found=screened.found,
        unread=len(review.unread),
    )
