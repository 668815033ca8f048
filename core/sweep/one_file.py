"""What a worker does with one file. It needs no store, so it runs as well on another machine."""

import io
import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from pubmed_triage.core.articles import Article
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.files.unpacking import open_unpacked
from pubmed_triage.core.models.interface import Floats, Indices
from pubmed_triage.core.ranking.fast_model import Ranker, Weighting
from pubmed_triage.core.ranking.terms import count_terms
from pubmed_triage.core.sources.pubmed_xml import BadXml, Deleted, read_pubmed_xml


@dataclass(frozen=True)
class FileScores:
    pmids: Indices
    scores: Floats
    """Minus infinity for a deleted record."""
    best: list[Article]


def pack_model(weighting: Weighting, ranker: Ranker) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, **vars(weighting), **vars(ranker))
    return packed.getvalue()


@lru_cache(maxsize=1)
def unpack_model(packed: bytes) -> tuple[Weighting, Ranker]:
    with np.load(io.BytesIO(packed)) as arrays:
        weighting = Weighting(arrays["rarity"], arrays["view_lengths"])
        return weighting, Ranker(arrays["weights"], arrays["stand_ins"], float(arrays["offset"]))


def records_in(path: Path) -> Iterator[Article | Deleted]:
    try:
        with open_unpacked(path) as stream:
            yield from (
                one for one in read_pubmed_xml(stream) if one.pmid and one.pmid.isdecimal() and len(one.pmid) < 10
            )
    except BadXml as error:
        raise TriageError(f"{path.name}: {error} Download it again.") from None


def articles_in(path: Path, pmids: Collection[str]) -> dict[str, Article]:
    return {one.id: one for one in records_in(path) if isinstance(one, Article) and one.id in pmids}


def score_file(path: Path, model: bytes, keep: int) -> FileScores:
    """Every record's score, and the text of the best. Where a PMID recurs, its last entry stands."""
    weighting, ranker = unpack_model(model)
    records, scores, best = records_in(path), dict[str, float](), dict[str, Article]()
    while batch := list(itertools.islice(records, 500)):
        articles = [one for one in batch if isinstance(one, Article)]
        values = iter(ranker(weighting(count_terms(articles))).tolist())
        scores |= {one.pmid or "": next(values) if isinstance(one, Article) else -np.inf for one in batch}
        best |= {article.id: article for article in articles}
        best = {pmid: best[pmid] for pmid in sorted(best, key=lambda pmid: -scores[pmid])[:keep]}
    return FileScores(
        np.array(list(scores), np.int32), np.array(list(scores.values()), np.float32), list(best.values())
    )
