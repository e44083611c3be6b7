"""Chooses the device, the engine and the precision that models run in."""

import ctypes
import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Literal

from tagwell_core.errors import TagwellError
from tagwell_models.backends import onnx_session
from tagwell_models.export.spec import FLOAT_GRAPH, WEIGHTS
from tagwell_models.settings import ModelSettings

BLAS_THREADS = 1
"""NumPy's products in a batch are small. More threads would spin on the cores that models need."""
CANNOT_USE_GPU = {
    "torch": "PyTorch cannot use it. Install a CUDA build of PyTorch that suits the driver",
    "onnx": "ONNX Runtime cannot use it. Install the `gpu` extra, or set models.engine to torch",
}


@dataclass(frozen=True)
class Placement:
    device: Literal["cpu", "cuda"] = "cpu"
    engine: Literal["onnx", "torch"] = "onnx"
    precision: Literal["int8", "float16", "float32"] = "int8"
    unused_gpu: str | None = None
    """Why a GPU that this machine has is not used."""


def choose_placement(settings: ModelSettings) -> Placement:
    if not has_gpu():
        if settings.device == "cuda":
            raise TagwellError(
                "models.device is cuda, but NVIDIA's driver shows no usable GPU. "
                "Install the driver, give a container `--gpus all`, or set it to auto."
            )
        return Placement()
    if settings.device == "cpu":
        return Placement(unused_gpu="models.device is cpu")
    if settings.engine == "torch" and _torch_can_use_cuda():
        return Placement("cuda", "torch", "float16")
    if settings.engine == "onnx" and onnx_session.can_use_cuda():
        return Placement("cuda", "onnx", "float32")
    cause = CANNOT_USE_GPU[settings.engine]
    if settings.device == "cuda":
        raise TagwellError(f"models.device is cuda and there is a GPU, but {cause}.")
    return Placement(unused_gpu=cause)


def network_placement(placement: Placement, files: Collection[str]) -> Placement:
    """Return where the export with these files runs. It may lack those that a GPU needs."""
    if placement.engine == "torch" and WEIGHTS in files:
        return placement
    if FLOAT_GRAPH not in files:
        return Placement()
    if placement.engine == "onnx":
        return placement
    return Placement("cuda", "onnx", "float32") if onnx_session.can_use_cuda() else Placement()


def is_gpu_lost(placement: Placement) -> bool:
    """Return whether CUDA has had an error that lasts until the process ends."""
    if placement.engine != "torch":
        return False
    import torch

    try:
        torch.cuda.current_stream().synchronize()
    except RuntimeError:
        return True
    return False


@cache
def has_gpu() -> bool:
    """Ask the driver, so that a machine with no GPU never has to import PyTorch."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0


def _torch_can_use_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def thread_count(settings: ModelSettings) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or cores or 1
