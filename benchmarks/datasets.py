"""The public labelled sets in ../shared/data, as articles."""

import csv
import gzip
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pubmed_triage.core.articles import Article

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass
class Dataset:
    name: str
    articles: list[Article]
    labels: NDArray[np.bool_]
    splits: list[str]
    """The official split of each article, where the set has one."""


def screening_sets() -> list[str]:
    return sorted(path.name.removesuffix(".csv.gz") for path in DATA.glob("screening/*.csv.gz"))


def citation_reviews() -> list[str]:
    return sorted(path.name.removesuffix("_nodes.csv.gz") for path in DATA.glob("citations/*_nodes.csv.gz"))


def _rows(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def load(name: str) -> Dataset:
    """In a citation review, ids and references are OpenAlex ids."""
    references: dict[str, dict[str, None]] = defaultdict(dict)
    if name in citation_reviews():
        rows = _rows(DATA / "citations" / f"{name}_nodes.csv.gz")
        for edge in _rows(DATA / "citations" / f"{name}_edges.csv.gz"):
            references[edge["citing"]][edge["cited"]] = None
    else:
        rows = _rows(DATA / "screening" / f"{name}.csv.gz")
    articles = [
        Article(
            id=row.get("openalex_id") or row.get("pmid") or f"row{number}",
            pmid=row.get("pmid") or None,
            title=row["title"],
            journal=row.get("journal", ""),
            abstract=row["abstract"],
            mesh=tuple(filter(None, row.get("mesh", "").split("; "))),
            references=tuple(references.get(row.get("openalex_id", ""), ())) or None,
        )
        for number, row in enumerate(rows)
    ]
    labels = np.array([row["label"] == "1" for row in rows])
    return Dataset(name, articles, labels, [row.get("split", "") for row in rows])
