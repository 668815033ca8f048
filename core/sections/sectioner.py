"""Sections for the product: the authors' headings where they exist, else the network's, cached in the store."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pubmed_triage.core.articles import Article
from pubmed_triage.core.sections.headings import SECTIONS, Section, split_at_headings
from pubmed_triage.core.store.database import Db, among, transaction
from pubmed_triage.core.workspace import Workspace

if TYPE_CHECKING:
    from pubmed_triage.core.sections.network import SectionNetwork

SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / "sectioner.safetensors"
OWN_WEIGHTS = "sectioner.safetensors"
"""Weights under this name in the home are used in place of the shipped ones."""


class Sentence(NamedTuple):
    text: str
    section: Section
    predicted: bool


def _weights(home: Path) -> tuple[Path, int]:
    path = home / OWN_WEIGHTS if (home / OWN_WEIGHTS).exists() else SHIPPED_WEIGHTS
    return path, path.stat().st_mtime_ns


@lru_cache(maxsize=1)
def _network(path: Path, modified: int) -> "SectionNetwork":
    from pubmed_triage.core.sections.network import SectionNetwork

    return SectionNetwork.load(path)


def divide(articles: Sequence[Article], home: Path) -> list[list[Sentence]]:
    from pubmed_triage.core.sections.sentences import split_sentences

    abstracts = [
        [
            (text, part.section)
            for part in split_at_headings(one.abstract, one.headings)
            for text in split_sentences(part.text)
        ]
        for one in articles
    ]
    open_rows = [row for row, sentences in enumerate(abstracts) if any(not section for _, section in sentences)]
    paths: dict[int, list[int]] = {}
    if open_rows:
        network = _network(*_weights(home))
        encoded = [network.encode([text for text, _ in abstracts[row]]) for row in open_rows]
        for row, scores in zip(open_rows, network.scores(encoded), strict=True):
            for at, (_, stated) in enumerate(abstracts[row]):
                if stated:  # So that the sentences around it are decoded to fit.
                    scores[at, SECTIONS.index(stated)] += 100
            paths[row] = network.decode(scores)
    return [
        [Sentence(text, stated or SECTIONS[paths[row][at]], not stated) for at, (text, stated) in enumerate(sentences)]
        for row, sentences in enumerate(abstracts)
    ]


def _digests(home: Path, articles: Sequence[Article]) -> list[str]:
    model = _weights(home)
    return [hashlib.sha256(repr((model, one.abstract, one.headings)).encode()).hexdigest()[:32] for one in articles]


def cached(db: Db, articles: Sequence[Article]) -> dict[str, list[Sentence]]:
    digests = _digests(db.home, articles)
    stored: Mapping[str, str] = dict(
        db.rows(f"SELECT * FROM sectioned_abstracts WHERE {among('digest', digests)}", digests)
    )
    return {
        article.id: [Sentence(*sentence) for sentence in json.loads(stored[digest])]
        for article, digest in zip(articles, digests, strict=True)
        if digest in stored
    }


def sectioned(workspace: Workspace, articles: Sequence[Article]) -> dict[str, list[Sentence]]:
    with transaction(workspace.home) as db:
        found = cached(db, articles)
    lacking = [article for article in articles if article.id not in found]
    for start in range(0, len(lacking), 500):
        workspace.progress(start, len(lacking), "Dividing abstracts")
        batch = lacking[start : start + 500]
        divided = divide(batch, workspace.home)
        found |= {article.id: sentences for article, sentences in zip(batch, divided, strict=True)}
        rows = zip(_digests(workspace.home, batch), map(json.dumps, divided), strict=True)
        with transaction(workspace.home) as db:
            db.insert(
                "sectioned_abstracts",
                [{"digest": key, "sentences": text} for key, text in rows],
                "ON CONFLICT DO NOTHING",
            )
    return found


def only_sections(workspace: Workspace, articles: Sequence[Article], wanted: Collection[Section]) -> list[Article]:
    """The articles, with each abstract cut down to the wanted sections."""
    sentences = sectioned(workspace, articles)

    def cut(article: Article) -> str:
        texts = {section: [one.text for one in sentences[article.id] if one.section == section] for section in SECTIONS}
        return "\n".join(
            f"{section}: {' '.join(texts[section])}" for section in SECTIONS if section in wanted and texts[section]
        )

    return [replace(article, abstract=cut(article)) for article in articles]


def briefly(workspace: Workspace, articles: Sequence[Article]) -> list[Article]:
    """Each abstract's objective and conclusion. Where it has none, the nearest sentence stands in."""
    sentences = sectioned(workspace, articles)

    def brief(all_: list[Sentence]) -> str:
        background = [one for one in all_ if one.section == "BACKGROUND"]
        aim = [one for one in all_ if one.section == "OBJECTIVE"] or background[-1:] or all_[:1]
        end = [one for one in all_ if one.section == "CONCLUSIONS"] or all_[-1:]
        return " ".join(one.text for one in dict.fromkeys(aim + end))

    return [replace(article, abstract=brief(sentences[article.id])) for article in articles]
