"""The device's compute type, micro-batch size and speed."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch

from tagwell_models.classifiers.trained.torch_inputs import TokenWindows, serving_dtype

TOKEN_BATCH_SIZE = {"cpu": 1024, "cuda": 4096}
"""The most tokens in a forward pass, with padding. A larger batch is split, to bound memory."""


def compute_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return serving_dtype(device)


def autocast(device: torch.device) -> AbstractContextManager[Any]:
    enabled = compute_dtype(device) == torch.bfloat16
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


def micro_batches(
    rows: Sequence[int], inputs: Sequence[TokenWindows], device: torch.device
) -> Iterator[list[int]]:
    """Yield the rows from short to long, in micro-batches that fit into memory."""
    micro_batch: list[int] = []
    windows = 0
    for row in sorted(rows, key=lambda row: len(inputs[row][0])):
        windows += len(inputs[row])
        if micro_batch and windows * len(inputs[row][0]) > TOKEN_BATCH_SIZE[device.type]:
            yield micro_batch
            micro_batch = []
            windows = len(inputs[row])
        micro_batch.append(row)
    if micro_batch:
        yield micro_batch


def measure_flops(device: torch.device) -> float:
    """Measure operations per second, on matrix products like a small transformer's."""
    left = torch.ones(1024, 512, device=device)
    right = torch.ones(512, 1024, device=device)
    with autocast(device):
        float((left @ right)[0, 0])
        start = time.monotonic()
        products = 0
        while time.monotonic() - start < 0.3:
            products += bool((left @ right)[0, 0])
    return products * 2 * 1024 * 512 * 1024 / (time.monotonic() - start)
