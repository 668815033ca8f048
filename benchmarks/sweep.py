"""The sweep's speed on one core beside a plain script, and what it finds: python -m benchmarks.sweep"""

import gzip
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from Bio import Entrez
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import DATA, load
from benchmarks.tables import print_table
from pubmed_triage.core.articles import Article
from pubmed_triage.core.files.unpacking import open_unpacked
from pubmed_triage.core.ranking.terms import count_terms
from pubmed_triage.core.sweep import background
from pubmed_triage.core.sweep.one_file import records_in, score_file, unpack_model

HEADER = b"""<?xml version="1.0" ?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN"
"https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">
<PubmedArticleSet>"""
COPIES, ALL_OF_PUBMED = 3, 40_000_000


def build_file(path: Path) -> int:
    """From the excerpts of NLM's own files among the samples."""
    records = []
    for sample in sorted((DATA / "samples" / "pubmed_xml").glob("pmparser_*")):
        with open_unpacked(sample) as stream:
            records += re.findall(rb"<PubmedArticle>.*?</PubmedArticle>", stream.read(), re.DOTALL)
    path.write_bytes(gzip.compress(HEADER + b"\n".join(records * COPIES) + b"</PubmedArticleSet>"))
    return len(records) * COPIES


def plain_script(path: Path, vectoriser: TfidfVectorizer, model: LogisticRegression) -> None:
    with gzip.open(path) as stream:
        articles = [one["MedlineCitation"]["Article"] for one in Entrez.read(stream, validate=False)["PubmedArticle"]]
    texts = (" ".join([one["ArticleTitle"], *one.get("Abstract", {}).get("AbstractText", [])]) for one in articles)
    model.predict_proba(vectoriser.transform(texts))


def finds(name: str, unrelated: list[Article]) -> list[object]:
    """Half of the review trains. The other half's relevant papers are hidden among unseen unrelated records."""
    data, half = load(name), len(unrelated) // 2
    hidden = [one for one, label in zip(data.articles[1::2], data.labels[1::2], strict=True) if label]
    counts, row = count_terms(hidden + unrelated[half:]), [name, len(hidden)]
    for negatives in ([], unrelated[:half]):
        weighting, ranker = unpack_model(background.train(data.articles[::2], data.labels[::2].tolist(), negatives)[0])
        row.append(int((np.argsort(-ranker(weighting(counts)))[: len(hidden)] < len(hidden)).sum()))
    return row


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        count = build_file(path := Path(folder) / "pubmed.xml.gz")
        unrelated = list({one.id: one for one in records_in(path) if isinstance(one, Article)}.values())
        np.random.default_rng(0).shuffle(unrelated)
        data = load("wallace_copd")
        packed, _ = background.train(data.articles, data.labels.tolist(), unrelated)
        vectoriser = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        plain = LogisticRegression(C=10).fit(
            vectoriser.fit_transform(f"{one.title} {one.abstract}" for one in data.articles), data.labels
        )

        def rate(work) -> float:
            start = time.process_time()
            work()
            return count / (time.process_time() - start)

        works = (lambda: score_file(path, packed, keep=200), lambda: plain_script(path, vectoriser, plain))
        ours, peer = np.max([list(map(rate, works)) for _ in range(3)], axis=0)
    print(f"{count:,} records: ours {ours:,.0f} a second, the plain script {peer:,.0f}, ratio {ours / peer:.2f}")
    print(f"Projected for {ALL_OF_PUBMED:,} records: {ALL_OF_PUBMED / ours / 3600:.1f} core-hours\n")
    print(f"Among {len(unrelated) - len(unrelated) // 2} unrelated records, found in as many places as were hidden:")
    rows = [
        finds(name, unrelated)
        for name in ("cohen_ADHD", "cohen_OralHypoglycemics", "wallace_copd", "biodata_inventory")
    ]
    print_table(["Project", "Hidden", "Found without background", "Found with it"], rows)


if __name__ == "__main__":
    main()
