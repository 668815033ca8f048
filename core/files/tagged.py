"""RIS and MEDLINE text, the formats with a tag at the start of each line."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import rispy
from Bio import Medline

from pubmed_triage.core.articles import Article
from pubmed_triage.core.files.marks import label_of, rayyan_marks
from pubmed_triage.core.files.records import Contents, Mark, read_year, tidy
from pubmed_triage.core.identifiers import read_doi, read_pmid

RIS_START, MEDLINE_START = re.compile(r"\ufeff?\s*TY\s{1,3}[-–—]"), re.compile(r"\ufeff?PMID- ")
OWN_NOTE = "pubmed-triage: "
"""Opens the RIS note in which our export keeps a decision, as JSON."""

_RIS_LINE = re.compile(r"^\ufeff?\s?([A-Z][A-Z0-9])\s{1,3}[-–—](?:\s|$)")
_TAGS = "TY TI T1 CT BT AB N2 JF T2 JO JA J2 PY Y1 DA AU A1 KW DO L3 UR L2 LA M3 PT N1 AN ID DB DP C2 C3 C5 PM"
_AS_THEY_ARE = {tag: tag for tag in _TAGS.split()}


def _blocks(lines: Sequence[str], opening: re.Pattern[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Records are parsed one by one, so that a bad one can be named and the rest still load."""
    starts = [at for at, line in enumerate(lines) if opening.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        yield f"line {start + 1}", lines[start:end]


def _ris_pmid(entry: Mapping[str, list[str]]) -> str | None:
    """Each database has its own tag for the PMID, and fills the others with numbers that look like one."""
    database = " ".join(entry.get("DB", []) + entry.get("DP", [])).lower()
    tags = ["PM"]
    tags += ["C2"] * ("scopus" in database) + ["C5"] * bool(re.search("embase|medline", database))
    tags += ["AN"] * bool(re.search("pubmed|nlm|medline", database)) + ["ID"] * ("ovid medline" in database)
    candidates = [value for tag in tags for value in entry.get(tag, [])]
    candidates += [
        link for tag in ("UR", "L2") for value in entry.get(tag, []) for link in value.split() if "/" in link
    ]
    candidates += re.findall(r"PUBMED (\d+)", " ".join(entry.get("C3", [])))
    candidates += [value for value in entry.get("N1", []) + entry.get("AN", []) if value.startswith("PMID")]
    return next(filter(None, map(read_pmid, candidates)), None)


def _ris_marks(notes: Sequence[str]) -> list[Mark]:
    text = "\n".join(notes)
    own: dict[str, object] = {}
    for note in notes:
        with suppress(ValueError, TypeError):
            own = dict(json.loads(note[len(OWN_NOTE) :])) if note.startswith(OWN_NOTE) else own
    details = [str(own.get(key) or "") for key in ("reviewer", "reason", "note")]
    # ASReview's mark comes first: it is the newer one in a file that went from here to there and back.
    asreview = re.search(r"ASReview_((?:ir)?relevant)\b", text)
    if label := label_of(asreview[1] if asreview else str(own.get("label"))):
        return [Mark(label, details[0], details[1], details[2])]
    if proposed := label_of(str(own.get("proposed"))):
        return [Mark(proposed, details[0], details[1], details[2], is_proposal=True)]
    return rayyan_marks(text)


def _ris_article(entry: Mapping[str, list[str]]) -> Article:
    def first(tags: str) -> list[str]:
        return next((values for tag in tags.split() if (values := list(filter(None, entry.get(tag, []))))), [])

    return Article(
        id="",
        pmid=_ris_pmid(entry),
        doi=read_doi(" ".join(first("DO L3") + [link for link in first("UR") if "doi.org/" in link])),
        title=tidy(" ".join(dict.fromkeys(first("TI T1 CT BT")))),
        journal=tidy(" ".join(first("JF T2 JO JA J2")[:1])),
        year=read_year(" ".join(first("PY Y1 DA"))),
        abstract=tidy(" ".join(first("AB N2"))),
        authors=tuple(first("AU A1")),
        keywords=tuple(first("KW")),
        publication_types=tuple(first("PT M3")),
        language=" ".join(first("LA")[:1]),
    )


def read_ris(lines: Sequence[str]) -> Contents:
    contents = Contents("ris")
    parser = rispy.RisParser(
        mapping=_AS_THEY_ARE, list_tags=list(_AS_THEY_ARE)[1:], delimiter_tags_mapping={}, skip_unknown_tags=True
    )
    standard = [_RIS_LINE.sub(r"\1  - ", line.rstrip()) for line in lines]
    is_open = False
    for at, line in enumerate(standard):
        if _RIS_LINE.match(line):
            if not is_open and not line.startswith(("TY", "ER")):
                contents.skip(f"line {at + 1}", "The record does not open with a TY line.")
            is_open = not line.startswith("ER")
    for place, block in _blocks(standard, RIS_START):
        entry = parser.parse_lines(iter(["TY  - JOUR", *block[1:], "ER  - "]))[0]
        contents.add(place, _ris_article(entry), _ris_marks(entry.get("N1", [])))
    return contents


def read_medline(lines: Sequence[str]) -> Contents:
    contents = Contents("nbib")
    for place, block in _blocks(lines, MEDLINE_START):
        entry = Medline.read(line.lstrip("\ufeff") for line in block if line.strip())
        types, languages = entry.get("PT", []), entry.get("LA", [""])
        ids = [*entry.get("AID", []), entry.get("LID", "")]
        article = Article(
            id="",
            pmid=read_pmid(entry["PMID"]),
            doi=read_doi(" ".join(re.findall(r"(\S+) \[doi\]", " ".join(ids)))),
            title=tidy(entry.get("TI") or " ".join(entry.get("TT") or entry.get("BTI", []))),
            journal=entry.get("JT") or entry.get("TA") or " ".join(entry.get("BTI", [])),
            year=read_year(entry.get("DP", "")),
            abstract=tidy(entry.get("AB") or " ".join(entry.get("OAB", []))),
            authors=tuple(entry.get("FAU") or entry.get("AU") or entry.get("CN", [])),
            mesh=tuple(heading.partition("/")[0].lstrip("*") for heading in entry.get("MH", [])),
            keywords=tuple(keyword.lstrip("*") for keyword in entry.get("OT", [])),
            publication_types=tuple(types),
            language="eng" if "eng" in languages else languages[0],
            retracted="Retracted Publication" in types or "RIN" in entry,
        )
        contents.add(place, article)
    return contents
