"""Opens a user's file. Its content, not its name, decides the format."""

import gzip
import itertools
import json
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import openpyxl
from bs4 import UnicodeDammit

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.delimited import read_delimited, read_headerless
from pubmed_triage.core.files.marks import LabelChoice
from pubmed_triage.core.files.records import Contents
from pubmed_triage.core.files.tables import Row, find_columns, header_position, read_table
from pubmed_triage.core.files.tagged import MEDLINE_START, RIS_START, read_medline, read_ris
from pubmed_triage.core.files.unpacking import open_unpacked
from pubmed_triage.core.limits import MAX_FILE_BYTES, MAX_RECORDS_PER_FILE, MAX_UNPACKED_BYTES
from pubmed_triage.core.sources.pubmed_xml import BadXml, read_pubmed_xml

_MAX_LINES = 10_000_000
_MAX_COLUMNS = 1000


def _refuse_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TriageError(f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB. Split it.")


def read_lines(stream: IO[bytes]) -> list[str]:
    text = UnicodeDammit(stream.read(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if not text.strip():
        raise TriageError("The file is empty. Check that it is the right one.")
    if "\0" in text:
        raise TriageError("The file is not text. Save it as CSV, xlsx or RIS.")
    if max(text.count("\n"), text.count("\r")) > _MAX_LINES:
        raise TriageError(f"The file has more than {_MAX_LINES:,} lines. Split it.")
    return [line + "\n" for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")]


def read_file(path: Path, choice: LabelChoice | None = None) -> Contents:
    choice = choice or LabelChoice()
    with open_unpacked(path) as stream:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TriageError(f"{path.name!r} is larger than the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        _refuse_unpacked(stream.seek(MAX_UNPACKED_BYTES + 1) if isinstance(stream, gzip.GzipFile) else 0)
        stream.seek(0)
        opening = stream.read(4096)
        stream.seek(0)
        if opening.startswith(b"PK\x03\x04"):
            contents = _read_workbook(stream, choice)
        elif opening.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith((b"<?", b"<!", b"<Pub")):
            contents = _read_xml(stream)
        else:
            contents = _read_text(read_lines(stream), choice)
    if choice.column and contents.format in ("ris", "nbib", "xml"):
        raise TriageError(f"label_column {choice.column!r} applies to tables, and this file is {contents.format}.")
    if not contents.records:
        bad = f" ({len(contents.skipped)} are unreadable, from {contents.skipped[0].place})" if contents.skipped else ""
        raise TriageError(f"{path.name!r} holds no usable records{bad}. Each needs a PMID, a DOI or a title.")
    return contents


def _read_text(lines: list[str], choice: LabelChoice) -> Contents:
    for line in lines[:200]:
        if RIS_START.match(line):
            return read_ris(lines)
        if MEDLINE_START.match(line):
            return read_medline(lines)
    if next((line for line in lines if line.strip()), "").lstrip().startswith("{"):
        return _read_json_lines(lines, choice)
    if sum(len(line) > 1 for line in lines) > 2 * MAX_RECORDS_PER_FILE:
        raise TriageError(f"The table has more than {MAX_RECORDS_PER_FILE:,} rows. Split it.")
    return read_delimited(lines, choice)


def _read_xml(stream: IO[bytes]) -> Contents:
    contents = Contents("xml")
    number = 0
    try:
        for number, article in enumerate((one for one in read_pubmed_xml(stream) if isinstance(one, Article)), 1):
            contents.add(f"record {number}", replace(article, id=""))
    except BadXml as error:
        if not contents.records:
            raise
        contents.skip(f"record {number + 1}", f"{error} Nothing after that was read.")
    return contents


def _as_cell(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)


def _read_json_lines(lines: list[str], choice: LabelChoice) -> Contents:
    contents, objects = Contents("jsonl"), {}
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                objects[f"line {number}"] = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            contents.skip(f"line {number}", "It is not one whole JSON object.")
    header = list(dict.fromkeys(key for one in objects.values() for key in one))[:_MAX_COLUMNS]
    if not find_columns(header):
        raise TriageError("JSON must have one object per line, each with a pmid, doi or title.")
    rows = [(place, [_as_cell(one.get(key)) for key in header]) for place, one in objects.items()]
    read_table(header, rows, choice, contents)
    return contents


def _sheets(stream: IO[bytes]) -> Iterator[list[Row]]:
    try:
        _refuse_unpacked(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record a size that would cut the sheet short.
            name = f"sheet {sheet.title!r}, " if len(book.worksheets) > 1 else ""
            values = itertools.islice(sheet.iter_rows(values_only=True), 2**20)
            yield [
                (f"{name}row {number}", [_as_cell(value) for value in row[:_MAX_COLUMNS]])
                for number, row in enumerate(values, 1)
                if any(value is not None for value in row)
            ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError):
        raise TriageError("The file is a zip archive but not a readable xlsx workbook. Unpack or resave it.") from None


def _read_workbook(stream: IO[bytes], choice: LabelChoice) -> Contents:
    contents, sheets = Contents("xlsx"), list(_sheets(stream))
    tables = [(rows, at) for rows in sheets if (at := header_position([cells for _, cells in rows])) is not None]
    if not tables:
        return read_headerless(next(filter(None, sheets), []), choice, contents)
    for rows, at in tables:
        width = max(len(cells) for _, cells in rows)
        read_table(rows[at][1] + [""] * (width - len(rows[at][1])), rows[at + 1 :], choice, contents)
    return contents
