"""Sentences and the words that the network reads."""

import re

from syntok import segmenter

# The splitter wants a capital to open a sentence, and "p53" or "mRNA" has none.
_BEFORE_GENE_NAME = re.compile(r"(?<=[a-z]{4}\.)\s+(?=[a-z]{1,3}[A-Z0-9])")
_WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,]\d+)*|\S")
MAX_WORDS = 80


def split_sentences(text: str) -> list[str]:
    """Each sentence is an exact slice of the text, and only white space falls between them."""
    starts = {0, *(match.end() for match in _BEFORE_GENE_NAME.finditer(text))}
    for paragraph in segmenter.analyze(text):
        starts.update(sentence[0].offset for sentence in paragraph if sentence[0].spacing)
    ordered = sorted(starts)
    slices = (text[start:end].strip() for start, end in zip(ordered, [*ordered[1:], None], strict=True))
    return [sentence for sentence in slices if sentence]


def words(sentence: str) -> list[str]:
    """Numbers keep only their kind: their values say nothing about the section."""
    found = _WORD.findall(sentence.lower())[:MAX_WORDS]
    return [_number_kind(word) if word[0].isdigit() else word for word in found] or ["."]


def _number_kind(number: str) -> str:
    if not number.isdigit():
        return "0.0"
    return "<year>" if len(number) == 4 and number[:2] in ("19", "20") else "0"


def rare_word(word: str) -> str:
    """A word outside the vocabulary is read as its ending, which still shows tense and word class."""
    return f"~{word[-2:]}"
