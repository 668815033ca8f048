"""A linear-chain conditional random field over the sentences of an abstract."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class Crf(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(classes, classes))

    def loss(self, scores: Tensor, labels: Tensor, present: Tensor) -> Tensor:
        """Negative log likelihood, summed over abstracts. `scores` is abstracts × sentences × classes."""
        gold = (scores.gather(2, labels[..., None])[..., 0] * present).sum()
        gold = gold + (self.transitions[labels[:, :-1], labels[:, 1:]] * present[:, 1:]).sum()
        paths = scores[:, 0]
        for step in range(1, scores.shape[1]):
            extended = torch.logsumexp(paths[:, :, None] + self.transitions, dim=1) + scores[:, step]
            paths = torch.where(present[:, step, None], extended, paths)
        return torch.logsumexp(paths, dim=1).sum() - gold


def viterbi(scores: NDArray[np.floating], transitions: NDArray[np.floating]) -> list[int]:
    """The best path through sentences × classes."""
    best, came_from = scores[0], []
    for sentence in scores[1:]:
        candidates = best[:, None] + transitions
        came_from.append(candidates.argmax(axis=0))
        best = candidates.max(axis=0) + sentence
    path = [int(best.argmax())]
    for step in reversed(came_from):
        path.append(int(step[path[-1]]))
    return path[::-1]
