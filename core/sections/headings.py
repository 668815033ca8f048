"""The authors' own headings in an abstract. Needs no model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Section = Literal["BACKGROUND", "OBJECTIVE", "METHODS", "RESULTS", "CONCLUSIONS"]
SECTIONS: tuple[Section, ...] = get_args(Section)

_HEADING_WORDS: dict[Section, str] = {
    "BACKGROUND": "background|introduction|context|importance|rationale|motivation",
    "OBJECTIVE": "objectives?|aims?|purposes?|goals?|hypothesis",
    "METHODS": "methods?|methodology|design|settings?|participants|patients|subjects|population|animals"
    "|interventions?|measures?|measurements?|materials?|procedures?|data sources|selection|extraction"
    "|search strategy",
    "RESULTS": "results?|findings|data synthesis",
    "CONCLUSIONS": "conclusions?|interpretation|discussion|implications?",
}
_HEADING_WORD = re.compile(
    "|".join(rf"\b(?P<{section}>{words})\b" for section, words in _HEADING_WORDS.items()), re.IGNORECASE
)
_CANDIDATE = re.compile(r"(?:^|(?<=[.?!)]) )\s*(?P<heading>[A-Z][\w ,/&'’()-]{1,60}?) ?:(?:\s+|(?=[A-Z])|$)", re.M)
_BARE = re.compile(r"(?:^|(?<=[.?!)]) )(?P<heading>[A-Z]{3}[A-Z ,/&]{0,40}?)\.?\s+(?=[A-Z][a-z ])", re.M)
_FILLER = re.compile(
    r"\b(?:and|or|of|the|s|main|study|primary|secondary|principal|key|outcomes?|research|criteria|data"
    r"|relevance|significance|clinical|experimental|authors?|reviewers?|collection|analysis)\b|\W",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Part:
    """A run of text under one heading, without the heading."""

    text: str
    section: Section | None
    """None where there is no heading, or it names no single section ("Methods and results")."""


def section_of_heading(heading: str) -> Section | None:
    named = {match.lastgroup for match in _HEADING_WORD.finditer(heading)}
    if named == {"METHODS", "RESULTS"} and "method" not in heading.lower():
        return "RESULTS"  # "Measurements and main results"
    return next(section for section in SECTIONS if section in named) if len(named) == 1 else None


def _is_plainly_a_heading(text: str) -> bool:
    """Tells "Study design:" from "Patients fell into two groups:"."""
    return bool(_HEADING_WORD.search(text)) and not _FILLER.sub("", _HEADING_WORD.sub("", text))


def split_at_headings(abstract: str, categories: Mapping[str, str] | None = None) -> list[Part]:
    """`categories` holds known headings with NLM's category; other headings are read from their words."""
    categories = categories or {}
    known = "|".join(map(re.escape, sorted(categories, key=len, reverse=True)))
    found = [match for match in _BARE.finditer(abstract) if _is_plainly_a_heading(match["heading"])]
    found += [
        match
        for match in _CANDIDATE.finditer(abstract)
        if _is_plainly_a_heading(heading := match["heading"]) or (heading.isupper() and len(heading) > 7)
    ]
    found += re.finditer(rf"^(?P<heading>{known}):\s*", abstract, re.M) if known else ()
    parts: list[Part] = []
    start, section = 0, None
    for match in sorted(found, key=lambda match: (match.start(), -match.end())):
        if match.start() >= start:
            parts.append(Part(abstract[start : match.start()].strip(), section))
            category = categories.get(match["heading"])
            stated = next((one for one in SECTIONS if one == category), None)
            start, section = match.end(), stated or section_of_heading(match["heading"])
    parts.append(Part(abstract[start:].strip(), section))
    parts = [part for part in parts if part.text]
    # A lone opening heading ("Background: ...") is no claim about everything that follows it.
    return [Part(parts[0].text, None)] if len(parts) == 1 else parts
