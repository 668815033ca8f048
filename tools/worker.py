"""A heavy job's own process: python -m pubmed_triage.tools.worker JOB"""

import sys
from concurrent.futures import Future

from pubmed_triage.core import jobs
from pubmed_triage.core.settings import Settings
from pubmed_triage.core.workspace import Workspace
from pubmed_triage.tools.running import Answer, finish, run_into


def main(job_id: str) -> None:
    settings = Settings.from_environment()
    job, outcome = jobs.claim(settings.home, job_id), Future[Answer]()
    workspace = Workspace(settings, jobs.Tracker(settings.home, job), is_heavy_job=True)
    with jobs.heavy_turn(settings.home, workspace.progress):
        run_into(outcome, workspace, job)
        finish(settings, job, outcome)


if __name__ == "__main__":
    main(sys.argv[1])
