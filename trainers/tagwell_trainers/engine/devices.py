"""What this machine computes in, and how much it gets through."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch

from tagwell_models.classifiers.trained.torch_inputs import TokenWindows, serving_type

TOKEN_BATCH_SIZE = {"cpu": 1024, "cuda": 4096}
"""With padding. A larger batch is run in pieces, which bounds memory."""


def compute_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return serving_type(device)


def autocast(device: torch.device) -> AbstractContextManager[Any]:
    enabled = compute_type(device) == torch.bfloat16
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


def pieces(
    rows: Sequence[int], pages: Sequence[TokenWindows], device: torch.device
) -> Iterator[list[int]]:
    """The rows from short to long, in runs that fit into memory."""
    piece: list[int] = []
    windows = 0
    for row in sorted(rows, key=lambda row: len(pages[row][0])):
        windows += len(pages[row])
        if piece and windows * len(pages[row][0]) > TOKEN_BATCH_SIZE[device.type]:
            yield piece
            piece, windows = [], len(pages[row])
        piece.append(row)
    if piece:
        yield piece


def operations_a_second(device: torch.device) -> float:
    """Measured on matrix products like a small transformer's."""
    left, right = (torch.ones(size, device=device) for size in ((1024, 512), (512, 1024)))
    with autocast(device):
        float((left @ right)[0, 0])
        start, products = time.monotonic(), 0
        while time.monotonic() - start < 0.3:
            products += bool((left @ right)[0, 0])
    return products * 2 * 1024 * 512 * 1024 / (time.monotonic() - start)
