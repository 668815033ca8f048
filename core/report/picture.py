"""The report in one picture, for hosts that show images but not pages."""

import io
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

_GREEN = "#1a9858"
_STYLES = {
    "unlabelled": ("#98a2ad", "s"),
    "irrelevant": ("#d1493f", "X"),
    "maybe": ("#d9930d", "D"),
    "conflict": ("#1c5fa8", "^"),
    "relevant": (_GREEN, "o"),
}


def draw(contents: dict[str, Any]) -> bytes:
    nodes, progress, flow = contents["graph"]["nodes"], contents["progress"], contents["prisma"]
    figure = Figure(figsize=(10, 4.4), dpi=90, layout="constrained")
    totals = f"{flow['included']:,} included, {flow['screened']:,} screened, {flow['not_screened']:,} unread"
    figure.suptitle(f"{contents['project'][:60]}: {totals}", parse_math=False)
    graph, curve = figure.subplots(1, 2)

    graph.set_axis_off()
    graph.set_title("Citation graph" if nodes else "No citations stored yet", fontsize=10)
    ends = [[(nodes[end]["x"], nodes[end]["y"]) for end in edge] for edge in contents["graph"]["edges"]]
    graph.add_collection(LineCollection(ends, colors="#d9dee4", linewidths=0.4, zorder=0))
    for label, (colour, marker) in _STYLES.items():
        if rows := [(node["x"], node["y"], node["relevant_cited"]) for node in nodes if node["label"] == label]:
            x, y, cited = np.array(rows).T
            sizes = (1 + cited) * (5 if len(nodes) > 500 else 14)
            graph.scatter(x, y, sizes, color=colour, marker=marker, label=label, edgecolors="white", linewidths=0.3)
    if nodes:
        graph.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False, fontsize=8)

    finds, read = progress["finds"], progress["read"]
    curve.step([0, *finds, read], [*range(len(finds) + 1), len(finds)], where="post", color=_GREEN)
    curve.axvspan(read, read + progress["unread"], color="#f0f2f5")
    curve.set(
        xlabel="Papers read, in the order offered (grey: unread)",
        ylabel="Relevant papers found",
        ylim=(0, 1.05 * len(finds) + 1),
    )
    curve.set_title("The stopping test is met" if progress["stop"] else "The stopping test is not met yet", fontsize=10)
    curve.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
