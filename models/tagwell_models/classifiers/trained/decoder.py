"""A decoder of the Llama family with LoRA adapters and a classification head.

FOLDER/base/                 the base weights and the tokenizer, hard-linked between versions
FOLDER/adapter.safetensors   two matrices for each adapted linear module
FOLDER/head.safetensors      the classification head
FOLDER/decoder.json          the `DecoderSpec`

In format 1 the folder itself holds the model, with the adapters merged into its weights.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers
from safetensors.torch import load_file

from tagwell_core.errors import check_format
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    TorchScorer,
    cut,
    load_pretrained,
    masked_mean,
    pad,
    plain_tokens,
    pool_windows,
    serving_type,
    torch_device,
)
from tagwell_models.settings import ModelSettings

FORMAT = 2
MERGED_FORMAT = 1
BASE = "base"
ADAPTER = "adapter.safetensors"
ADAPTER_SCALE = 2
"""LoRA's alpha divided by its rank."""
SPEC = "decoder.json"
HEAD = "head.safetensors"
WINDOW = 512


class DecoderSpec(msgspec.Struct, frozen=True):
    labels: int
    multi_label: bool
    unmasked: bool
    """Whether the causal mask is removed, so that a token also sees those after it."""
    format: int = MERGED_FORMAT


class DecoderClassifier(torch.nn.Module):
    def __init__(self, body: Any, tokenizer: Any, spec: DecoderSpec, max_tokens: int) -> None:
        super().__init__()
        self.body = body
        self.head = torch.nn.Linear(body.config.hidden_size, spec.labels, device=body.device)
        self.tokenizer = tokenizer
        self.spec = spec
        self._max_tokens = max_tokens
        self._start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        # Llama has no separator of its own. Its end-of-text token parts documents in pretraining.
        self._separator = tokenizer.sep_token_id or tokenizer.eos_token_id

    def page(self, text: str) -> TokenWindows:
        tokens: list[int] = []
        for field in text.split("\n"):
            tokens += [*plain_tokens(self.tokenizer, field, self._max_tokens), self._separator]
        return cut(tokens[:-1][: self._max_tokens], WINDOW, self._start, [self._separator])

    def features(self, pages: Sequence[TokenWindows]) -> torch.Tensor:
        """A row for each window."""
        ids, real = pad(pages, self._separator, self.head.weight.device)
        # transformers uses a mask of four dimensions as it is, and adds no causal one.
        length = ids.shape[1]
        mask = real[:, None, None, :].expand(-1, 1, length, -1) if self.spec.unmasked else real
        hidden = self.body(input_ids=ids, attention_mask=mask, use_cache=False).last_hidden_state
        # The first token is the same for every text, and its activations dwarf the others'.
        counted = real.clone()
        counted[:, : len(self._start)] = False
        pooled = masked_mean(hidden, counted)
        return torch.nn.functional.layer_norm(pooled, pooled.shape[-1:])

    def forward(self, pages: Sequence[TokenWindows]) -> torch.Tensor:
        features = self.features(pages)
        with torch.autocast(features.device.type, enabled=False):
            return pool_windows(self.head(features), pages, strongest=self.spec.multi_label)


def read_decoder_spec(folder: Path) -> DecoderSpec:
    spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=DecoderSpec)
    if spec.format != MERGED_FORMAT:
        check_format(spec.format, FORMAT, str(folder / SPEC))
    return spec


def load_decoder(folder: Path, settings: ModelSettings) -> TorchScorer:
    """Load a stored decoder for serving, which needs neither peft nor bitsandbytes."""
    device = torch_device(settings)
    spec = read_decoder_spec(folder)
    merged = spec.format == MERGED_FORMAT
    body, tokenizer = load_pretrained(
        transformers.AutoModel,
        folder if merged else folder / BASE,
        dtype=serving_type(device),
        attn_implementation="sdpa",
    )
    body.to(device)
    if not merged:
        _attach_adapters(body, load_file(folder / ADAPTER))
    classifier = DecoderClassifier(body, tokenizer, spec, settings.max_tokens)
    classifier.head.load_state_dict(load_file(folder / HEAD))
    return TorchScorer(classifier)


def _attach_adapters(body: Any, adapter: dict[str, torch.Tensor]) -> None:
    """Add each adapter's output to that of its linear module, as in training.

    Merging them into 16-bit weights would round away a part of what they learnt.
    """
    for name in {key.rpartition(".")[0] for key in adapter}:
        down = adapter[f"{name}.lora_A"].to(body.device, body.dtype)
        up = adapter[f"{name}.lora_B"].to(body.device, body.dtype)
        body.get_submodule(name).register_forward_hook(partial(_add_adapter_output, down, up))


def _add_adapter_output(
    down: torch.Tensor,
    up: torch.Tensor,
    module: torch.nn.Module,
    arguments: tuple[torch.Tensor],
    output: torch.Tensor,
) -> torch.Tensor:
    return output + ADAPTER_SCALE * (arguments[0] @ down.T @ up.T)
