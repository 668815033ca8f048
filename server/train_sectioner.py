"""The `train-sectioner` command."""

import argparse
import json
import random
from pathlib import Path

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files = "PubMed RCT's line format, PubMed XML, or any file that import_file reads"
    parser.add_argument("train", nargs="*", type=Path, help=files)
    parser.add_argument("--from-store", action="store_true", help="also train on the stored abstracts")
    parser.add_argument("--dev", type=Path, help="chooses the epoch (default: a tenth of the training abstracts)")
    parser.add_argument("--test", nargs="*", type=Path, default=[], help="kept out of training, and scored last")
    parser.add_argument("--headings", type=Path, help="NLM's table of headings")
    parser.add_argument("--out", type=Path, help="default: the home, where it replaces the shipped sectioner")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--self-training-epochs", type=int, default=3)
    parser.add_argument("--no-attention", action="store_true")
    parser.add_argument("--no-corrector", action="store_true", help="by default it is kept only if it helps")
    parser.add_argument("--decoder", choices=["crf", "order-rules", "none"], default="crf")
    parser.add_argument("--embeddings", choices=["tuned", "frozen", "random"], default="tuned")
    parser.add_argument("--seed", type=int, default=0)


def run(settings: Settings, arguments: argparse.Namespace) -> None:
    from pubmed_triage.core.disk import replacing
    from pubmed_triage.core.files.reading import read_lines
    from pubmed_triage.core.files.unpacking import open_unpacked
    from pubmed_triage.core.sections import corpus, training
    from pubmed_triage.core.sections.network import Switches
    from pubmed_triage.core.sections.sectioner import OWN_WEIGHTS
    from pubmed_triage.core.store import articles
    from pubmed_triage.core.store.database import transaction

    table = {}
    if arguments.headings:
        with open_unpacked(arguments.headings) as stream:
            table = corpus.read_heading_table(read_lines(stream))
    examples = [example for path in arguments.train for example in corpus.from_file(path, table)]
    if arguments.from_store:
        with transaction(settings.home) as db:
            stored = articles.load(db, articles.all_ids(db))
        examples += corpus.from_articles(stored.values(), table)
    tests = {path.name: corpus.from_file(path, table) for path in arguments.test}
    if arguments.dev:
        dev = [example for example in corpus.from_file(arguments.dev, table) if example.labels]
    else:
        labelled = [example for example in examples if example.labels]
        dev = random.Random(arguments.seed).sample(labelled, len(labelled) // 10)
    examples = corpus.without_repeats(examples, dev + [example for test in tests.values() for example in test])
    if len(dev) < 2 or sum(bool(example.labels) for example in examples) < 10:
        raise TriageError("Training needs at least 20 different abstracts with headings. Give more files.")

    switches = Switches(not arguments.no_attention, arguments.decoder, arguments.embeddings, not arguments.no_corrector)
    network = training.train_sectioner(
        examples, dev, switches, arguments.epochs, arguments.self_training_epochs, arguments.seed
    )
    out = arguments.out or settings.home / OWN_WEIGHTS
    with replacing(out) as scratch:
        network.save(scratch)
    scored = {name: [one for one in test if one.labels] for name, test in ({"dev": dev} | tests).items()}
    f1 = {name: round(training.weighted_f1(network, test), 4) for name, test in scored.items() if test}
    print(json.dumps({"weights": str(out), "corrector": network.switches.corrector, "weighted_f1": f1}, indent=2))
