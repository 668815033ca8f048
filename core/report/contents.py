"""Everything that the report shows, as plain data."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path
from sklearn.decomposition import TruncatedSVD
from sklearn.manifold import TSNE
from sklearn.metrics import precision_recall_curve
from sklearn.preprocessing import normalize

from pubmed_triage.core import status
from pubmed_triage.core.citations.graph import citation_graph, describe
from pubmed_triage.core.models.recipes import shown_name
from pubmed_triage.core.ranking.calibration import ENOUGH_FOR_METRICS, rarer_count
from pubmed_triage.core.ranking.evidence import strongest_terms
from pubmed_triage.core.ranking.scoring import Scorer, held_out_scores, scorer_for
from pubmed_triage.core.report.methods import methods_paragraph
from pubmed_triage.core.review import Review
from pubmed_triage.core.stopping import advise, screened_so_far
from pubmed_triage.core.store import articles, pool, runs
from pubmed_triage.core.store.database import transaction
from pubmed_triage.core.store.runs import Run
from pubmed_triage.core.workspace import Workspace

MAX_NODES, _MAX_FORCE_NODES = 2_000, 600


def _layout(graph: Any) -> dict[str, Any]:
    """Forces place a small graph best. A large one would take minutes to untangle, so t-SNE of its distances does."""
    if len(graph) <= _MAX_FORCE_NODES:
        return dict(nx.forceatlas2_layout(graph, max_iter=300, gravity=3, seed=0)) if graph else {}
    hops = shortest_path(nx.to_scipy_sparse_array(graph, dtype=float), unweighted=True).clip(max=6)
    nearness = TruncatedSVD(12, random_state=0).fit_transform(np.exp(-hops))
    # The noise parts papers that have exactly the same links.
    nearness = normalize(nearness) + np.random.default_rng(0).normal(0, 0.02, nearness.shape)
    return dict(zip(graph, TSNE(max_iter=400, random_state=0).fit_transform(nearness), strict=True))


def _graph(workspace: Workspace, review: Review, scorer: Scorer | None) -> dict[str, Any]:
    graph = citation_graph(workspace, review, review.pool.ids)
    relevant = set(review.labelled("relevant"))

    def standing(at: str) -> tuple[bool, int, int]:
        return at in relevant, len(relevant.intersection(nx.all_neighbors(graph, at))), graph.degree(at)

    linked = [at for at in graph if graph.degree(at)]
    shown = sorted(linked, key=standing, reverse=True)[:MAX_NODES]
    part = nx.DiGraph()
    part.add_nodes_from(shown)
    part.add_edges_from(graph.subgraph(shown).edges)
    scores = {}
    if scorer:
        with transaction(workspace.home) as db:
            stored = [at for at, one in articles.statuses(db, shown).items() if one.has_text]
        scores = dict(
            zip(
                stored,
                scorer.calibration.probabilities(scorer.raw(workspace, review, stored)).round(6).tolist(),
                strict=True,
            )
        )
    described = describe(workspace, review, graph, scores)
    workspace.progress(0, 1, "Laying out the graph")
    places = _layout(part.to_undirected())
    rows = {at: row for row, at in enumerate(shown)}
    return {
        "nodes": [
            {"id": at, "x": round(float(places[at][0]), 2), "y": round(float(places[at][1]), 2)} | described[at]
            for at in shown
        ],
        "edges": sorted([rows[citing], rows[cited]] for citing, cited in part.edges),
        "linked": len(linked),
        "unlinked": len(graph) - len(linked),
    }


def _quality(workspace: Workspace, review: Review, scorer: Scorer) -> dict[str, Any]:
    raw, labels = held_out_scores(review, scorer.corpus, scorer.mixture)
    curve = None
    if raw is not None and rarer_count(labels) >= ENOUGH_FOR_METRICS:
        precision, recall, _ = precision_recall_curve(labels, raw, drop_intermediate=True)
        curve = {
            "precision": precision.round(3).tolist(),
            "recall": recall.round(3).tolist(),
            "chance": float(labels.mean()),
        }
    terms_for, terms_against = strongest_terms(workspace, review, scorer, count=10)
    return {
        "name": f"{scorer.run.kind}, version {scorer.run.version}",
        "metrics": scorer.calibration.metrics,
        "curve": curve,
        "terms": [[term, weight] for term, weight, _ in terms_for + terms_against[::-1]],
    }


def _loss_band(run: Run) -> dict[str, Any]:
    """The median and the quartiles over folds, for as long as any fold ran."""
    histories = run.details["histories"]
    epochs = [[history[at][0] for history in histories if at < len(history)] for at in range(max(map(len, histories)))]
    low, median, high = np.array([np.percentile(losses, [25, 50, 75]) for losses in epochs]).T.round(4).tolist()
    return {"name": f"run {run.version} ({run.kind})", "low": low, "median": median, "high": high}


def _grid(listed: Sequence[Run]) -> list[dict[str, Any]]:
    """The transformers of the latest contest that had any, at their best for each rate and depth."""
    entrants = [run.details for run in listed if run.kind == "bert" and run.details.get("validation")]
    best: dict[tuple[float, int], float] = {}
    for one in (one for one in entrants if one["contest"] == entrants[0]["contest"]):
        cell = (one["settings"]["learning_rate"], one["settings"]["unfreeze_last_k"])
        best[cell] = max(best.get(cell, 0), one["validation"]["f1"]["mean"])
    return [{"rate": rate, "layers": layers, "f1": f1} for (rate, layers), f1 in sorted(best.items())]


def _run_row(run: Run) -> list[object]:
    details = run.details
    validation, test, comparison = (details.get(key) or {} for key in ("validation", "test", "comparison"))
    return [
        run.version,
        details.get("name") or f"{run.kind} {shown_name(details['settings'].get('checkpoint', ''))}",
        validation.get("f1", {}).get("mean"),
        validation.get("average_precision", {}).get("mean") or comparison.get("average_precision"),
        test.get("f1", {}).get("mean"),
    ]


def report_contents(workspace: Workspace, review: Review) -> dict[str, Any]:
    scorer, screened = scorer_for(workspace, review), screened_so_far(workspace, review)
    with transaction(workspace.home) as db:
        flow, sources = status.prisma(db, review), pool.sources(db, review.project)
        listed = runs.newest(db, review.project, ["trained", "contest"])
    advice = advise(screened, 0.95, 0.95)
    return {
        "project": review.project.name,
        "criteria": review.project.criteria,
        "date": date.today().isoformat(),
        "prisma": asdict(flow),
        "progress": {
            "finds": (np.flatnonzero(screened.sequence) + 1).tolist(),
            "read": len(screened.sequence),
            "unread": len(review.unread),
            "stop": advice.stop,
            "message": advice.message,
        },
        "graph": _graph(workspace, review, scorer),
        "model": _quality(workspace, review, scorer) if scorer else None,
        "runs": [_run_row(run) for run in listed if run.role == "trained" or run.details["test"]][:15],
        "losses": [_loss_band(run) for run in listed if any(run.details["histories"])][:5],
        "grid": _grid(listed),
        "methods": methods_paragraph(flow, sources, scorer.run if scorer else None, screened, advice),
    }
