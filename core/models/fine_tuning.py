"""The training loop for a transformer."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import Tensor, nn
from transformers import get_linear_schedule_with_warmup

from pubmed_triage.core.errors import Collapsed
from pubmed_triage.core.models.encoder import TextNetwork, Tokens, autocast, half_precision
from pubmed_triage.core.models.interface import Bools, Epoch, Floats
from pubmed_triage.core.models.recipes import BertSettings
from pubmed_triage.core.workspace import Progress

_WARM_UP_SHARE = 0.1
# Early stopping waits for this many steps without a gain, and for two epochs at least.
_PATIENCE_STEPS = 50
_BATCHES_PER_BUCKET = 20


def bucketed_batches(tokens: Sequence[Tokens], size: int, rng: np.random.Generator) -> list[list[int]]:
    """Random batches whose members have like lengths, so that little is padding."""
    order, span = rng.permutation(len(tokens)).tolist(), size * _BATCHES_PER_BUCKET
    batches = []
    for start in range(0, len(order), span):
        bucket = sorted(order[start : start + span], key=lambda row: len(tokens[row]))
        batches += [bucket[at : at + size] for at in range(0, len(bucket), size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def fine_tune(
    network: TextNetwork,
    tokens: Sequence[Tokens],
    labels: Bools,
    settings: BertSettings,
    validation: tuple[Sequence[Tokens], Bools] | None = None,
    progress: Progress | None = None,
) -> list[Epoch]:
    """Trains in place, and leaves the weights of the epoch with the best average precision on `validation`."""
    device, rng = network.device, np.random.default_rng(settings.seed)
    epochs, steps_per_epoch = settings.epochs_for(len(tokens)), math.ceil(len(tokens) / settings.batch_size)
    steps = epochs * steps_per_epoch
    network.unfreeze_last(settings.unfreeze_last_k)
    trained = [value for value in network.parameters() if value.requires_grad]
    groups = [
        {"params": [value for value in trained if value.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [value for value in trained if value.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, int(_WARM_UP_SHARE * steps), steps)
    scaler = torch.amp.GradScaler(device.type, enabled=half_precision(device) == torch.float16)
    # Both classes carry the same total weight, however rare the relevant one is.
    weights = np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))

    def accumulate(batch: list[int]) -> Tensor:
        optimiser.zero_grad()
        total = torch.zeros((), device=device)
        for rows in network.passes(batch, tokens):
            targets, row_weights = torch.tensor(np.array([labels[rows], weights[rows]], np.float32)).to(device)
            with autocast(device):
                logits = network(*network.pad([tokens[row] for row in rows]))
            loss = nn.functional.binary_cross_entropy_with_logits(logits, targets, row_weights, reduction="sum")
            scaler.scale(loss / len(batch)).backward()
            total += loss.detach()
        return total

    history: list[Epoch] = []
    best_precision, best_epoch, best_weights = -1.0, 0, []
    for epoch in range(epochs):
        network.train()
        # Summed on the device: reading a loss at every step would stall a GPU.
        epoch_loss = torch.zeros((), device=device)
        for step, batch in enumerate(bucketed_batches(tokens, settings.batch_size, rng)):
            if progress:
                progress(epoch * steps_per_epoch + step, steps, f"Fine-tuning, epoch {epoch + 1} of {epochs}")
            epoch_loss += network.retrying_smaller(partial(accumulate, batch))
            scaler.unscale_(optimiser)
            nn.utils.clip_grad_norm_(trained, 1.0)
            scaler.step(optimiser)
            scaler.update()
            schedule.step()
        train_loss = float(epoch_loss) / len(tokens)
        if not math.isfinite(train_loss):
            raise Collapsed("Training diverged, so the model was not kept. Lower learning_rate.")
        if validation is None:
            history.append(Epoch(train_loss, None))
            continue
        precision = float(average_precision_score(validation[1], np.nan_to_num(network.infer(validation[0]))))
        history.append(Epoch(train_loss, precision))
        # A tie goes to the later epoch: a small validation set is often perfect long before the model is.
        if precision >= best_precision:
            best_precision, best_epoch = precision, epoch
            best_weights = [value.detach().to("cpu", copy=True) for value in trained]
        elif epoch - best_epoch >= max(2, _PATIENCE_STEPS / steps_per_epoch):
            break
    with torch.no_grad():
        for value, best in zip(trained, best_weights, strict=False):
            value.copy_(best)
    return history


def refuse_collapse(logits: Floats, labels: Bools) -> None:
    is_constant = not np.isfinite(logits).all() or np.ptp(logits) < 1e-3
    if is_constant or (len(set(logits > 0)) == 1 and roc_auc_score(labels, logits) < 0.7):
        raise Collapsed(
            "Training collapsed: the model puts every article in one class, so it was not kept. "
            "Try another learning_rate, more epochs or more labels."
        )
