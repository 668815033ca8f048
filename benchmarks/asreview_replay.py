"""ASReview's default model on the same protocol. Runs in ASReview's own environment: JSON in, JSON out."""

import json
import sys

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle
from asreview.models.models import get_ai_config


def main() -> None:
    task = json.load(sys.stdin)
    labels = np.array(task["labels"], dtype=int)
    cycle = ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
    features = cycle.transform(pd.DataFrame({"title": task["titles"], "abstract": task["abstracts"]}))
    orders = []
    for order in task["starts"]:
        while labels[order].sum() < labels.sum():
            unread = np.setdiff1d(np.arange(len(labels)), order)
            cycle.fit(features[order], labels[order])
            order += unread[cycle.rank(features[unread])[: task["batch"]]].tolist()
        orders.append(order)
    json.dump(orders, sys.stdout)


if __name__ == "__main__":
    main()
