"""Screening beside ASReview: python -m benchmarks.screening --asreview PYTHON_OF_ITS_ENVIRONMENT"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import replay
from benchmarks.datasets import Dataset, load
from benchmarks.tables import print_table
from pubmed_triage.core.models.interface import Bools, Indices
from pubmed_triage.core.ranking.calibration import calibrate, out_of_fold
from pubmed_triage.core.ranking.fast_model import Corpus
from pubmed_triage.core.ranking.terms import count_terms

SHARES_READ = (0.05, 0.1, 0.2, 0.4)


def asreview_orders(python: str, data: Dataset, starts: list[list[int]]) -> list[list[int]]:
    texts = {"titles": [one.title for one in data.articles], "abstracts": [one.abstract for one in data.articles]}
    task = json.dumps(texts | {"labels": data.labels.tolist(), "starts": starts, "batch": replay.BATCH})
    command = [python, "-P", str(Path(__file__).with_name("asreview_replay.py"))]
    return json.loads(subprocess.run(command, input=task, text=True, stdout=subprocess.PIPE, check=True).stdout)


def flagging(corpus: Corpus, labels: Bools, read: Indices) -> tuple[float, float, float]:
    """Among the unread: the real recall of `flagged`, the share flagged, and the finds expected per real one."""
    unread, vectors = np.setdiff1d(np.arange(len(labels)), read), corpus.vectors[read]
    raw = corpus.fit(vectors, labels[read])(corpus.vectors[unread])
    calibration = calibrate(out_of_fold(corpus, vectors, labels[read]), labels[read])
    flagged, expected = raw >= calibration.threshold_for(raw), calibration.probabilities(raw).sum()
    return float(flagged[labels[unread]].mean()), float(flagged.mean()), float(expected / labels[unread].sum())


def draw(curves: dict[str, dict[str, list[Bools]]], path: Path) -> None:
    figure = Figure(figsize=(13, 7.5), dpi=80, layout="constrained")
    for axes, (name, sides) in zip(figure.subplots(3, 5, sharex=True, sharey=True).flat, curves.items(), strict=False):
        for (side, runs), colour in zip(sides.items(), ("#1a9858", "#6b7480"), strict=True):
            recall = np.mean([found.cumsum() / found.sum() for found in runs], axis=0)
            axes.plot(np.linspace(0, 1, len(recall)), recall, color=colour, label=side)
        axes.set_title(name, fontsize=10)
    figure.axes[0].legend(loc="lower right")
    figure.supxlabel("Share of the review read")
    figure.supylabel("Recall")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asreview", default=sys.executable)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--curves", type=Path, default=Path("docs/recall-curves.png"))
    arguments = parser.parse_args()

    curves, means, flags, stripping = {}, {}, defaultdict(list), []
    for name in replay.reviews():
        print(name, file=sys.stderr)
        data = load(name)
        labels, corpus = data.labels, Corpus(count_terms(data.articles))
        starts = [replay.starting_pair(labels, seed) for seed in range(arguments.seeds)]
        ours = [replay.our_order(corpus, labels, start) for start in starts]
        orders = {"pubmed-triage": ours, "ASReview": asreview_orders(arguments.asreview, data, starts)}
        curves[name] = {side: [replay.finds(labels, order) for order in runs] for side, runs in orders.items()}
        measured = [
            [replay.ranking_measures(one) | replay.stopping_measures(one) for one in runs]
            for runs in curves[name].values()
        ]
        means[name] = {
            key: np.array([np.mean([run[key] for run in side]) for side in measured]) for key in measured[0][0]
        }
        for share in SHARES_READ:
            read = [order[: int(share * len(labels))] for order in ours]
            flags[share] += [flagging(corpus, labels, rows) for rows in read if labels[rows].sum() < labels.sum()]
        if any(article.mesh for article in data.articles):
            bare, is_stripped = replay.half_stripped(data)
            order = replay.our_order(Corpus(count_terms(bare.articles)), labels, starts[0])
            places = [
                np.flatnonzero(np.isin(one, np.flatnonzero(labels & half))).mean() / len(labels)
                for one in (order, ours[0])
                for half in (is_stripped, ~is_stripped)
            ]
            wss = [
                replay.ranking_measures(one)["wss95"]
                for one in (replay.finds(labels, order), *(runs[0] for runs in curves[name].values()))
            ]
            stripping.append(places + wss)

    columns = {
        "wss95": "WSS@95",
        "recall10": "Recall at 10%",
        "area": "Area above the curve",
        "saved": "Saved at the stop",
    }
    means["**Mean**"] = {key: np.mean([one[key] for one in means.values()], axis=0) for key in means[name]}
    ratios = {name: one["read_per_find"][0] / one["read_per_find"][1] for name, one in means.items()}
    ratios["**Mean**"] = np.mean(list(ratios.values())[:-1])
    rows = [
        [name, *("{:.3f} / {:.3f}".format(*one[key]) for key in columns), f"{ratios[name]:.2f}"]
        for name, one in means.items()
    ]
    print_table(["Review (ours / ASReview)", *columns.values(), "Read before a find, ours ÷ ASReview"], rows)
    reviews = list(means.values())[:-1]
    print("Ahead on WSS@95:", sum(one["wss95"][0] > one["wss95"][1] for one in reviews), "of", len(reviews))
    print("Ahead on area:", sum(one["area"][0] < one["area"][1] for one in reviews), "of", len(reviews))
    print("Stopped runs that reached 95% recall, ours and ASReview's:", means["**Mean**"]["kept"], "\n")
    print_table(
        ["Read", "Runs", "Recall of flagged", "Share flagged", "Expected ÷ real finds, median"],
        [
            [f"{share:.0%}", len(runs), *np.mean(runs, axis=0)[:2], np.median(runs, axis=0)[2]]
            for share, runs in flags.items()
        ],
    )
    places = [f"{half} half, {when}" for when in ("after", "before") for half in ("Stripped", "Intact")]
    print_table([*places, "WSS@95 after", "WSS@95 before", "ASReview"], [list(np.mean(stripping, axis=0))])
    draw(curves, arguments.curves)


if __name__ == "__main__":
    main()
