"""What this machine can train, and how fast."""

import time
from functools import cache

from pubmed_triage.core.models.recipes import BIOMEDBERT, MINILM, bert_settings

# Width and layers.
_SHAPES = {MINILM: (384, 6), BIOMEDBERT: (768, 12)}


def has_gpu() -> bool:
    import torch

    return torch.cuda.is_available() or torch.backends.mps.is_available()


@cache
def _seconds_per_article(checkpoint: str) -> float:
    """Times one layer of the checkpoint's shape, forward and back, so that nothing need be downloaded."""
    import torch

    width, layers = _SHAPES[checkpoint]
    layer = torch.nn.TransformerEncoderLayer(width, 12, 4 * width, activation="gelu", batch_first=True)
    layer.self_attn.dropout = 0.0
    articles = torch.randn(2, bert_settings(checkpoint).max_length, width)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        layer(articles).sum().backward()
        times.append(time.perf_counter() - start)
    return layers * min(times) / len(articles)


def cpu_minutes(checkpoint: str, labels: int, pool: int) -> int:
    """To train on four fifths of the labels, validate each epoch, and score the pool at a third of the cost each."""
    epochs = bert_settings(checkpoint).epochs_for(round(0.8 * labels))
    return max(1, round(_seconds_per_article(checkpoint) * (epochs * labels * (0.8 + 0.2 / 3) + pool / 3) / 60))
