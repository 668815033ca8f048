"""A pretrained encoder with a one-number head: loading, saving, freezing and batched scoring."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import huggingface_hub.constants
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from pubmed_triage.core.errors import TriageError
from pubmed_triage.core.models.interface import Floats
from pubmed_triage.core.workspace import Progress

Tokens = list[int]
# On a CPU, small passes keep activations in the cache; on a GPU, large ones keep it busy.
_CPU_TOKENS_PER_PASS, _GPU_TOKENS_PER_PASS = 1024, 32_768


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def half_precision(device: torch.device) -> torch.dtype | None:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Most CPUs are slower in 16 bits.
    return torch.float16 if device.type == "mps" else None


def autocast(device: torch.device) -> AbstractContextManager[Any]:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


def without_slow_dropout(config: Any) -> Any:
    """On a CPU, dropout inside attention rules out the fused kernel and costs a quarter of the speed."""
    if best_device().type == "cpu" and hasattr(config, "attention_probs_dropout_prob"):
        config.attention_probs_dropout_prob = 0.0
    return config


def load_checkpoint(checkpoint: str, offline: bool) -> tuple[Any, Any]:
    """The encoder and its tokenizer. Transformers fills gaps silently, so both are checked."""
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    # Otherwise a hub model without safetensors starts a thread that asks the hub to convert it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    # With telemetry on, the hub's client calls home even when told to use local files only.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": offline}
    remedy = "Give a Hugging Face encoder (such as `minilm`) or a folder written by save_pretrained."
    try:
        config = without_slow_dropout(AutoConfig.from_pretrained(checkpoint, **options))
        encoder, report = AutoModel.from_pretrained(
            checkpoint, config=config, dtype=torch.float32, output_loading_info=True, **options
        )
        tokenizer = AutoTokenizer.from_pretrained(checkpoint, **options)
    except Exception as error:  # Each back end has its own exception types.
        cause = str(error).strip().partition("\n")[0][:200]
        raise TriageError(f"The checkpoint {checkpoint!r} could not be loaded ({cause}). {remedy}") from error
    if any(not key.startswith("pooler.") for key in report["missing_keys"]):
        raise TriageError(f"The checkpoint {checkpoint!r} lacks some of its weights. {remedy}")
    if len(tokenizer) <= len(tokenizer.all_special_ids) or tokenizer.pad_token_id is None:
        raise TriageError(f"The checkpoint {checkpoint!r} has no usable tokenizer. {remedy}")
    if encoder.config.is_encoder_decoder:
        raise TriageError(f"The checkpoint {checkpoint!r} is not an encoder. {remedy}")
    return encoder, tokenizer


class TextNetwork(nn.Module):
    def __init__(self, encoder: Any, tokenizer: Any, max_length: int) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder, tokenizer
        self.head = nn.Linear(encoder.config.hidden_size, 1)
        nn.init.normal_(self.head.weight, std=0.02)
        # RoBERTa keeps its first positions for padding.
        reserved = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
        self.max_length = min(max_length, encoder.config.max_position_embeddings - reserved)
        self.tokens_per_pass = _CPU_TOKENS_PER_PASS if best_device().type == "cpu" else _GPU_TOKENS_PER_PASS

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def tokenise(self, texts: Sequence[str]) -> list[Tokens]:
        if not texts:
            return []
        return list(self.tokenizer(list(texts), truncation=True, max_length=self.max_length)["input_ids"])

    def unfreeze_last(self, count: int) -> None:
        """With every layer unfrozen, the embeddings are trained too."""
        depth = self.encoder.config.num_hidden_layers
        self.encoder.requires_grad_(count >= depth)
        if 0 < count < depth:
            stacks = [one for one in self.encoder.modules() if isinstance(one, nn.ModuleList) and len(one) == depth]
            if not stacks:
                raise TriageError(f"This encoder's layers share weights. Set unfreeze_last_k to 0 or {depth}.")
            stacks[0][-count:].requires_grad_(True)

    def pad(self, batch: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        lengths = np.array([len(tokens) for tokens in batch])
        # GPU kernels want multiples of 8, and fewer distinct shapes mean fewer allocations.
        width = int(lengths.max()) if self.device.type == "cpu" else min(-(-lengths.max() // 8) * 8, self.max_length)
        mask = np.arange(width) < lengths[:, None]
        ids = np.full(mask.shape, self.tokenizer.pad_token_id)
        ids[mask] = np.concatenate(batch)
        return torch.from_numpy(ids).to(self.device), torch.from_numpy(mask).to(self.device)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        weights = attention_mask / attention_mask.sum(dim=1, keepdim=True)
        logits: Tensor = self.head((states * weights[..., None]).sum(dim=1))
        return logits[:, 0].float()

    def first_token_vectors(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states: Tensor = self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        return states[:, 0].float()

    def passes(self, rows: Sequence[int], tokens: Sequence[Tokens]) -> list[list[int]]:
        """The rows, longest first, in groups of like length that each fit one forward pass."""
        groups: list[list[int]] = []
        for row in sorted(rows, key=lambda row: -len(tokens[row])):
            if not groups or (len(groups[-1]) + 1) * len(tokens[groups[-1][0]]) > self.tokens_per_pass:
                groups.append([])
            groups[-1].append(row)
        return groups

    def retrying_smaller(self, work: Callable[[], Any]) -> Any:
        """Runs `work`, and again with passes half the size each time that memory runs out."""
        while True:
            try:
                return work()
            except RuntimeError as error:
                if "out of memory" not in str(error).lower():
                    raise
                if self.tokens_per_pass <= self.max_length:
                    raise TriageError(
                        "Even one article does not fit in memory. Lower max_length or unfreeze_last_k, "
                        "or use the checkpoint `minilm`."
                    ) from None
            self.tokens_per_pass //= 2

    def infer(
        self,
        tokens: Sequence[Tokens],
        output: Callable[[Tensor, Tensor], Tensor] | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """The logits, or another output, in the order of `tokens`."""

        def run() -> Floats:
            groups, outputs = self.passes(range(len(tokens)), tokens), []
            for done, group in enumerate(groups):
                if progress:
                    progress(done, len(groups), "Reading articles")
                outputs.append((output or self)(*self.pad([tokens[row] for row in group])))
            return torch.cat(outputs).cpu().numpy()[np.concatenate(groups).argsort()]

        self.eval()
        with torch.inference_mode(), autocast(self.device):
            result: Floats = self.retrying_smaller(run) if tokens else np.empty(0)
        return result

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        save_file({name: value.cpu() for name, value in self.head.state_dict().items()}, folder / "head.safetensors")

    @classmethod
    def load(cls, folder: Path, max_length: int) -> "TextNetwork":
        network = cls(*load_checkpoint(str(folder), offline=True), max_length)
        network.head.load_state_dict(load_file(folder / "head.safetensors"))
        return network.to(best_device())
