"""Rows under a header, from any table format, as records."""

import re
from collections.abc import Sequence

from pubmed_triage.core.articles import Article
from pubmed_triage.core.files.marks import (
    LabelChoice,
    column_key,
    commonest_values,
    label_of,
    rayyan_marks,
    read_label_columns,
)
from pubmed_triage.core.files.records import Contents, Mark, read_year, tidy
from pubmed_triage.core.identifiers import read_doi, read_pmid

Row = tuple[str, list[str]]
"""A row's place in the file, and its cells."""

HEADER_WITHIN_ROWS = 50
# Each field's column names, best first, in lower case and without spaces or punctuation.
_NAMES = {
    "pmid": "pmid pmids pubmedid pubmedids medlinepmid pubmed pubmedurl pubmedlink idspmid pubmedidpmid",
    "doi": "doi dois idsdoi doiurl doilink",
    "title": "title articletitle titleprimary primarytitle documenttitle papertitle ti displayname",
    "abstract": "abstract abstractnote abstracttext notesabstract ab",
    "journal": "journal journaltitle journalname sourcetitle journalbook publicationtitle periodicalfull "
    "primarylocationsourcedisplayname secondarytitle publication parenttitle source",
    "year": "year publicationyear publishedyear pubyear publicationdate pubdate datepublished py",
    "authors": "authors author authornames authorsprimary authorshipsauthordisplayname",
    "mesh": "mesh meshterms meshheadings",
    "keywords": "keywords authorkeywords",
    "publication_types": "publicationtypes publicationtype documenttype doctype",
    "language": "language languageoforiginaldocument articlelanguage",
    "url": "url link",
    "extra": "extra",
    "notes": "notes",
    "note": "note",
    "reason": "reason exclusionreason reasonforexclusion",
    "reviewer": "reviewer",
    "proposed": "proposed",
}
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3}){2}")
_NO_ID = {"", "0", "0.0", "-", "na", "n/a", "nan", "none", "null", "#n/a"}


def find_columns(header: Sequence[str]) -> dict[str, int]:
    """Each field's position, or nothing if this is no header: one names a PMID, DOI, title or abstract."""
    keys = [column_key(name[:80]) for name in header]
    found = {
        field: keys.index(name)
        for field, names in _NAMES.items()
        if (name := next((name for name in names.split() if name in keys), None))
    }
    return found if found.keys() & {"pmid", "doi", "title", "abstract"} else {}


def header_position(rows: Sequence[Sequence[str]]) -> int | None:
    """Titles and search details often stand above the header, and a title may even read "PMIDs"."""
    sizes = [(len(find_columns(row)), sum(map(bool, row))) for row in rows[:HEADER_WITHIN_ROWS]]
    return sizes.index(max(sizes)) if any(known for known, _ in sizes) else None


def _cell(text: str) -> str:
    """Undoes the two ways of keeping a cell from being run as a formula: a leading ' and ="..."."""
    return re.sub(r"""^'(?='*[-=+@]|\d+$)|^="(.*)"$""", r"\1", text.strip()) if text[:1] in "'=" else text.strip()


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(tidy, re.split(r"[;|]", text))))


def _article(cells: dict[str, str]) -> Article:
    pmid, url = cells["pmid"], cells["url"]
    in_extra = re.search(r"\bPMID: *(\d+)", cells["extra"])  # Zotero keeps the PMID there.
    return Article(
        id="",
        pmid=read_pmid(re.sub(r"\D", "", pmid) if _GROUPED_DIGITS.fullmatch(pmid) else pmid)
        or (read_pmid(url) if "/" in url else None)
        or (read_pmid(in_extra[1]) if in_extra else None),
        doi=read_doi(cells["doi"]) or read_doi(pmid),
        title=tidy(cells["title"]),
        journal=tidy(cells["journal"]),
        year=read_year(cells["year"]),
        abstract="" if cells["abstract"] == "[No abstract available]" else tidy(cells["abstract"]),
        authors=_items(cells["authors"] if ";" in cells["authors"] else cells["authors"].replace(" and ", ";")),
        mesh=_items(cells["mesh"]),
        keywords=_items(cells["keywords"]),
        publication_types=_items(cells["publication_types"]),
        language=cells["language"],
    )


def read_table(header: Sequence[str], rows: Sequence[Row], choice: LabelChoice, contents: Contents) -> None:
    header = [tidy(name)[:80] for name in header]
    positions = find_columns(header)
    has_id = [positions[field] for field in ("pmid", "doi", "title", "abstract") if field in positions]
    table: list[Row] = []
    for place, raw in rows:
        cells = [_cell(text) for text in raw] + [""] * (len(header) - len(raw))
        if not any(cells) or cells[: len(header)] == header:
            continue
        if any(cells[len(header) :]):
            contents.skip(place, "It has more cells than the header. Put quotes around text that holds the separator.")
        elif len(header) > 2 and not any(cells[1:]) and 0 not in has_id:
            contents.notes.append(f"The divider at {place} was passed over.")
        else:
            table.append((place, cells))

    names = [name if name and name not in header[:at] else f"column {at + 1}" for at, name in enumerate(header)]
    columns = {name: [cells[at] for _, cells in table] for at, name in enumerate(names)}
    contents.columns |= {field: names[at] for field, at in positions.items()}
    read, labels, doubtful = read_label_columns(columns, set(contents.columns.values()), choice)
    contents.doubtful_columns |= {name: commonest_values(columns[name]) for name in doubtful}
    if read:
        contents.columns["label"] = ", ".join(read)

    for number, (place, row) in enumerate(table):
        fields = dict.fromkeys(_NAMES, "") | {field: row[at] for field, at in positions.items()}
        article = _article(fields)
        if not article.pmid and fields["pmid"].lower() not in _NO_ID and not read_doi(fields["pmid"]):
            problem = f"{fields['pmid'][:30]!r} is not a PMID."
            if not (article.title or article.doi):
                contents.skip(place, problem)
                continue
            contents.notes.append(f"At {place}, {problem} The record is known by its DOI or title.")
        marks = [] if choice.column else rayyan_marks(fields["notes"])
        details = fields["reviewer"], fields["reason"], fields["note"] or fields["notes"]
        if label := labels[number] if labels else None:
            marks = [Mark(label, *details)]
        elif not marks and (proposed := label_of(fields["proposed"])) and len(fields["proposed"]) > 4:
            marks = [Mark(proposed, *details, is_proposal=True)]
        contents.add(place, article, marks)
