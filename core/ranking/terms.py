"""Articles as counts of hashed terms.

Hashing needs no vocabulary, so an article is counted once, whatever joins the pool later.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pubmed_triage.core.articles import Article

OWN_ID = "cited by labelled papers"
LAYOUT = 1
"""Raise this when terms or columns change, and cached counts are made anew."""
_BITS = {"stems": 19, "words": 20, "pairs": 21, "title": 19, "mesh": 18, "citations": 20}
VIEWS = list(_BITS)
BOUNDS = np.cumsum([0, *(2**bits for bits in _BITS.values())])
WIDTH = int(BOUNDS[-1])
# A crude stem, which joins "randomised" and "randomly". A word with a digit, such as a gene's name, stays whole.
_STEM_LETTERS = 6
# Citing a paper says more than sharing a reference with it. After the logarithm, this is a weight of three.
_OWN_ID_COUNT = 7
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))

Matrix = Any
"""A SciPy CSR matrix with a row per article."""


def words_of(text: str) -> list[bytes]:
    plain = text.lower() if text.isascii() else re.sub(r"\W", " ", text.lower())
    return [word for word in plain.encode().translate(_SPACES).split() if len(word) > 1]


def _hashes(terms: Sequence[bytes]) -> NDArray[np.uint64]:
    return np.fromiter(map(crc32, terms), np.uint64, len(terms))


def _columns(view: str, hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
    slots = (hashes * _MIXER) >> np.uint64(64 - _BITS[view])
    return slots.astype(np.int32) + np.int32(BOUNDS[VIEWS.index(view)])


def _flat(lists: Sequence[Sequence[bytes]]) -> tuple[NDArray[np.int32], list[bytes]]:
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), [len(terms) for terms in lists])
    return rows, list(itertools.chain.from_iterable(lists))


def _tags(article: Article) -> dict[str, list[str]]:
    """The terms that are not running text, by view."""
    kinds = [f"type: {kind}" for kind in article.publication_types]
    return {
        "words": [f"journal: {article.journal}"] * bool(article.journal) + kinds,
        "mesh": [f"MeSH: {heading}" for heading in article.mesh],
        # An article's own id meets the reference lists of those that cite it.
        "citations": [f"cites {work}" for work in (*(article.references or ()), *[article.id] * _OWN_ID_COUNT)],
    }


def _text_columns(views: dict[str, str], texts: Sequence[str]) -> dict[str, tuple[Any, Any, Any]]:
    """For each form of term in `views`: rows, columns, and where each term starts in the run of words."""
    rows, words = _flat([words_of(text) for text in texts])
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    run = np.fromiter(map(numbers.__getitem__, words), np.int32, len(words))
    hashes = _hashes(list(numbers))[run]
    stems = _hashes([word[:_STEM_LETTERS] if word.isalpha() else word for word in numbers])[run]
    every, paired = np.arange(len(rows)), np.flatnonzero(rows[1:] == rows[:-1])
    pairs = (hashes[paired] << np.uint64(32)) | hashes[paired + 1]
    forms = {"stems": (every, stems), "words": (every, hashes), "pairs": (paired, pairs)}
    return {
        form: (rows[forms[form][0]], _columns(view, forms[form][1]), forms[form][0]) for form, view in views.items()
    }


def _runs(articles: Sequence[Article]) -> list[tuple[dict[str, str], list[str]]]:
    """Each kind of running text, with the view that each form of its terms goes to."""
    return [
        ({"stems": "stems", "words": "words", "pairs": "pairs"}, [f"{one.title} {one.abstract}" for one in articles]),
        ({"stems": "title", "pairs": "title"}, [one.title for one in articles]),
    ]


def _tag_columns(view: str, tags: Sequence[Sequence[str]]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    rows, terms = _flat([[tag.lower().encode() for tag in listed] for listed in tags])
    return rows, _columns(view, _hashes(terms))


def count_terms(articles: Sequence[Article]) -> Matrix:
    blocks = [sparse.csr_matrix((0, WIDTH), dtype=np.uint8)]
    for start in range(0, len(articles), 1000):
        batch = articles[start : start + 1000]
        tags = [_tags(article) for article in batch]
        parts = [part[:2] for run in _runs(batch) for part in _text_columns(*run).values()]
        parts += [_tag_columns(view, [one[view] for one in tags]) for view in tags[0]]
        rows, columns = (np.concatenate(side) for side in zip(*parts, strict=True))
        cells, counts = np.unique((rows.astype(np.int64) << 32) | columns, return_counts=True)
        starts = np.searchsorted(cells, np.arange(len(batch) + 1) << 32)
        arrays = (counts.clip(max=255).astype(np.uint8), cells.astype(np.int32), starts)
        blocks.append(sparse.csr_matrix(arrays, shape=(len(batch), WIDTH)))
    return sparse.vstack(blocks, format="csr")


def term_names(article: Article) -> dict[int, str]:
    """Each of the article's columns, with the term that put it there. A stem goes by its word."""
    names: dict[int, str] = {}
    for views, texts in _runs([article]):
        words = [word.decode() for word in words_of(texts[0])]
        for form, (_, columns, starts) in _text_columns(views, texts).items():
            size = 2 if form == "pairs" else 1
            for column, start in zip(columns.tolist(), starts.tolist(), strict=True):
                names.setdefault(column, " ".join(words[start : start + size]))
    for view, tags in _tags(article).items():
        names |= zip(_tag_columns(view, [tags])[1].tolist(), tags, strict=True)
    return {column: OWN_ID if name == f"cites {article.id}" else name for column, name in names.items()}
