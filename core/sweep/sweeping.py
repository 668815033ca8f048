"""A sweep from start to end. Each file's result is kept, so a rerun does only what is left."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pubmed_triage.core import jobs
from pubmed_triage.core.articles import Article, article_from_json
from pubmed_triage.core.disk import replacing
from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.ranking.scoring import require_scorer
from pubmed_triage.core.ranking.terms import LAYOUT
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.review import Review, add_source, open_review
from pubmed_triage.core.store import articles
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.sweep import background
from pubmed_triage.core.sweep.one_file import articles_in, score_file
from pubmed_triage.core.sweep.workers import each_finished
from pubmed_triage.core.workspace import Workspace

_RESCORED_PER_PLACE, _TEXTS_PER_FILE = 5, 200


@dataclass(frozen=True)
class Summary:
    files: int
    files_resumed: int
    records: int
    added: int
    source: str | None
    rescored_by: str | None
    check: dict[str, int] | None
    pmids: list[str]


def _in_release_order(given: Sequence[Path]) -> list[Path]:
    """NLM numbers its files, and a later one overrides an earlier."""
    paths = {path.resolve() for one in given for path in (one.rglob("*.xml.gz") if one.is_dir() else [one])}
    if absent := [str(path) for path in paths if not path.is_file()] or ([] if paths else list(map(str, given))):
        raise TriageError(f"There is no PubMed XML file at {absent[0]!r}. Give NLM's .xml.gz files, or their folder.")
    return sorted(paths, key=lambda path: (path.name, path))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _result_file(folder: Path, path: Path) -> Path:
    return folder / f"{_digest(path.name, path.stat().st_size, path.stat().st_mtime_ns)}.npz"


def _save(path: Path, **arrays: Any) -> None:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        np.savez_compressed(stream, **arrays)


def _as_array(data: object) -> Any:
    return np.frombuffer(json.dumps(data).encode(), np.uint8)


def _model(workspace: Workspace, review: Review, paths: Sequence[Path], folder: Path) -> tuple[bytes, dict[str, Any]]:
    if not (saved := folder / "model.npz").exists():
        shutil.rmtree(folder.parent, ignore_errors=True)  # Results under other labels are of no more use.
        workspace.progress(0, len(paths), "Training with random records as background")
        labels, known = review.training_labels, set(review.pool.ids)
        labelled = load_articles(workspace, list(labels), with_references=True)
        model, check = background.train(labelled, list(labels.values()), background.random_records(paths, known))
        _save(
            saved,
            model=np.frombuffer(model, np.uint8),
            facts=_as_array({"check": check and asdict(check), "known": sorted(known)}),
        )
    with np.load(saved) as stored:
        return stored["model"].tobytes(), json.loads(stored["facts"].tobytes())


def _shortlist(
    folder: Path, paths: Sequence[Path], known: Collection[str], size: int
) -> tuple[list[tuple[float, str, Path]], int]:
    """Newest file first, so that a PMID met again is an older version. Returns also how many records stand."""
    met, skipped = np.zeros(10**9 // 8, np.uint8), np.array([at for at in known if at.isdigit()], np.int32)
    best: list[tuple[float, str, Path]] = []
    standing = 0
    for path in reversed(paths):
        with np.load(_result_file(folder, path)) as stored:
            pmids, scores = stored["pmids"], stored["scores"]
        bits = (1 << (pmids & 7)).astype(np.uint8)
        stands = (met[pmids >> 3] & bits == 0) & np.isfinite(scores)
        np.bitwise_or.at(met, pmids >> 3, bits)
        standing += int(stands.sum())
        rows = np.flatnonzero(stands & ~np.isin(pmids, skipped))
        best += [
            (float(scores[row]), str(pmids[row]), path) for row in rows[np.argsort(-scores[rows], kind="stable")[:size]]
        ]
        best = sorted(best, reverse=True)[:size]
    return best, standing


def _texts(folder: Path, shortlist: Sequence[tuple[float, str, Path]]) -> list[Article]:
    by_file, found = defaultdict[Path, set[str]](set), dict[str, Article]()
    for _, pmid, path in shortlist:
        by_file[path].add(pmid)
    for path, pmids in by_file.items():
        with np.load(_result_file(folder, path)) as stored:
            listed = [one for one in json.loads(stored["best"].tobytes()) if one["id"] in pmids]
        kept = {one["id"]: article_from_json(one) for one in listed}
        found |= kept if len(kept) == len(pmids) else articles_in(path, pmids)
    return [found[pmid] for _, pmid, _ in shortlist]


def _score_files(
    workspace: Workspace, folder: Path, paths: Sequence[Path], model: bytes, workers: int | None, scheduler: str | None
) -> None:
    failures = []
    work = partial(score_file, model=model, keep=_TEXTS_PER_FILE)
    for done, (path, future) in enumerate(each_finished(work, paths, workers, scheduler), 1):
        try:
            result = future.result()
        except TriageError as error:
            failures.append(str(error))
        else:
            _save(
                _result_file(folder, path),
                pmids=result.pmids,
                scores=result.scores,
                best=_as_array(list(map(asdict, result.best))),
            )
        workspace.progress(done, len(paths), "Scoring files")
    if failures:
        raise TriageError(
            f"Nothing was added, since {len(failures)} files could not be read; a rerun skips the rest. {failures[0]}"
        )


def sweep(
    workspace: Workspace,
    project: str | None,
    given: Sequence[Path],
    top: int,
    workers: int | None,
    scheduler: str | None,
) -> Summary:
    review, paths = open_review(workspace, project), _in_release_order(given)
    review.require_labels(1, "A sweep")
    folder = workspace.home / "sweeps" / review.project.id / _digest(LAYOUT, review.training_labels)
    with jobs.heavy_turn(workspace.home, workspace.progress):
        workspace.is_heavy_job = True
        model, facts = _model(workspace, review, paths, folder)
        if pending := [path for path in paths if not _result_file(folder, path).exists()]:
            _score_files(workspace, folder, pending, model, workers, scheduler)
        is_rescored = bool(review.project.trained_version)
        shortlist, records = _shortlist(
            folder, paths, facts["known"], top * _RESCORED_PER_PLACE if is_rescored else top
        )
        texts = _texts(folder, shortlist)
        with transaction(workspace.home) as db:
            ids, kind = articles.save(db, texts), None
        if is_rescored:
            scorer = require_scorer(workspace, review)
            ids, kind = (
                [ids[row] for row in np.argsort(-scorer.raw(workspace, review, ids), kind="stable")[:top]],
                scorer.run.kind,
            )
    new = [article_id for article_id in ids if article_id not in review.pool.members]
    source = add_source(workspace, project, "sweep", "sweep of PubMed", new) if new else None
    return Summary(len(paths), len(paths) - len(pending), records, len(new), source, kind, facts["check"], ids)
