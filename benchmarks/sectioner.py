"""The shipped sectioner beside a linear baseline: python -m benchmarks.sectioner [--ablations]"""

import argparse
import copy
import gzip
import json
import random
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score

from benchmarks.datasets import DATA
from benchmarks.tables import print_table
from pubmed_triage.core.articles import Article
from pubmed_triage.core.sections import training
from pubmed_triage.core.sections.corpus import Example, from_file, gold_labels, without_repeats
from pubmed_triage.core.sections.headings import SECTIONS
from pubmed_triage.core.sections.linear import LinearSectioner
from pubmed_triage.core.sections.network import SectionNetwork, Switches
from pubmed_triage.core.sections.sectioner import SHIPPED_WEIGHTS, divide

Predict = Callable[[Sequence[Example]], list[list[int]]]
FOLDER = DATA / "sections"
HEADER = ["Model", "structured_test", "its trials", "its other abstracts", "pubmed_nonrct_sample", "BIORC800"]
ABLATION_EPOCHS = 4


def is_trial(example: Example) -> bool:
    return bool(re.search(r"randomi[sz]ed|randomly (assigned|allocated)", " ".join(example.sentences), re.IGNORECASE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ablations", action="store_true")
    names = ("structured_train", "structured_dev", "structured_test", "pubmed_nonrct_sample")
    train, dev, test, nonrct = (from_file(FOLDER / f"{name}.txt.gz", {}) for name in names)
    with gzip.open(FOLDER / "biorc800_train_dev.jsonl.gz", "rt", encoding="utf-8") as lines:
        biorc = list(map(json.loads, lines))
    train = without_repeats(train, [*dev, *test, *nonrct, *(Example(one["sentences"], None) for one in biorc)])
    biorc = [one for one in biorc if (one["split"], one["kind"]) == ("dev", "unstru")]

    def row(name: str, predict: Predict) -> list[object]:
        sets = (test, list(filter(is_trial, test)), [one for one in test if not is_trial(one)], nonrct)
        f1 = [float(f1_score(gold_labels(one), np.concatenate(predict(one)), average="weighted")) for one in sets]
        predicted = np.concatenate(predict([Example(one["sentences"], None) for one in biorc]))
        gold = [labels for one in biorc for labels in one["labels"]]
        return [
            name,
            *f1,
            float(
                np.mean(
                    [SECTIONS[at] in labels for at, labels in zip(predicted, gold, strict=True) if labels != ["OTHER"]]
                )
            ),
        ]

    if parser.parse_args().ablations:
        print_table(HEADER, [row(name, partial(training.predict, network)) for name, network in ablations(train, dev)])
        return
    shipped, linear = partial(training.predict, SectionNetwork.load(SHIPPED_WEIGHTS)), LinearSectioner().fit(train)
    print_table(HEADER, [row("Shipped", shipped), row("Linear baseline", linear.predict)])
    gold, predicted = gold_labels(test), np.concatenate(shipped(test))
    by_class = (f1_score(gold, one, average=None) for one in (predicted, np.concatenate(linear.predict(test))))
    rows = [
        [name, *counts, *f1]
        for name, counts, *f1 in zip(SECTIONS, confusion_matrix(gold, predicted), *by_class, strict=True)
    ]
    print_table(["True \\ predicted", *SECTIONS, "F1", "Baseline F1"], rows)
    texts = [Article("", abstract=" ".join(example.sentences)) for example in test]
    for name, work in (
        ("Shipped, from raw text", lambda: divide(texts, Path("no home"))),
        ("Baseline, from sentences", lambda: linear.predict(test)),
    ):
        start = time.perf_counter()
        work()
        print(f"{name}: {len(test) / (time.perf_counter() - start):.0f} abstracts a second")


def ablations(train: list[Example], dev: list[Example]) -> list[tuple[str, SectionNetwork]]:
    vectors = training.train_word_vectors(train, seed=0)

    def trained(examples: Sequence[Example] = train, **switches: object) -> SectionNetwork:
        return training.train_network(
            training.new_network(vectors, Switches(**switches), seed=0), examples, dev, ABLATION_EPOCHS
        )

    full, no_crf, trials = trained(), trained(decoder="none"), list(filter(is_trial, train))
    corrected, with_rules = copy.deepcopy(full), copy.deepcopy(no_crf)
    training.fit_corrector(corrected, dev)
    with_rules.switches = replace(no_crf.switches, decoder="order-rules")
    return [
        ("SSN-4", full),
        ("with the corrector", corrected),
        ("no attention", trained(attention=False)),
        ("no CRF", no_crf),
        ("no CRF, with order rules", with_rules),
        ("frozen word2vec", trained(embeddings="frozen")),
        ("random embeddings", trained(embeddings="random")),
        (f"trials only ({len(trials):,})", trained(trials)),
        (f"mixed ({len(trials):,})", trained(random.Random(0).sample(train, len(trials)))),
    ]


if __name__ == "__main__":
    main()
