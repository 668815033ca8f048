"""Runs a tool: at once, as a job when it outlasts the host's patience, or in a process of its own when it is heavy."""

import logging
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from pubmed_triage.core import jobs
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import NeedsJob, Workspace
from pubmed_triage.tools.catalogue import tool_named

PATIENCE_SECONDS = 25.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    data: dict[str, Any]
    picture: bytes | None = None
    app_data: dict[str, Any] | None = None


def start_job(settings: Settings, name: str, arguments: Mapping[str, Any]) -> jobs.Job:
    return jobs.spawn(settings, name, dict(arguments), "pubmed_triage.tools.worker")


def _pending(job: jobs.Job) -> Answer:
    return Answer(
        {"job": job.id, "notes": [f"{job.tool} goes on as a job. check_job gives its progress and its result."]}
    )


def run_tool(workspace: Workspace, name: str, arguments: Mapping[str, Any]) -> Answer:
    """Raises only TriageError, whose text is safe to show."""
    from pubmed_triage.core.store.connection import release

    tool = tool_named(name)
    try:
        try:
            reply = tool.function(workspace, **tool.check(arguments))
        except NeedsJob:
            return _pending(start_job(workspace.settings, name, arguments))
        if workspace.notes:
            reply.notes = workspace.notes
        return Answer(reply.model_dump(mode="json", exclude_unset=True), reply._picture, reply._app_data)
    except TriageError:
        raise
    except OSError as error:
        raise TriageError(
            f"{name} could not use the disk: {error.strerror}. Check the free space and the permissions."
        ) from error
    except Exception as error:
        log.exception("%s failed", name)
        raise TriageError(
            f"{name} failed unexpectedly ({type(error).__name__}). The server's log has the details."
        ) from error
    finally:
        release()


def finish(settings: Settings, job: jobs.Job, outcome: "Future[Answer]") -> None:
    error = outcome.exception()
    if error is None:
        job.state, job.result, job.doing, job.done = "done", outcome.result().data, "Finished", job.total
    elif isinstance(error, jobs.Cancelled):
        job.state = "cancelled"
    else:
        job.state, job.error = "failed", str(error)
    job.seconds_left = None
    jobs.save(settings.home, job)


def run_into(outcome: "Future[Answer]", workspace: Workspace, job: jobs.Job) -> None:
    try:
        outcome.set_result(run_tool(workspace, job.tool, job.arguments))
    except (TriageError, jobs.Cancelled) as error:
        outcome.set_exception(error)


def answer_in_time(settings: Settings, name: str, arguments: Mapping[str, Any]) -> Answer:
    job, outcome = jobs.Job(name, dict(arguments)), Future[Answer]()
    workspace = Workspace(settings, jobs.Tracker(settings.home, job))
    threading.Thread(target=run_into, args=(outcome, workspace, job), daemon=True).start()
    try:
        return outcome.result(PATIENCE_SECONDS)
    except TimeoutError:
        jobs.adopt(settings.home, job)
        outcome.add_done_callback(lambda _: finish(settings, job, outcome))
        return _pending(job)
