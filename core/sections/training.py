"""Trains the sectioner: word2vec, then the network, then self-training on unlabelled abstracts."""

import copy
import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import f1_score
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.sections.corpus import Example, gold_labels
from pubmed_triage.core.sections.crf import viterbi
from pubmed_triage.core.sections.linear import LinearSectioner
from pubmed_triage.core.sections.network import EMBEDDING_SIZE, SectionNetwork, Switches
from pubmed_triage.core.sections.sentences import rare_word, words

log = logging.getLogger(__name__)
# With 16-bit weights this keeps the file under 10 MB.
_VOCABULARY_SIZE = 24_000
_BATCH = 16
# Smaller changes are within the noise of a dev set of some hundred abstracts.
_WORTHWHILE_GAIN = 0.002


@dataclass(frozen=True)
class WordVectors:
    vocabulary: list[str]
    vectors: NDArray[np.floating]


def train_word_vectors(examples: Sequence[Example], seed: int) -> WordVectors:
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise TriageError("Training a sectioner needs gensim: install the `sectioner` extra.") from None
    sentences = [words(sentence) for example in examples for sentence in example.sentences]
    counts = Counter(word for sentence in sentences for word in sentence)
    common = {word for word, count in counts.most_common(_VOCABULARY_SIZE) if count >= 3}
    sentences = [[word if word in common else rare_word(word) for word in sentence] for sentence in sentences]
    # A narrow window groups words by their role in the sentence more than by topic.
    model: Any = Word2Vec(
        sentences, vector_size=EMBEDDING_SIZE, window=3, sg=1, min_count=3, epochs=5, workers=1, seed=seed
    )
    vectors = model.wv.vectors - model.wv.vectors.mean(axis=0)
    vectors = np.vstack([np.zeros(EMBEDDING_SIZE), 0.5 * vectors / vectors.std()])
    return WordVectors(["<unknown>", *model.wv.index_to_key], vectors)


def predict(network: SectionNetwork, examples: Sequence[Example]) -> list[list[int]]:
    encoded = [network.encode(example.sentences) for example in examples]
    return [network.decode(scores) for scores in network.scores(encoded)]


def weighted_f1(network: SectionNetwork, examples: Sequence[Example]) -> float:
    predicted = np.concatenate(predict(network, examples))
    return float(f1_score(gold_labels(examples), predicted, average="weighted"))


def new_network(word_vectors: WordVectors, switches: Switches, seed: int) -> SectionNetwork:
    torch.manual_seed(seed)
    network = SectionNetwork(word_vectors.vocabulary, replace(switches, corrector=False))
    with torch.no_grad():
        if switches.embeddings == "random":
            nn.init.xavier_uniform_(network.embedding.weight)
        else:
            network.embedding.weight.copy_(torch.from_numpy(word_vectors.vectors))
    return network


def train_network(
    network: SectionNetwork, examples: Sequence[Example], dev: Sequence[Example], epochs: int, pace: float = 1.0
) -> SectionNetwork:
    """Leaves the network as it was after the epoch that did best on `dev`. `pace` scales the learning rates."""
    switches, shuffler = network.switches, random.Random(torch.initial_seed())
    dense = [value for name, value in network.named_parameters() if not name.startswith("embedding")]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(dense, lr=3e-3 * pace, weight_decay=0.05, fused=True)]
    if switches.embeddings == "frozen":
        network.embedding.requires_grad_(False)
    else:
        optimisers.append(torch.optim.SparseAdam(network.embedding.parameters(), lr=2e-3 * pace))
    rows = [(network.encode(example.sentences), torch.tensor(example.labels)) for example in examples]
    steps = epochs * -(-len(rows) // _BATCH)
    schedules = [torch.optim.lr_scheduler.LinearLR(one, 1.0, 0.02, steps) for one in optimisers]
    best_f1, best_state = -1.0, network.state_dict()
    for epoch in range(1, epochs + 1):
        network.train()
        shuffler.shuffle(rows)
        for start in range(0, len(rows), _BATCH):
            abstracts, targets = zip(*rows[start : start + _BATCH], strict=True)
            labels = pad_sequence(list(targets), batch_first=True, padding_value=-1)
            present, scores = labels >= 0, network(abstracts)
            if switches.decoder == "crf":
                loss = network.crf.loss(scores, labels.clamp(min=0), present) / present.sum()
            else:
                loss = nn.functional.cross_entropy(scores[present], labels[present])
            network.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(dense, 1.0)
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                schedule.step()
        f1 = weighted_f1(network, dev)
        log.info("Epoch %d of %d: weighted F1 %.4f on dev", epoch, epochs, f1)
        if f1 > best_f1:
            best_f1, best_state = f1, copy.deepcopy(network.state_dict())
    network.load_state_dict(best_state)
    return network.eval()


def fit_corrector(network: SectionNetwork, examples: Sequence[Example]) -> None:
    """The second stage, for sentences called background or objective. Give it abstracts not trained on."""
    network.switches = replace(network.switches, corrector=False)
    scores = network.scores([network.encode(example.sentences) for example in examples])
    confused = np.concatenate([network.decode(abstract) for abstract in scores]) < 2
    inputs = torch.tensor(np.concatenate(scores)[confused]).exp()
    targets = torch.tensor(np.array(gold_labels(examples))[confused]).clamp(max=2)
    optimiser = torch.optim.Adam(network.corrector.parameters(), lr=0.02)
    for _ in range(300):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network.corrector(inputs), targets).backward()
        optimiser.step()
    network.switches = replace(network.switches, corrector=True)


def _teach(network: SectionNetwork, labelled: Sequence[Example], unlabelled: Sequence[Example]) -> list[Example]:
    """Labels by the network and a linear model together. They err differently, so the pupil can pass both."""
    linear = LinearSectioner().fit(labelled)
    neural = network.scores([network.encode(example.sentences) for example in unlabelled])
    transitions = network.crf.transitions.detach().numpy() + 0.5 * linear.transitions
    return [
        Example(example.sentences, viterbi(first + 0.5 * second, transitions))
        for example, first, second in zip(unlabelled, neural, linear.scores(unlabelled), strict=True)
    ]


def corrector_gain(network: SectionNetwork, dev: Sequence[Example]) -> float:
    """The gain in weighted F1 when the corrector is fitted on one half of `dev` and tried on the other."""
    gains = []
    for fitted, tried in ((dev[::2], dev[1::2]), (dev[1::2], dev[::2])):
        corrected = copy.deepcopy(network)
        fit_corrector(corrected, fitted)
        gains.append(weighted_f1(corrected, tried) - weighted_f1(network, tried))
    return float(np.mean(gains))


def favour_objectives(network: SectionNetwork, dev: Sequence[Example]) -> None:
    """Many authors state their aim under "Background", and so teach the network to call aims background.

    This eases the step from background to objective, by the amount that does best on average over all of `dev`
    and over those of its abstracts whose authors kept the two apart.
    """
    careful = [example for example in dev if {0, 1} <= set(example.labels or ())]
    if not careful or network.switches.decoder != "crf":
        return
    transitions = network.crf.transitions.data
    learnt, results = float(transitions[0, 1]), {}
    for easing in np.arange(0, 4.5, 0.5).tolist():
        transitions[0, 1] = learnt + easing
        results[easing] = weighted_f1(network, dev) + weighted_f1(network, careful)
    transitions[0, 1] = learnt + max(results, key=results.__getitem__)


def train_sectioner(
    examples: Sequence[Example],
    dev: Sequence[Example],
    switches: Switches,
    epochs: int,
    self_training_epochs: int,
    seed: int,
) -> SectionNetwork:
    """The corrector is kept where `switches` allows it and it helps on `dev`."""
    labelled = [example for example in examples if example.labels]
    unlabelled = [example for example in examples if not example.labels]
    log.info("Training on %d abstracts with headings and %d without", len(labelled), len(unlabelled))
    word_vectors = train_word_vectors(examples, seed)
    network = train_network(new_network(word_vectors, switches, seed), labelled, dev, epochs)
    if unlabelled and self_training_epochs:
        log.info("Self-training")
        taught = [*labelled, *labelled, *_teach(network, labelled, unlabelled)]
        pupil = train_network(new_network(word_vectors, switches, seed + 1), taught, dev, self_training_epochs)
        # The authors' own labels have the last word.
        polished = train_network(copy.deepcopy(pupil), labelled, dev, epochs=2, pace=0.2)
        network = max(polished, pupil, network, key=lambda candidate: weighted_f1(candidate, dev))
    gain = corrector_gain(network, dev) if switches.corrector else 0.0
    log.info("The corrector changes weighted F1 on dev by %+.4f", gain)
    if gain > _WORTHWHILE_GAIN:
        fit_corrector(network, dev)
    else:
        favour_objectives(network, dev)
    return network
