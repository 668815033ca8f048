"""Every tool, in the order of a reviewer's work."""

from pubmed_triage.core.errors import TriageError
from pubmed_triage.tools import articles, files, finding, jobs, labels, models, projects, scoring, screening
from pubmed_triage.tools.definition import Tool

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(projects.project_status, read_only=True),
        Tool(projects.set_project),
        Tool(finding.search_pubmed, open_world=True),
        Tool(files.import_file, open_world=True),
        Tool(screening.next_batch, open_world=True),
        Tool(labels.add_label, open_world=True),
        Tool(labels.undo_label, idempotent=False),
        Tool(screening.check_stopping, read_only=True),
        Tool(scoring.score_pmids, open_world=True),
        Tool(articles.fetch_article, read_only=True, open_world=True),
        Tool(articles.section_abstract, read_only=True, open_world=True),
        Tool(scoring.find_articles, read_only=True),
        Tool(finding.citation_neighbors, open_world=True),
        Tool(models.retrain, idempotent=False, open_world=True),
        Tool(models.compare_models, idempotent=False, open_world=True),
        Tool(jobs.check_job),
        Tool(files.export_articles, destructive=True),
        Tool(files.show_report, destructive=True),
    )
}


def tool_named(name: str) -> Tool:
    if name not in TOOLS:
        raise TriageError(f"There is no tool {name[:60]!r}. The tools are {', '.join(TOOLS)}.")
    return TOOLS[name]
