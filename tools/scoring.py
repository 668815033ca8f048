"""Tools that rank articles."""

from typing import Annotated, Any

from pydantic import Field

from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import Limit, Offset, Pmids, Project, SectionEvidence, Shelf
from pubmed_triage.tools.facts import recall_statement
from pubmed_triage.tools.replies import Missing, Model, Reply, Row, missing_rows


class Scores(Reply):
    scores: list[Row]
    total: int
    flagged_total: int
    model: Model | None
    recall_interval: list[float] | None
    reliability: str
    missing: list[Missing]
    source: str | None = None


def score_pmids(
    workspace: Workspace,
    pmids: Pmids,
    add_to_pool: Annotated[bool, Field(description="Also add them to what the project screens.")] = False,
    section_evidence: SectionEvidence = False,
    project: Project = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Scores:
    """Rank articles by how likely they are to be relevant, best first, with the terms behind each score. `score` is
    a probability, and `flagged` aims to catch 95% of the relevant ones. Needs labels of both kinds. Fetches what it
    lacks and refits the model if labels have changed."""
    from pubmed_triage.core.citations.gathering import add_free_references
    from pubmed_triage.core.retrieval import load_articles, locate
    from pubmed_triage.core.review import add_source, open_review
    from pubmed_triage.core.screening import with_texts
    from pubmed_triage.core.sections.sectioner import sectioned
    from pubmed_triage.tools.rows import Scored

    with_texts(workspace, open_review(workspace, project)).require_labels(1, "Scoring")
    found = locate(workspace, pmids)
    add_free_references(workspace, found.ids)
    source: dict[str, Any] = {}
    if add_to_pool and found.ids:
        source["source"] = add_source(workspace, project, "conversation", "scored list", found.ids)
    scored = Scored.of(workspace, open_review(workspace, project), found.ids)
    assert scored.scorer
    scored.remember_flags()
    page = scored.best_first(found.ids)[offset : offset + limit]
    if section_evidence:
        sectioned(workspace, load_articles(workspace, page))
    interval = scored.scorer.calibration.recall_interval
    return Scores(
        scores=scored.rows(page, explained=True),
        total=len(found.ids),
        flagged_total=len(scored.flagged()),
        model=scored.model,
        recall_interval=list(interval) if interval else None,
        reliability=recall_statement(interval),
        missing=missing_rows(found.missing),
        **source,
    )


class Listed(Row):
    held_out_score: Annotated[float | None, Field(description="From a model that had not seen this label.")] = None


class FoundArticles(Reply):
    articles: list[Listed]
    total: int
    model: Model | None


def find_articles(
    workspace: Workspace,
    text: Annotated[
        str | None, Field(max_length=1000, description='Words that must all occur; "quote" a phrase.')
    ] = None,
    label: Shelf | None = None,
    min_score: Annotated[float | None, Field(ge=0, le=1)] = None,
    doubtful: Annotated[
        bool, Field(description="Only labels that the model disagrees with, most doubted first.")
    ] = False,
    project: Project = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> FoundArticles:
    """List articles in the project's pool by text, label or score, best first: for instance the assistant's
    proposals, conflicts, or what a rule set aside. To look for new papers, use search_pubmed."""
    from pubmed_triage.core.retrieval import load_articles
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.screening import containing, doubtful_labels
    from pubmed_triage.tools.rows import Scored

    review = open_review(workspace, project)
    if min_score is not None:
        review.require_labels(1, "min_score")
    ids = containing(workspace, review.shelf(label), text) if text else review.shelf(label)
    scored = Scored.of(workspace, review, ids)
    ids = scored.best_first(ids)
    if min_score is not None:
        scores = scored.scores()
        ids = [article_id for article_id in ids if scores.get(article_id, -1) >= min_score]
    doubts = doubtful_labels(review, scored.scorer) if doubtful else {}
    if doubtful:
        matching = set(ids)
        ids = [article_id for article_id in doubts if article_id in matching]
    rows = [Listed(**row) for row in scored.fields(load_articles(workspace, ids[offset : offset + limit]))]
    for row in rows if doubtful else ():
        row.held_out_score = round(doubts[row.id], 6)
    return FoundArticles(articles=rows, total=len(ids), model=scored.model)
