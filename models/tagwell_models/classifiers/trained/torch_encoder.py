"""A sentence encoder in PyTorch, for fine-tuning and for models too large to export."""

from collections.abc import Sequence
from typing import Any

import torch

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    content_tokens,
    masked_mean,
    pad,
    split_windows,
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
        self._special_tokens = special_tokens(tokenizer)
        self._max_content_tokens = tokenizer.model_max_length - sum(map(len, self._special_tokens))

    def tokenize(self, text: str) -> TokenWindows:
        return split_windows(
            content_tokens(self.tokenizer, text, self._max_tokens),
            self._max_content_tokens,
            *self._special_tokens,
        )

    def forward(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        """Return a unit vector for each window."""
        ids, attention_mask = pad(inputs, self.tokenizer.pad_token_id, self.body.device)
        hidden = self.body(input_ids=ids, attention_mask=attention_mask).last_hidden_state
        return l2_normalize(masked_mean(hidden, attention_mask))

    def window_vectors(self, inputs: Sequence[TokenWindows]) -> Sequence[torch.Tensor]:
        """Return, for each text, a unit vector for each of its windows."""
        vectors: Sequence[torch.Tensor] = self(inputs).split(list(map(len, inputs)))
        return vectors

    def embed_windows(self, texts: Sequence[str]) -> list[Floats]:
        """Return, for each text, a unit vector for each of its windows."""
        with torch.inference_mode():
            return [self([self.tokenize(text)]).cpu().numpy() for text in texts]
