"""SSN-4 (Jin and Szolovits 2018): embeddings, a sentence BiLSTM with self-attention, an abstract BiLSTM, a CRF."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from pubmed_triage.core.sections.crf import Crf, viterbi
from pubmed_triage.core.sections.headings import SECTIONS
from pubmed_triage.core.sections.sentences import rare_word, words

UNKNOWN = 0
EMBEDDING_SIZE = 128
_HIDDEN, _HEADS, _DROPOUT = 96, 4, 0.4
_SENTENCES_PER_BUCKET = 64
# Background and objective may alternate; otherwise an abstract only moves forward.
_STAGE = np.array([0, 0, 1, 2, 3])
_ORDER_RULES = np.where(_STAGE[:, None] <= _STAGE[None, :], 0.0, -1e4)

Encoded = list[list[int]]
"""One abstract: the word numbers of each sentence."""


@dataclass(frozen=True)
class Switches:
    attention: bool = True
    decoder: Literal["crf", "order-rules", "none"] = "crf"
    embeddings: Literal["tuned", "frozen", "random"] = "tuned"
    corrector: bool = False


class _BiLstm(nn.Module):
    """Two one-way LSTMs. Torch's packed BiLSTM gives the same result but misses the fast CPU kernel."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(inputs, _HIDDEN, batch_first=True)
        self.backward = nn.LSTM(inputs, _HIDDEN, batch_first=True)

    def forward(self, padded: Tensor, lengths: Tensor) -> Tensor:
        rows = torch.arange(len(padded))[:, None]
        mirrored = (lengths[:, None] - 1 - torch.arange(padded.shape[1])) % padded.shape[1]
        backward = self.backward(padded[rows, mirrored])[0][rows, mirrored]
        return torch.cat([self.onward(padded)[0], backward], dim=2)


class SectionNetwork(nn.Module):
    def __init__(self, vocabulary: Sequence[str], switches: Switches) -> None:
        super().__init__()
        self.switches = switches
        self.word_numbers = {word: number for number, word in enumerate(vocabulary)}
        self.embedding = nn.Embedding(len(vocabulary), EMBEDDING_SIZE, sparse=True)
        self.sentence_lstm = _BiLstm(EMBEDDING_SIZE)
        self.attention = nn.Sequential(nn.Linear(2 * _HIDDEN, 64), nn.Tanh(), nn.Linear(64, _HEADS))
        self.abstract_lstm = _BiLstm(2 * _HIDDEN * (_HEADS if switches.attention else 1))
        self.output = nn.Sequential(nn.Linear(2 * _HIDDEN, 96), nn.Tanh(), nn.Linear(96, len(SECTIONS)))
        self.crf = Crf(len(SECTIONS))
        self.corrector = nn.Sequential(nn.Linear(len(SECTIONS), 16), nn.ReLU(), nn.Linear(16, 3))
        self.dropout = nn.Dropout(_DROPOUT)

    def encode(self, sentences: Sequence[str]) -> Encoded:
        numbers = self.word_numbers
        return [
            [numbers.get(word) or numbers.get(rare_word(word), UNKNOWN) for word in words(sentence)]
            for sentence in sentences
        ]

    def _read_sentences(self, sentences: Sequence[list[int]]) -> Tensor:
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        width = int(lengths.max())
        numbers = torch.tensor([sentence + [UNKNOWN] * (width - len(sentence)) for sentence in sentences])
        embedded = self.embedding(numbers)
        if self.training:
            # Whole words and whole dimensions are dropped: far fewer random draws than one per value.
            embedded = embedded * (torch.rand(*numbers.shape, 1) > 0.1) / 0.9
            embedded = embedded * self.dropout(torch.ones(len(numbers), 1, EMBEDDING_SIZE))
        states: Tensor = self.sentence_lstm(embedded, lengths)
        if not self.switches.attention:
            last = states[torch.arange(len(states)), lengths - 1, :_HIDDEN]
            return torch.cat([last, states[:, 0, _HIDDEN:]], dim=1)
        padding = torch.arange(width) >= lengths[:, None]
        weights: Tensor = self.attention(states).masked_fill(padding[..., None], -torch.inf).softmax(dim=1)
        return (weights.transpose(1, 2) @ states).flatten(1)

    def forward(self, abstracts: Sequence[Encoded]) -> Tensor:
        """Scores, padded to abstracts × sentences × classes."""
        sentences = [sentence for abstract in abstracts for sentence in abstract]
        by_length = torch.tensor([len(sentence) for sentence in sentences]).argsort()
        vectors = torch.cat(
            [
                self._read_sentences([sentences[index] for index in bucket.tolist()])
                for bucket in by_length.split(_SENTENCES_PER_BUCKET)
            ]
        )[by_length.argsort()]
        lengths = [len(abstract) for abstract in abstracts]
        padded = pad_sequence(list(self.dropout(vectors).split(lengths)), batch_first=True)
        scores: Tensor = self.output(self.dropout(self.abstract_lstm(padded, torch.tensor(lengths))))
        return scores

    @torch.inference_mode()
    def scores(self, abstracts: Sequence[Encoded]) -> list[NDArray[np.floating]]:
        self.eval()
        found: list[NDArray[np.floating]] = []
        for start in range(0, len(abstracts), 32):
            batch = abstracts[start : start + 32]
            rows = self(batch).log_softmax(dim=2).numpy()
            found += [row[: len(abstract)] for row, abstract in zip(rows, batch, strict=True)]
        return found

    @torch.inference_mode()
    def decode(self, scores: NDArray[np.floating]) -> list[int]:
        transitions = {
            "crf": self.crf.transitions.detach().numpy(),
            "order-rules": _ORDER_RULES,
            "none": np.zeros_like(_ORDER_RULES),
        }[self.switches.decoder]
        path = viterbi(scores, transitions)
        if self.switches.corrector:
            verdicts = self.corrector(torch.tensor(scores, dtype=torch.float32).exp()).argmax(dim=1).tolist()
            for index, verdict in enumerate(verdicts):
                if path[index] < 2:  # Background or objective; the verdict is one of those, or "other".
                    path[index] = verdict if verdict < 2 else 2 + int(scores[index, 2:].argmax())
        return path

    def save(self, path: Path) -> None:
        # One entry, because safetensors writes several in a random order.
        settings = json.dumps({"switches": asdict(self.switches), "vocabulary": list(self.word_numbers)})
        save_file({name: value.half() for name, value in self.state_dict().items()}, path, {"model": settings})

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "pt") as stored:
            settings = json.loads(stored.metadata()["model"])
        network = cls(settings["vocabulary"], Switches(**settings["switches"]))
        network.load_state_dict(load_file(path))
        return network.eval()
