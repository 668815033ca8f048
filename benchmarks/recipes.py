"""What each part of the fast model is worth, and a choice among them made by leaving each review out.

python -m benchmarks.recipes
"""

import sys

import numpy as np

from benchmarks import replay
from benchmarks.datasets import load
from benchmarks.tables import print_table
from pubmed_triage.core.ranking.fast_model import Corpus, Recipe
from pubmed_triage.core.ranking.terms import count_terms

RECIPES = {
    "the default": Recipe(),
    "no topics": Recipe(topics=0),
    "no title view": Recipe(title=0),
    "no MeSH": Recipe(mesh=0),
    "no citations": Recipe(citations=0),
    "plain IDF": Recipe(rarity_power=1),
    "boost 10": Recipe(boost=10),
}
# Not the seeds that benchmarks.screening reports.
SEEDS = (11, 12)


def main() -> None:
    results = []
    for name in replay.reviews():
        print(name, file=sys.stderr)
        data = load(name)
        counts, starts = count_terms(data.articles), [replay.starting_pair(data.labels, seed) for seed in SEEDS]
        corpora = (Corpus(counts, recipe) for recipe in RECIPES.values())
        runs = [
            [
                replay.ranking_measures(replay.finds(data.labels, replay.our_order(corpus, data.labels, start)))
                for start in starts
            ]
            for corpus in corpora
        ]
        results.append([[np.mean([run[key] for run in seeds]) for key in ("area", "wss95")] for seeds in runs])
    scores = np.array(results)
    chosen = [int(np.delete(scores[:, :, 0], review, axis=0).mean(axis=0).argmin()) for review in range(len(scores))]
    rows = [[name, *scores[:, at].mean(axis=0), chosen.count(at)] for at, name in enumerate(RECIPES)]
    rows.append(["chosen on the other reviews", *scores[range(len(scores)), chosen].mean(axis=0), ""])
    print_table(["Recipe", "Area above the curve", "WSS@95", "Times chosen"], rows)


if __name__ == "__main__":
    main()
