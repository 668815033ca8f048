"""The tool that follows a job."""

from typing import Annotated, Any

from pydantic import Field

from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.arguments import Name
from pubmed_triage.tools.replies import Part, Reply


class JobProgress(Part):
    doing: str
    done: int
    total: int
    seconds_left: Annotated[float | None, Field(description="For the current stage.")]


class JobStatus(Reply):
    job: str
    tool: str
    state: Annotated[str, Field(description="running, done, failed or cancelled")]
    progress: JobProgress
    result: Annotated[dict[str, Any] | None, Field(description="The reply that the call would have given.")]
    error: str | None


def check_job(
    workspace: Workspace,
    job: Name,
    cancel: bool = False,
    wait: Annotated[float, Field(ge=0, le=20, description="Seconds to wait for it to end.")] = 0,
) -> JobStatus:
    """Get the progress, time left and result of a job that another tool started, or cancel it. A failed or cancelled
    job leaves the labels and the model as they were."""
    from pubmed_triage.core import jobs

    found = jobs.cancel(workspace.home, job) if cancel else jobs.wait(workspace.home, job, wait)
    progress = JobProgress.model_validate(found)
    return JobStatus(
        job=found.id, tool=found.tool, state=found.state, progress=progress, result=found.result, error=found.error
    )
