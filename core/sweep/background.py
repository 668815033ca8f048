"""The sweep's model. One trained on query hits has never seen an off-topic paper, so it is shown some."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pubmed_triage.core.articles import Article
from pubmed_triage.core.ranking.calibration import out_of_fold
from pubmed_triage.core.ranking.fast_model import Corpus
from pubmed_triage.core.ranking.terms import count_terms
from pubmed_triage.core.sweep.one_file import pack_model, records_in

_FILES, _READ_PER_FILE, _RECORDS = 10, 3000, 3000


@dataclass(frozen=True)
class Check:
    """How many relevant papers, each held out from the model that scored it, outrank 99% of random records."""

    held_out_relevant: int
    found: int
    background_records: int


def random_records(paths: Sequence[Path], known: set[str]) -> list[Article]:
    """From the openings of files spread over the whole range, since PubMed's language drifts over the decades."""
    rng, chosen = random.Random(0), paths[:: -(-len(paths) // _FILES)]
    sample: dict[str, Article] = {}
    for path in chosen:
        opening = itertools.islice(records_in(path), _READ_PER_FILE)
        read = [one for one in opening if isinstance(one, Article) and one.id not in known]
        sample |= {one.id: one for one in rng.sample(read, min(len(read), _RECORDS // len(chosen)))}
    return list(sample.values())


def train(
    labelled: Sequence[Article], is_relevant: Sequence[bool], background: Sequence[Article]
) -> tuple[bytes, Check | None]:
    labels = np.array([*is_relevant, *[False] * len(background)])
    is_background = np.arange(len(labels)) >= len(labelled)
    corpus, kept, check = Corpus(count_terms([*labelled, *background])), np.ones(len(labels), bool), None
    if background and (scores := out_of_fold(corpus, corpus.vectors, labels)) is not None:
        found = (scores[labels] > np.quantile(scores[is_background], 0.99)).sum()
        check = Check(int(labels.sum()), int(found), len(background))
        # A random record that looks like the relevant ones may be one, and must not be learnt as irrelevant.
        kept = ~is_background | (scores < np.quantile(scores[labels], 0.1))
    rows = np.flatnonzero(kept)
    return pack_model(corpus.weighting, corpus.fit(corpus.vectors[rows], labels[rows])), check
