"""Tools that read and write files."""

from typing import Annotated

from pydantic import Field

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import FilePath, Limit, Listed, Name, Project, Shelf
from pubmed_triage.tools.facts import counts_of
from pubmed_triage.tools.replies import Counts, Part, Reply

Values = Annotated[list[str], Listed]


class Skipped(Part):
    place: str
    reason: str


class Conflict(Part):
    id: str
    in_file: list[str]
    label: str | None


class Imported(Reply):
    format: str
    source: str
    records: Annotated[int, Field(description="Equals added + duplicates + skipped_total.")]
    added: int
    duplicates: int
    labelled: int
    skipped: list[Skipped]
    skipped_total: int
    conflicts: list[Conflict]
    conflicts_total: int
    columns: dict[str, str]
    doubtful_columns: dict[str, dict[str, int]] = {}
    counts: Counts


def import_file(
    workspace: Workspace,
    path: FilePath,
    label_column: Annotated[
        Name | None, Field(description="The column with the decisions, where it is not plain.")
    ] = None,
    relevant_values: Annotated[
        Values | None, Field(description='Its values that mean relevant, such as ["Useful"].')
    ] = None,
    irrelevant_values: Annotated[
        Values | None, Field(description="Default: every other value that is not blank.")
    ] = None,
    project: Project = None,
    limit: Limit = 50,
) -> Imported:
    """Add a file's records and labels to the project: CSV, TSV, xlsx, RIS, PubMed's nbib or XML, JSON Lines, or a list
    of PMIDs or DOIs, gzipped or not. Duplicates merge, PubMed fills the gaps, and no decision is overwritten. If the
    reply has `doubtful_columns`, ask the user what their values mean and import again."""
    from pubmed_triage.core import importing
    from pubmed_triage.core.files.marks import LabelChoice

    if irrelevant_values and not relevant_values:
        raise TriageError("irrelevant_values needs relevant_values beside it.")
    choice = LabelChoice(label_column, relevant_values or (), irrelevant_values or ())
    done = importing.import_file(workspace, project, workspace.user_path(path), choice)
    contents = done.contents
    for note in contents.notes[:10]:
        workspace.note(note)
    if len(contents.notes) > 10:
        workspace.note(f"There are {len(contents.notes) - 10} more such rows.")
    reply = Imported(
        format=contents.format,
        source=done.source,
        records=len(contents.records) + len(contents.skipped),
        added=done.added,
        duplicates=len(contents.records) - done.added,
        labelled=done.labelled,
        skipped=[Skipped.model_validate(one) for one in contents.skipped[:limit]],
        skipped_total=len(contents.skipped),
        conflicts=[Conflict.model_validate(one) for one in done.conflicts[:limit]],
        conflicts_total=len(done.conflicts),
        columns=contents.columns,
        counts=counts_of(done.review),
    )
    if contents.doubtful_columns:
        reply.doubtful_columns = contents.doubtful_columns
        workspace.note(
            "The records are in, but no labels were read from `doubtful_columns`, whose meaning is not certain. "
            "Ask the user, then import again with label_column and relevant_values."
        )
    if done.conflicts:
        workspace.note("Where labels conflict, none was overwritten. add_label settles each.")
    return reply


class Exported(Reply):
    written: int
    path: str


def export_articles(
    workspace: Workspace,
    path: FilePath,
    label: Annotated[Shelf | None, Field(description="Default: the whole pool.")] = None,
    overwrite: bool = False,
    project: Project = None,
) -> Exported:
    """Write the project's articles to a file, best first, with labels, scores, reasons and notes. The name's ending
    picks the format: .csv, .tsv, .xlsx, .ris, .jsonl, .txt for PMIDs alone, or .graphml for the citation graph."""
    from pubmed_triage.core.exporting import export, require_known_format
    from pubmed_triage.core.review import open_review
    from pubmed_triage.tools.rows import Scored

    target = workspace.output_path(path, overwrite)
    require_known_format(target)
    review = open_review(workspace, project)
    scored = Scored.of(workspace, review, review.shelf(label))
    ids = scored.best_first(review.shelf(label))
    written = export(workspace, review, ids, scored.scores(), target)
    if target.suffix.lower() == ".txt" and written < len(ids):
        workspace.note(f"{len(ids) - written} articles have no PMID and were left out. Other formats hold them all.")
    return Exported(written=written, path=str(target))


class Report(Reply):
    path: str
    nodes: int
    edges: int


def show_report(
    workspace: Workspace,
    path: Annotated[FilePath | None, Field(description="An .html file. Default: one in the data folder.")] = None,
    overwrite: bool = False,
    project: Project = None,
) -> Report:
    """Write one HTML page that works offline, with the citation graph, screening progress, the PRISMA flow, model
    quality and a methods paragraph, and return a summary picture. It draws stored citations: citation_neighbors
    gathers more."""
    from pubmed_triage.core.report import page, picture
    from pubmed_triage.core.report.contents import report_contents
    from pubmed_triage.core.review import open_review

    review = open_review(workspace, project)
    default = (workspace.settings.exchange or workspace.home / "reports") / f"report-{review.project.id}.html"
    target = workspace.output_path(path, overwrite) if path else default
    if target.suffix.lower() not in (".html", ".htm"):
        raise TriageError(f"{path!r} must end in .html.")
    contents = report_contents(workspace, review)
    page.write(contents, target)
    reply = Report(path=str(target), nodes=len(contents["graph"]["nodes"]), edges=len(contents["graph"]["edges"]))
    reply._picture, reply._app_data = picture.draw(contents), contents
    return reply
