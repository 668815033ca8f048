"""Our training loop beside the stock Trainer: same model, data, batch size and precision.

python -m benchmarks.fine_tuning [--checkpoint minilm]

It needs no data, and without --checkpoint no download: lengths are drawn to resemble abstracts', and the
model is a randomly initialised BERT-base.
"""

import argparse
import copy
import tempfile
import time
from collections.abc import Callable

import numpy as np
import torch
from transformers import AutoModel, BertConfig, BertTokenizer, DataCollatorWithPadding, Trainer, TrainingArguments
from transformers.trainer_callback import PrinterCallback

from benchmarks.tables import print_table
from pubmed_triage.core.models.encoder import (
    TextNetwork,
    best_device,
    half_precision,
    load_checkpoint,
    without_slow_dropout,
)
from pubmed_triage.core.models.fine_tuning import fine_tune
from pubmed_triage.core.models.recipes import BertSettings, full_name


class WithLoss(torch.nn.Module):
    def __init__(self, network: TextNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, labels: torch.Tensor) -> dict:
        logits = self.network(input_ids, attention_mask)
        return {"loss": torch.nn.functional.binary_cross_entropy_with_logits(logits, labels.float()), "logits": logits}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if best_device().type != "cpu":
        torch.accelerator.synchronize()
    return time.perf_counter() - start


def main() -> None:
    device = best_device()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint")
    parser.add_argument("--articles", type=int, default=96 if device.type == "cpu" else 4000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments, settings = parser.parse_args(), BertSettings(epochs=1)
    if arguments.checkpoint:
        encoder, tokenizer = load_checkpoint(full_name(arguments.checkpoint), offline=False)
    else:
        encoder, tokenizer = AutoModel.from_config(without_slow_dropout(BertConfig())), BertTokenizer()
    ours = TextNetwork(encoder, tokenizer, settings.max_length).to(device)
    rng = np.random.default_rng(0)
    lengths = rng.normal(340, 110, arguments.articles).clip(20, settings.max_length).astype(int)
    tokens, labels = [rng.integers(5, 1000, length).tolist() for length in lengths], np.arange(len(lengths)) % 12 == 0
    rows = [{"input_ids": ids, "labels": int(label)} for ids, label in zip(tokens, labels, strict=True)]

    with tempfile.TemporaryDirectory() as folder:
        options = TrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=settings.batch_size,
            per_device_eval_batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=settings.weight_decay,
            bf16=half_precision(device) == torch.bfloat16,
            fp16=half_precision(device) == torch.float16,
            dataloader_pin_memory=device.type == "cuda",
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        stock = Trainer(WithLoss(copy.deepcopy(ours)), options, DataCollatorWithPadding(tokenizer), rows)
        stock.remove_callback(PrinterCallback)
        tasks = [
            lambda: fine_tune(ours, tokens, labels, settings),
            stock.train,
            lambda: ours.infer(tokens),
            lambda: stock.predict(rows),
        ]
        # Taking turns, and keeping each one's best, evens out warm-up and other load on the machine.
        rates = len(rows) / np.min([list(map(seconds, tasks)) for _ in range(arguments.repeats)], axis=0)
    print(f"{arguments.checkpoint or 'BERT-base'} on {device}, {torch.get_num_threads()} threads, {len(rows)} articles")
    table = [
        [name, f"{one:.1f}", f"{other:.1f}", f"{one / other:.2f}"]
        for name, (one, other) in zip(("Training", "Scoring"), rates.reshape(2, 2), strict=True)
    ]
    print_table(["Articles a second", "Ours", "Trainer", "Ratio"], table)


if __name__ == "__main__":
    main()
