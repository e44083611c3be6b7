"""A decoder of the Llama family with a classification head, and its causal mask removable."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers
from safetensors.torch import load_file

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

SPEC = "decoder.json"
HEAD = "head.safetensors"
WINDOW = 512


class DecoderSpec(msgspec.Struct, frozen=True):
    labels: int
    multi_label: bool
    unmasked: bool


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


def load_decoder(folder: Path, settings: ModelSettings) -> TorchScorer:
    device = torch_device(settings)
    body, tokenizer = load_pretrained(
        transformers.AutoModel, folder, dtype=serving_type(device), attn_implementation="sdpa"
    )
    spec = msgspec.json.decode((folder / SPEC).read_bytes(), type=DecoderSpec)
    classifier = DecoderClassifier(body.to(device), tokenizer, spec, settings.max_tokens)
    classifier.head.load_state_dict(load_file(folder / HEAD))
    return TorchScorer(classifier)
