"""Tools that find new papers."""

from typing import Annotated, Any, Literal

from pydantic import Field

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import AnyCase, Limit, Listed, Offset, OptionalPmids, Project, Text
from pubmed_triage.tools.replies import Missing, Model, Part, Reply, Row, missing_rows


class Search(Part):
    query: str
    translation: str
    warnings: list[str]
    hits: int
    fetched: int
    new: int
    source: str | None


class SearchResults(Reply):
    hits: Annotated[int, Field(description="PubMed's count, summed over the searches.")]
    fetched: int
    new: Annotated[int, Field(description="Not in the pool before.")]
    searches: list[Search]
    articles: list[Row]
    total: int
    model: Model | None
    retracted: Annotated[list[Row], Field(description="Relevant articles that have been retracted.")] = []


def search_pubmed(
    workspace: Workspace,
    query: Annotated[Text | None, Field(description="Such as: amyloid[tiab] AND antibod*[tiab]")] = None,
    new_only: Annotated[
        bool, Field(description="List only new hits. Without a query, reruns every saved search.")
    ] = False,
    preview: Annotated[bool, Field(description="Only the count and the first hits. Adds and saves nothing.")] = False,
    project: Project = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> SearchResults:
    """Run a PubMed query, add all of its hits to the pool, and save it with the project. Try it with `preview` first.
    `new_only` is for coming back later: it ranks what is new, and tells of relevant articles since retracted."""
    from pubmed_triage.core import searching
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.screening import similarity_to_criteria
    from pubmed_triage.tools.rows import Scored

    review = open_review(workspace, project)
    queries = [query] if query else searching.saved_queries(workspace, review) if new_only and not preview else []
    if not queries:
        raise TriageError("Give a `query`. Only new_only does without one, once the project has a saved search.")
    done = (
        [searching.preview(workspace, review, queries[0], offset + limit)]
        if preview
        else searching.search(workspace, project, queries)
    )
    if new_only and not preview:
        searching.check_for_retractions(workspace, review)
    new = {article_id for one in done for article_id in one.new}
    fetched = list(dict.fromkeys(article_id for one in done for article_id in one.ids))
    ids = [article_id for article_id in fetched if article_id in new or not new_only]
    review = open_review(workspace, project)
    retracted = [at for at in review.labelled("relevant") if "retracted" in review.pool.members[at].kinds]
    scored = Scored.of(workspace, review, ids + retracted)
    if not preview:
        scored.remember_flags()
        similarity = {} if scored.scorer else similarity_to_criteria(workspace, review)
        ids = scored.best_first(sorted(ids, key=lambda article_id: -similarity.get(article_id, 0.0)))
    searches = [
        Search(
            query=one.query,
            translation=one.hits.translation,
            warnings=one.hits.warnings,
            hits=one.hits.total,
            fetched=len(one.ids),
            new=len(one.new),
            source=one.source,
        )
        for one in done
    ]
    return SearchResults(
        hits=sum(one.hits for one in searches),
        fetched=len(fetched),
        new=len(new),
        searches=searches,
        articles=scored.rows(ids[offset : offset + limit]),
        total=searches[0].hits if preview else len(ids),
        model=scored.model,
        retracted=scored.rows(retracted),
    )


class Neighbour(Row):
    links: Annotated[int, Field(description="How many of the given articles it directly cites or is cited by.")]
    why: str
    in_pool: bool


class Suggestion(Part):
    term: str
    catches: int


class Neighbours(Reply):
    neighbors: list[Neighbour]
    total: int
    new: Annotated[int, Field(description="Not in the pool before.")]
    seeds: int
    min_links: int
    coverage: Annotated[dict[str, dict[str, int]], Field(description="Given articles with a list from each source.")]
    model: Model | None
    missing: list[Missing]
    source: str | None = None
    missed_by_searches: Annotated[int, Field(description="Relevant articles that no saved search found.")] = 0
    suggested_terms: list[Suggestion] = []


def citation_neighbors(
    workspace: Workspace,
    pmids: OptionalPmids = None,
    direction: Annotated[Literal["references", "cited_by", "both"], AnyCase] = "both",
    min_links: Annotated[
        int | None, Field(ge=1, description="Default: 2 from the relevant articles, 1 from `pmids`.")
    ] = None,
    also: Annotated[
        Annotated[list[Literal["co_citation", "shared_references", "second_hop"]], Listed] | None,
        Field(description="Indirect routes, which also count toward min_links."),
    ] = None,
    add_to_pool: Annotated[bool, Field(description="Add every neighbour found to what the project screens.")] = False,
    project: Project = None,
    limit: Limit = 20,
    offset: Offset = 0,
) -> Neighbours:
    """Find papers that a search missed: those that cite, or are cited by, the given articles (by default all the
    relevant ones). They are ranked by the model's score together with the strength of their links."""
    from pubmed_triage.core.citations.search_gaps import search_gaps
    from pubmed_triage.core.citations.snowballing import snowball
    from pubmed_triage.core.retrieval import load_articles
    from pubmed_triage.tools.rows import Scored

    found = snowball(workspace, project, pmids, direction, also or [], min_links, add_to_pool)
    page = found.neighbours[offset : offset + limit]
    scored = Scored.of(workspace, found.review, [one.id for one in page])
    rows = [
        Neighbour(
            **row,
            links=one.links,
            why=one.why("given paper" if pmids else "relevant paper"),
            in_pool=one.id not in found.new,
        )
        for one, row in zip(page, scored.fields(load_articles(workspace, [one.id for one in page])), strict=True)
    ]
    extras: dict[str, Any] = {"source": found.source} if found.source else {}
    missed, suggestions = ([], []) if pmids else search_gaps(workspace, found.review)
    if missed:
        extras |= {"missed_by_searches": len(missed), "suggested_terms": suggestions}
    return Neighbours(
        neighbors=rows,
        total=len(found.neighbours),
        new=len(found.new),
        seeds=found.seeds,
        min_links=found.min_links,
        coverage=found.coverage,
        model=scored.model,
        missing=missing_rows(found.missing),
        **extras,
    )
