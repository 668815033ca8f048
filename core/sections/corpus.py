"""Abstracts to train and test the sectioner on."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.reading import read_file, read_lines
from pubmed_triage.core.files.unpacking import open_unpacked
from pubmed_triage.core.sections.headings import SECTIONS, split_at_headings
from pubmed_triage.core.sections.sentences import split_sentences

_SHINGLE_WORDS = 8


@dataclass(frozen=True)
class Example:
    sentences: list[str]
    labels: list[int] | None
    """Positions in SECTIONS, or None for an abstract without headings."""


def gold_labels(examples: Sequence[Example]) -> list[int]:
    return [label for example in examples for label in example.labels or ()]


def from_rct_lines(lines: Iterable[str]) -> list[Example]:
    """PubMed RCT's format: `###id`, then `LABEL<TAB>sentence` lines."""
    numbers = {section.rstrip("S"): number for number, section in enumerate(SECTIONS)}
    abstracts: list[list[tuple[int, str]]] = [[]]
    for line_number, line in enumerate(lines, 1):
        if line.startswith("###"):
            abstracts.append([])
        elif line.strip():
            label, _, sentence = line.strip().partition("\t")
            if (number := numbers.get(label.upper().rstrip("S"))) is None:
                raise TriageError(f"Line {line_number} must start with one of {', '.join(SECTIONS)} and a tab.")
            abstracts[-1].append((number, sentence))
    return [Example([text for _, text in rows], [label for label, _ in rows]) for rows in abstracts if rows]


def read_heading_table(lines: Iterable[str]) -> dict[str, str]:
    """NLM's table of headings: `HEADING|CATEGORY|...` lines."""
    return {cells[0]: cells[1] for line in lines if len(cells := line.strip().split("|")) > 1}


def from_articles(articles: Iterable[Article], table: Mapping[str, str]) -> Iterator[Example]:
    """Labelled where every part has a heading with a category, and unlabelled otherwise."""
    for article in articles:
        categories = {name: stated or table.get(name.upper(), "") for name, stated in article.headings.items()}
        parts = split_at_headings(article.abstract, categories)
        rows = [(part.section, sentence) for part in parts for sentence in split_sentences(part.text)]
        labels = [SECTIONS.index(section) for section, _ in rows if section]
        if len(rows) >= 3:
            is_labelled = len(labels) == len(rows) and len(set(labels)) >= 3
            yield Example([sentence for _, sentence in rows], labels if is_labelled else None)


def from_file(path: Path, table: Mapping[str, str]) -> list[Example]:
    """PubMed RCT's lines, JSON Lines with `sentences`, or any file that can be imported."""
    with open_unpacked(path) as stream:
        opening = stream.readline(2**20)
        stream.seek(0)
        if b"###" in opening[:6]:
            return from_rct_lines(read_lines(stream))
        if b'"sentences":' in opening:
            return [Example(json.loads(line)["sentences"], None) for line in stream if line.strip()]
    return list(from_articles((record.article for record in read_file(path).records), table))


def _shingles(example: Example) -> set[int]:
    text = re.findall(r"[a-z]+", " ".join(example.sentences).lower())
    return {hash(tuple(text[at : at + _SHINGLE_WORDS])) for at in range(max(1, len(text) - _SHINGLE_WORDS + 1))}


def without_repeats(examples: Iterable[Example], held_out: Sequence[Example]) -> list[Example]:
    """Drops abstracts that repeat a held-out or earlier one.

    Matching is by runs of words, since copies differ in headings, punctuation and sentence breaks.
    """
    seen = set().union(*map(_shingles, held_out))
    kept = []
    for example in sorted(examples, key=lambda example: example.labels is None):
        shingles = _shingles(example)
        if len(shingles & seen) < 0.15 * len(shingles):
            kept.append(example)
            seen |= shingles
    return kept
