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
    content_tokens,
    load_pretrained,
    masked_mean,
    pad,
    pool_windows,
    serving_dtype,
    split_windows,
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
    """Mean-pools a decoder's hidden states, and gives a logit for each text and label."""

    def __init__(self, body: Any, tokenizer: Any, spec: DecoderSpec, max_tokens: int) -> None:
        super().__init__()
        self.body = body
        self.head = torch.nn.Linear(body.config.hidden_size, spec.labels, device=body.device)
        self.tokenizer = tokenizer
        self.spec = spec
        self._max_tokens = max_tokens
        self._start = [] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id]
        # Llama has no separator of its own. Its end-of-text token ends documents in pretraining.
        self._separator = tokenizer.sep_token_id or tokenizer.eos_token_id

    def tokenize(self, text: str) -> TokenWindows:
        """Join the text's fields by the separator token, and cut the result into windows."""
        tokens: list[int] = []
        for field in text.split("\n"):
            tokens += [*content_tokens(self.tokenizer, field, self._max_tokens), self._separator]
        return split_windows(
            tokens[:-1][: self._max_tokens], WINDOW, self._start, [self._separator]
        )

    def pooled_states(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        """Return the layer-normalised mean of the hidden states of each window."""
        ids, attention_mask = pad(inputs, self._separator, self.head.weight.device)
        # transformers uses a mask of four dimensions as it is, and adds no causal one.
        length = ids.shape[1]
        mask = (
            attention_mask[:, None, None, :].expand(-1, 1, length, -1)
            if self.spec.unmasked
            else attention_mask
        )
        hidden = self.body(input_ids=ids, attention_mask=mask, use_cache=False).last_hidden_state
        # The first token is the same for every text, and its activations dwarf the others'.
        pooling_mask = attention_mask.clone()
        pooling_mask[:, : len(self._start)] = False
        pooled = masked_mean(hidden, pooling_mask)
        return torch.nn.functional.layer_norm(pooled, pooled.shape[-1:])

    def forward(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        pooled_states = self.pooled_states(inputs)
        with torch.autocast(pooled_states.device.type, enabled=False):
            return pool_windows(self.head(pooled_states), inputs, use_max=self.spec.multi_label)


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
        dtype=serving_dtype(device),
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
