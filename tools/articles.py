"""Tools that read articles."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.sections.headings import Section
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import CardLimit, Listed, Offset, OptionalPmids, Pmids, Project, Text
from pubmed_triage.tools.facts import decision_fields, fitting
from pubmed_triage.tools.replies import Missing, Part, Reply, Vote, missing_rows

_DETAILS = ("authors", "mesh", "keywords", "publication_types", "language", "references")
Sections = Annotated[list[Annotated[Section, BeforeValidator(lambda name: str(name).upper())]], Listed]


class Fetched(Part):
    id: str
    pmid: str | None
    doi: str | None
    title: str
    journal: str
    year: int | None
    abstract: str
    label: str | None
    retracted: bool
    flags: list[str] = []
    proposed: str | None = None
    reason: str = ""
    note: str = ""
    votes: list[Vote] = []
    authors: list[str] = []
    mesh: list[str] = []
    keywords: list[str] = []
    publication_types: list[str] = []
    language: str = ""
    references: Annotated[list[str] | None, Field(description="Null where they are unknown.")] = None


class FetchedArticles(Reply):
    articles: list[Fetched]
    total: int
    missing: list[Missing]


def fetch_article(
    workspace: Workspace,
    pmids: Pmids,
    sections: Annotated[Sections | None, Field(description="Only these parts of each abstract.")] = None,
    details: Annotated[
        bool, Field(description="Also authors, MeSH, keywords, types, language and references.")
    ] = False,
    project: Project = None,
    limit: CardLimit = None,
    offset: Offset = 0,
) -> FetchedArticles:
    """Read articles: title, journal, abstract, any label, and whether they were retracted. Fetches from PubMed what
    is not stored, and adds nothing to the project. To rank articles, use score_pmids."""
    from pubmed_triage.core.citations.gathering import add_references
    from pubmed_triage.core.retrieval import load_articles, locate
    from pubmed_triage.core.review import open_review
    from pubmed_triage.core.sections.sectioner import only_sections

    open_review(workspace, project)
    found = locate(workspace, pmids)
    page = found.ids[offset : offset + (limit or 10)]
    if details:
        add_references(workspace, page)
    articles, review = load_articles(workspace, page, details), open_review(workspace, project)
    if sections:
        articles = only_sections(workspace, articles, sections)
    names = ("id", "pmid", "doi", "title", "journal", "year", "abstract", "retracted", *_DETAILS * details)
    rows = [
        Fetched(**{name: getattr(article, name) for name in names}, **decision_fields(review, article))
        for article in (articles if limit else fitting(articles))
    ]
    return FetchedArticles(articles=rows, total=len(found.ids), missing=missing_rows(found.missing))


class Sentence(Part):
    text: str
    section: Section
    predicted: Annotated[bool, Field(description="False where the authors' own heading gave the section.")]


class Sectioned(Part):
    id: str | None
    sentences: list[Sentence]


class SectionedAbstracts(Reply):
    abstracts: list[Sectioned]
    total: int
    missing: list[Missing]


def section_abstract(
    workspace: Workspace,
    pmids: OptionalPmids = None,
    text: Annotated[Text | None, Field(description="A pasted abstract, instead of pmids.")] = None,
    limit: CardLimit = None,
    offset: Offset = 0,
) -> SectionedAbstracts:
    """Divide abstracts into sentences, each marked BACKGROUND, OBJECTIVE, METHODS, RESULTS or CONCLUSIONS. The
    authors' headings are used where they exist. To read only some sections, use fetch_article with `sections`."""
    from pubmed_triage.core.retrieval import Found, load_articles, locate
    from pubmed_triage.core.sections.sectioner import sectioned

    if (pmids is None) == (text is None):
        raise TriageError("Give either `pmids` or the `text` of an abstract.")
    found = locate(workspace, pmids) if pmids else Found([""])
    page = found.ids[offset : offset + (limit or 10)]
    articles = load_articles(workspace, page) if pmids else [Article(at, abstract=text or "") for at in page]
    if not limit:
        # Marking each sentence makes an abstract about a third longer.
        articles = fitting(articles, growth=1.35)
    sentences = sectioned(workspace, articles)
    if empty := [article.id for article in articles if not sentences[article.id]]:
        workspace.note(f"These have no abstract: {', '.join(empty)}.")
    rows = [
        Sectioned(id=one.id or None, sentences=[Sentence(**s._asdict()) for s in sentences[one.id]]) for one in articles
    ]
    return SectionedAbstracts(abstracts=rows, total=len(found.ids), missing=missing_rows(found.missing))
