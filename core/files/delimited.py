"""CSV, TSV and plain lists of ids."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.marks import LabelChoice, label_of
from pubmed_triage.core.files.records import Contents
from pubmed_triage.core.files.tables import HEADER_WITHIN_ROWS, Row, find_columns, header_position, read_table
from pubmed_triage.core.identifiers import read_doi, read_pmid, split_ids

_SEPARATORS = "\t,;|"
# Scopus puts a paper's whole reference list in one cell.
csv.field_size_limit(2**24)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: 2**20]], delimiter=separator, skipinitialspace=True), [])


def _is_id(text: str) -> bool:
    return bool(read_pmid(text) or (read_doi(text) and len(text.split()) <= 2))


def _swallows_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether a cell of several lines is really rows between two stray quotes."""
    first, second = (line.replace('"', "").strip("\n").split(separator) for line in lines[:2])
    return len(first) == len(second) == width and any(
        (_is_id(above) and _is_id(below)) or (label_of(above) and label_of(below))
        for above, below in zip(first, second, strict=True)
    )


def _rows(lines: Sequence[str], start: int, separator: str, width: int, contents: Contents) -> Iterator[Row]:
    while start < len(lines):
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        place = f"line {start + 1}"
        try:
            cells = next(reader)
            if reader.line_num > 1 and _swallows_rows(lines[start : start + 2], separator, width):
                raise csv.Error
        except csv.Error:
            # A stray quote costs at most its own line.
            readings = (_cells(lines[start], separator), lines[start].rstrip("\n").split(separator))
            if whole := next((one for one in readings if len(one) == width and "\n" not in one[-1]), None):
                yield place, whole
            else:
                contents.skip(place, "A quotation mark opens a cell and never closes it.")
            start += 1
        else:
            yield place, cells
            start += reader.line_num


def read_delimited(lines: Sequence[str], choice: LabelChoice) -> Contents:
    top = {separator: [_cells(line, separator) for line in lines[:HEADER_WITHIN_ROWS]] for separator in _SEPARATORS}
    headers = [(separator, at) for separator in top if (at := header_position(top[separator])) is not None]
    if not headers:
        separator = max(_SEPARATORS, key=lambda one: sum(len(row) > 1 for row in top[one]))
        if not any(len(row) > 1 for row in top[separator]):
            separator = " "
        rows = ((f"line {number}", _cells(line, separator)) for number, line in enumerate(lines, 1))
        return read_headerless(list(rows), choice, Contents("list"))
    separator, at = max(headers, key=lambda pair: (len(find_columns(row := top[pair[0]][pair[1]])), len(row)))
    header, contents = top[separator][at], Contents("tsv" if separator == "\t" else "csv")
    if len(header) == 1 and find_columns(header).keys() & {"pmid", "doi"}:
        rows = ((f"line {number}", [line.strip()]) for number, line in enumerate(lines[at + 1 :], at + 2))
        return _read_id_list(list(rows), choice, contents)
    read_table(header, list(_rows(lines, at + 1, separator, len(header), contents)), choice, contents)
    return contents


def _ids(cells: Sequence[str]) -> list[str]:
    """The row's ids, if it holds nothing else: "Search of 2024" must not give PMID 2024."""
    pieces = split_ids(" ".join(cells))
    return pieces if all(map(_is_id, pieces)) else []


def read_headerless(rows: Sequence[Row], choice: LabelChoice, contents: Contents) -> Contents:
    """A list of ids, or a table whose id column has no name that we know."""
    rows = [(place, cells) for place, raw in rows if any(cells := [cell.strip() for cell in raw])]
    wide = [cells for _, cells in rows if sum(map(bool, cells)) > 1 and not read_pmid(" ".join(cells))]
    columns = list(itertools.zip_longest(*wide[:1000], fillvalue=""))
    # Labels, years and row numbers are numbers too, but short ones.
    shares = [sum(_is_id(cell) and len(cell) > 4 for cell in column) / len(column) for column in columns]
    others = [at for at, column in enumerate(columns) if not shares[at] and any(column)]
    if len(wide) * 2 > len(rows) and len(wide) > 1 and others and max(shares) >= 0.5:
        at = shares.index(max(shares))
        if not _is_id(wide[0][at] if at < len(wide[0]) else ""):
            raise TriageError(f"No column is named pmid, doi or title. If column {at + 1} holds PMIDs, name it pmid.")
        header = ["pmid" if column == at else f"column {column + 1}" for column in range(len(columns))]
        read_table(header, rows, choice, contents)
        return contents
    if sum(bool(_ids(cells)) for _, cells in rows) * 2 < max(1, len(rows) - 3):
        raise TriageError(
            "The file is not CSV, TSV, xlsx, RIS, nbib, PubMed XML, JSON Lines or a list of PMIDs or DOIs. "
            f"A table needs a column named pmid, doi or title within its first {HEADER_WITHIN_ROWS} rows."
        )
    return _read_id_list(list(itertools.dropwhile(lambda row: not _ids(row[1]), rows)), choice, contents)


def _read_id_list(rows: Sequence[Row], choice: LabelChoice, contents: Contents) -> Contents:
    if choice.column:
        raise TriageError(f"The file is a plain list of ids, with no column {choice.column!r}.")
    for place, cells in rows:
        text = " ".join(cells).strip('" ')
        if re.fullmatch(r"\d{1,3}(?:[,.'\s]\d{3}){2}|\d+,0", text):
            text = re.sub(r",0$|\D", "", text)
        found = _ids([text])
        for piece in found:
            contents.add(place, Article("", pmid=read_pmid(piece), doi=read_doi(piece)))
        if not found and text.strip(",; "):
            contents.skip(place, "It is not a PMID or a DOI.")
    return contents
