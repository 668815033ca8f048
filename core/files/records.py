"""What reading a file gives, whatever its format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from pubmed_triage.core.articles import Article, Label
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.limits import MAX_RECORDS_PER_FILE, MAX_TEXT_CHARACTERS


@dataclass(frozen=True)
class Mark:
    """A decision that a file holds about a record."""

    label: Label
    reviewer: str = ""
    reason: str = ""
    note: str = ""
    is_proposal: bool = False


@dataclass(frozen=True)
class Record:
    place: str
    """Where a person finds it in the file, such as "line 12"."""
    article: Article
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class Skipped:
    place: str
    reason: str


@dataclass
class Contents:
    format: str
    records: list[Record] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """Our name for each column that was used, with the file's name for it."""
    doubtful_columns: dict[str, dict[str, int]] = field(default_factory=dict)
    """Columns that may hold labels but were not read, with their commonest values."""
    notes: list[str] = field(default_factory=list)

    def add(self, place: str, article: Article, marks: Iterable[Mark] = ()) -> None:
        if not (article.pmid or article.doi or article.title or article.abstract):
            self.skip(place, "It has no PMID, DOI, title or abstract.")
        elif max(len(article.title), len(article.abstract)) > MAX_TEXT_CHARACTERS:
            self.skip(place, f"Its text is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters.")
        else:
            self._check_room()
            self.records.append(Record(place, article, tuple(marks)))

    def skip(self, place: str, reason: str) -> None:
        self._check_room()
        self.skipped.append(Skipped(place, reason))

    def _check_room(self) -> None:
        if len(self.records) + len(self.skipped) >= MAX_RECORDS_PER_FILE:
            raise TriageError(f"The file has more than {MAX_RECORDS_PER_FILE:,} records. Split it.")


def read_year(text: str) -> int | None:
    match = re.search(r"(?<!\d)(1[6-9]|20)\d\d(?!\d)", text.replace(",", "") if len(text) == 5 else text)
    return int(match[0]) if match else None


def tidy(text: str) -> str:
    return " ".join(text.split())
