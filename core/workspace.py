"""What one call works with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings

Progress = Callable[[int, int, str], None]
"""Called with steps done, steps in all and what is being done. It may raise, to cancel the work."""


class NeedsJob(Exception):
    """The call is heavy, and must start again in a process of its own. Raised before anything is changed."""


@dataclass
class Workspace:
    settings: Settings
    progress: Progress = lambda done, total, doing: None
    is_heavy_job: bool = False
    notes: list[str] = field(default_factory=list)
    """What the user should know besides the answer, such as a service that was down."""

    @property
    def home(self) -> Path:
        return self.settings.home

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def require_heavy_job(self) -> None:
        if not self.is_heavy_job:
            raise NeedsJob

    def user_path(self, given: str) -> Path:
        """A path that a caller named, kept inside the exchange folder where there is one."""
        if "\0" in given:
            raise TriageError(f"{given!r} is not a path.")
        path, exchange = Path(given.strip().strip('"')), self.settings.exchange
        if exchange is None:
            return path.expanduser().resolve()
        # Checked as written too: on Windows, resolving a network path would already contact its host.
        inside = exchange / path
        if not (inside.is_relative_to(exchange) and inside.resolve().is_relative_to(exchange)):
            raise TriageError(f"{given!r} is outside this server's exchange folder. Give a name inside it.")
        return inside.resolve()

    def output_path(self, given: str, overwrite: bool) -> Path:
        path = self.user_path(given)
        if path.is_dir() or not path.parent.is_dir():
            raise TriageError(f"{given!r} cannot be written. Give a file name in a folder that exists.")
        if path.exists() and not overwrite:
            raise TriageError(f"{given!r} exists already. Choose another name, or pass overwrite=true.")
        return path
