"""Export formats. Each is read back by our import; CSV, TSV, xlsx and RIS by ASReview too."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import openpyxl
import rispy
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from pubmed_triage.core.articles import Article
from pubmed_triage.core.files.records import tidy
from pubmed_triage.core.files.tagged import OWN_NOTE


@dataclass(frozen=True)
class ExportRow:
    article: Article
    label: str | None = None
    proposed: str | None = None
    score: float | None = None
    reason: str = ""
    note: str = ""
    reviewer: str = ""
    set_aside: str = ""


_DECISION_COLUMNS = ("label", "proposed", "score", "reason", "note", "reviewer", "set_aside")
_ARTICLE_COLUMNS = (
    *("id", "pmid", "doi", "title", "authors", "journal", "year", "abstract"),
    *("mesh", "keywords", "publication_types", "language", "retracted"),
)
_COLUMNS = (*_ARTICLE_COLUMNS[:4], *_DECISION_COLUMNS, *_ARTICLE_COLUMNS[4:], "asreview_label")


def _values(row: ExportRow) -> dict[str, object]:
    values = {name: getattr(row.article if name in _ARTICLE_COLUMNS else row, name) for name in _COLUMNS[:-1]}
    return values | {"asreview_label": {"relevant": 1, "irrelevant": 0}.get(row.label or "")}


def _cells(row: ExportRow) -> list[object]:
    return ["; ".join(value) if isinstance(value, tuple) else value for value in _values(row).values()]


def _write_delimited(rows: Iterable[ExportRow], path: Path, separator: str) -> int:
    count = 0
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, delimiter=separator)
        writer.writerow(_COLUMNS)
        for row in rows:
            # An apostrophe keeps a spreadsheet from running the cell as a formula.
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and re.match(r"['\s]*[-=+@]", cell) else cell
                for cell in _cells(row)
            )
            count += 1
    return count


def _write_xlsx(rows: Iterable[ExportRow], path: Path) -> int:
    book, count = openpyxl.Workbook(write_only=True), 0
    sheet = book.create_sheet("Articles")
    sheet.append(_COLUMNS)

    def as_text(value: str) -> object:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"  # openpyxl would store "=..." as a formula.
        return cell

    for row in rows:
        sheet.append([as_text(value) if isinstance(value, str) and value else value for value in _cells(row)])
        count += 1
    book.save(path)
    return count


def _write_lines(lines: Iterable[str], path: Path) -> int:
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        return sum(stream.write(f"{line}\n") > 0 for line in lines)


class _RisWriter(rispy.RisWriter):  # type: ignore[misc]
    def set_header(self, count: int) -> str:
        return ""


def _ris_record(row: ExportRow) -> str:
    article = row.article
    decision = {name: value for name in _DECISION_COLUMNS if (value := getattr(row, name)) not in (None, "")}
    mark = f"ASReview_{row.label if row.label in ('relevant', 'irrelevant') else 'not_seen'}"
    entry: dict[str, object] = {
        "type_of_reference": "JOUR",
        "title": article.title,
        "authors": list(map(tidy, article.authors)),
        "journal_name": article.journal,
        "year": str(article.year or ""),
        "abstract": article.abstract,
        "doi": article.doi,
        "accession_number": article.pmid,
        "name_of_database": article.pmid and "PubMed",
        "keywords": list(map(tidy, article.keywords)),
        "language": article.language,
        "notes": [mark, OWN_NOTE + json.dumps(decision)],
    }
    # A line break inside a value could pass for a new tag.
    entry = {key: tidy(value) if isinstance(value, str) else value for key, value in entry.items() if value}
    return str(rispy.dumps([entry], implementation=_RisWriter))


WRITERS: dict[str, Callable[[Iterable[ExportRow], Path], int]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".xlsx": _write_xlsx,
    ".ris": lambda rows, path: _write_lines(map(_ris_record, rows), path),
    ".jsonl": lambda rows, path: _write_lines((json.dumps(_values(row)) for row in rows), path),
    ".txt": lambda rows, path: _write_lines((row.article.pmid for row in rows if row.article.pmid), path),
}
"""By file name ending. Each returns how many articles it wrote."""
