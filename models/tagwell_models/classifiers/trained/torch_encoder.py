"""An encoder in PyTorch: while it is fine-tuned, and for serving if it is too large to export."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import normalize

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    cut,
    masked_mean,
    pad,
    plain_tokens,
)
from tagwell_models.export.source_model import special_tokens

WINDOW = 256


class TorchEncoder(torch.nn.Module):
    """Gives the vectors that `TextEncoder` gives for its export."""

    def __init__(self, body: Any, tokenizer: Any, max_tokens: int) -> None:
        super().__init__()
        self.body = body
        self.tokenizer = tokenizer
        self._max_tokens = max_tokens
        # The export reads the length of its windows from here.
        positions = getattr(body.config, "max_position_embeddings", None) or WINDOW
        tokenizer.model_max_length = min(WINDOW, tokenizer.model_max_length, positions)
        self._ends = special_tokens(tokenizer)
        self._max_content_tokens = tokenizer.model_max_length - sum(map(len, self._ends))

    def page(self, text: str) -> TokenWindows:
        return cut(
            plain_tokens(self.tokenizer, text, self._max_tokens),
            self._max_content_tokens,
            *self._ends,
        )

    def forward(self, pages: Sequence[TokenWindows]) -> torch.Tensor:
        """A unit vector for each window."""
        ids, real = pad(pages, self.tokenizer.pad_token_id, self.body.device)
        hidden = self.body(input_ids=ids, attention_mask=real).last_hidden_state
        return normalize(masked_mean(hidden, real), dim=-1)

    def windows(self, texts: Sequence[str]) -> list[Floats]:
        with torch.inference_mode():
            return [self([self.page(text)]).cpu().numpy() for text in texts]
