"""A project's term counts on disk, so that each article is counted once and a restart begins warm.

It is only a cache: a file that is missing or damaged is made again.
"""

import secrets
import zipfile
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from scipy import sparse

from pubmed_triage.core.disk import replacing
from pubmed_triage.core.ranking.terms import LAYOUT, WIDTH, Matrix, count_terms
from pubmed_triage.core.retrieval import load_articles
from pubmed_triage.core.sources.requesting import batches
from pubmed_triage.core.workspace import Workspace

_MAX_FILES = 12


def pool_counts(workspace: Workspace, project_id: str, revisions: Mapping[str, int]) -> Matrix:
    """One row for each article, in order."""
    folder = workspace.home / "cache" / project_id
    keys = [f"{article_id}@{revision}" for article_id, revision in revisions.items()]
    files, blocks, held = sorted(folder.glob(f"terms-{LAYOUT}-*.npz")), [], []
    for path in files:
        with (
            suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
            path.open("rb") as stream,
            np.load(stream) as stored,
        ):
            names = stored["keys"].tolist()
            blocks.append(sparse.csr_matrix((stored["data"], stored["indices"], stored["indptr"]), (len(names), WIDTH)))
            held += names
    known = set(held)
    lacking = [key for key in keys if key not in known]
    for number, batch in enumerate(batches(lacking, 5000)):
        workspace.progress(number * 5000, len(lacking), "Indexing articles")
        ids = [key.partition("@")[0] for key in batch]
        blocks.append(count_terms(load_articles(workspace, ids, with_references=True)))
    rows = {key: row for row, key in enumerate(held + lacking)}
    counts = sparse.vstack([count_terms([]), *blocks], format="csr")
    blocks.clear()
    counts = counts[[rows[key] for key in keys]]

    is_untidy = len(files) >= _MAX_FILES or len(rows) > 1.5 * len(keys)
    if lacking or is_untidy:
        saved = np.array([is_untidy or key not in known for key in keys], bool)
        block = counts if saved.all() else counts[saved]
        with suppress(OSError):  # A full disk must not stop the screening.
            with replacing(folder / f"terms-{LAYOUT}-{secrets.token_hex(6)}.npz") as scratch, scratch.open("wb") as out:
                np.savez(out, keys=np.array(keys)[saved], data=block.data, indices=block.indices, indptr=block.indptr)
            for path in files if is_untidy else ():
                path.unlink(missing_ok=True)
    return counts
