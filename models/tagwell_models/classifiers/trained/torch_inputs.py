"""What the PyTorch parts share: the device, and texts as padded windows of tokens."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.backends.placement import choose_placement
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.encoders.text_encoder import MAX_CHARACTERS_PER_TOKEN
from tagwell_models.settings import ModelSettings

TokenWindows = list[list[int]]
"""The windows of one text, each with its special tokens. There is always one."""


def torch_device(settings: ModelSettings) -> torch.device:
    placement = choose_placement(msgspec.structs.replace(settings, engine="torch"))
    return torch.device(placement.device)


def serving_type(device: torch.device) -> torch.dtype:
    on_gpu = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if on_gpu else torch.float32


def load_pretrained(kind: Any, source: str | Path, **options: Any) -> tuple[Any, Any]:
    """A model and its tokenizer. Neither a pickle nor a model's own code is ever run."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    source = str(Path(source).expanduser())
    try:
        model = kind.from_pretrained(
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


def plain_tokens(tokenizer: Any, text: str, limit: int) -> list[int]:
    """A special token that is spelled out in a user's text stays text."""
    head = text[: limit * MAX_CHARACTERS_PER_TOKEN]
    found = tokenizer(head, add_special_tokens=False, split_special_tokens=True, verbose=False)
    tokens: list[int] = found["input_ids"][:limit]
    return tokens


def cut(tokens: list[int], size: int, prefix: Sequence[int], suffix: Sequence[int]) -> TokenWindows:
    windows, _ = TokenSequences.of([tokens]).windows(size)
    return [[*prefix, *window, *suffix] for window in windows.to_lists()]


def pad(
    pages: Sequence[TokenWindows], filler: int | None, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids of all the windows, padded on the right, and which of them are real."""
    windows = [window for page in pages for window in page]
    longest = max(map(len, windows))
    ids = [window + [filler or 0] * (longest - len(window)) for window in windows]
    real = torch.arange(longest) < torch.tensor([len(window) for window in windows])[:, None]
    return torch.tensor(ids, device=device), real.to(device)


def masked_mean(hidden: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    return (hidden.float() * real[..., None]).sum(dim=1) / real.sum(dim=1, keepdim=True)


def pool_windows(
    rows: torch.Tensor, pages: Sequence[TokenWindows], *, strongest: bool
) -> torch.Tensor:
    """Join the rows of each page's windows: by their maximum, or else by their mean."""
    if len(rows) == len(pages):
        return rows
    groups = rows.split([len(page) for page in pages])  # type: ignore[no-untyped-call]
    return torch.stack([group.amax(dim=0) if strongest else group.mean(dim=0) for group in groups])


class TorchScorer:
    """Serves a module that has `page(text)` and gives a logit for each label.

    Each text runs alone: padding changes the last bits of a result, and so could change a label.
    """

    def __init__(self, module: Any) -> None:
        self._module = module.eval()

    def signals(self, texts: Sequence[str]) -> Floats:
        with torch.inference_mode():
            logits = torch.cat([self._module([self._module.page(text)]) for text in texts])
        return logits.float().cpu().numpy()[..., None]
