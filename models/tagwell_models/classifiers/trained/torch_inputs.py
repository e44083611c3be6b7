"""Loads PyTorch base models, and turns texts into padded windows of tokens for them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
import transformers

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.backends.device_placement import choose_placement
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.encoders.text_encoder import MAX_CHARACTERS_PER_TOKEN
from tagwell_models.settings import ModelSettings

TokenWindows = list[list[int]]
"""The windows of one text, each with its special tokens. There is always at least one."""


def torch_device(settings: ModelSettings) -> torch.device:
    placement = choose_placement(msgspec.structs.replace(settings, engine="torch"))
    return torch.device(placement.device)


def serving_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 on a GPU that has it, and float32 elsewhere."""
    on_gpu = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if on_gpu else torch.float32


def load_pretrained(model_class: Any, source: str | Path, **options: Any) -> tuple[Any, Any]:
    """Load a model and its tokenizer. Neither a pickle nor a model's own code is ever run."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    source = str(Path(source).expanduser())
    try:
        model = model_class.from_pretrained(
            source, use_safetensors=True, trust_remote_code=False, **options
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise TagwellError(
            f"Could not load the model {source!r}: {cause}\n"
            "It must be a name on Hugging Face, which needs the network on first use, or a "
            "folder, with safetensors weights and no code of its own."
        ) from error
    return model, tokenizer


def content_tokens(tokenizer: Any, text: str, limit: int) -> list[int]:
    """Return at most `limit` token ids of the text, with no special tokens.

    A special token that is spelled out in a user's text stays text.
    """
    truncated = text[: limit * MAX_CHARACTERS_PER_TOKEN]
    encoding = tokenizer(
        truncated, add_special_tokens=False, split_special_tokens=True, verbose=False
    )
    tokens: list[int] = encoding["input_ids"][:limit]
    return tokens


def split_windows(
    tokens: list[int], size: int, prefix: Sequence[int], suffix: Sequence[int]
) -> TokenWindows:
    """Cut tokens into windows of at most `size`, each between `prefix` and `suffix`."""
    windows, _ = TokenSequences.of([tokens]).windows(size)
    return [[*prefix, *window, *suffix] for window in windows.to_lists()]


def pad(
    inputs: Sequence[TokenWindows], pad_token_id: int | None, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the ids of all the windows, padded on the right, and their attention mask."""
    windows = TokenSequences.of([window for text_windows in inputs for window in text_windows])
    attention_mask = np.arange(windows.lengths.max()) < windows.lengths[:, None]
    ids = np.full(attention_mask.shape, pad_token_id or 0, dtype=np.int64)
    ids[attention_mask] = windows.ids
    return torch.tensor(ids, device=device), torch.tensor(attention_mask, device=device)


def masked_mean(hidden: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
    """Average each window's hidden states over the tokens in the mask, in float32."""
    return (hidden.float() * attention_mask[..., None]).sum(dim=1) / attention_mask.sum(
        dim=1, keepdim=True
    )


def pool_windows(
    rows: torch.Tensor, inputs: Sequence[TokenWindows], *, use_max: bool
) -> torch.Tensor:
    """Reduce the rows of each text's windows to one, by their maximum or by their mean."""
    if len(rows) == len(inputs):
        return rows
    groups = rows.split([len(text_windows) for text_windows in inputs])  # type: ignore[no-untyped-call]
    return torch.stack([group.amax(dim=0) if use_max else group.mean(dim=0) for group in groups])


class TorchScorer:
    """Serves a module that has `tokenize(text)` and gives a logit for each label.

    Each text runs alone: padding changes the last bits of a result, and so could change a label.
    """

    def __init__(self, module: Any) -> None:
        self._module = module.eval()

    def features(self, texts: Sequence[str]) -> Floats:
        with torch.inference_mode():
            logits = torch.cat([self._module([self._module.tokenize(text)]) for text in texts])
        return logits.float().cpu().numpy()[..., None]
