"""Where a run's weights and optimiser wait, so that it goes on after Ctrl-C or a crash."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from tagwell_core.atomic import atomic_path
from tagwell_trainers.context import CurvePoint


class TrainingState(msgspec.Struct):
    step: int = 0
    seconds: float = 0
    losses: list[float] = []
    """Of the steps since the last point of the curve."""
    curve: list[CurvePoint] = []
    done: bool = False


class Checkpoints:
    def __init__(
        self, folder: Path, weights: Mapping[str, torch.Tensor], optimizer: torch.optim.Optimizer
    ) -> None:
        folder.mkdir(exist_ok=True)
        self._last = folder / "last.safetensors"
        self._best = folder / "best.safetensors"
        self._weights = weights
        self._optimizer = optimizer

    def save(self, standing: TrainingState) -> None:
        moments = {
            f"optimizer/{index}/{name}": value
            for index, state in self._optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }
        _write(self._last, {**self._weights, **moments}, msgspec.json.encode(standing).decode())

    def resume(self) -> TrainingState:
        if not self._last.is_file():
            return TrainingState()
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in self._restore(self._last).items():
            if key.startswith("optimizer/"):
                _, index, name = key.split("/")
                state.setdefault(int(index), {})[name] = value
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
        with safe_open(self._last, "pt") as file:
            return msgspec.json.decode(file.metadata()["standing"], type=TrainingState)

    def keep_as_best(self) -> None:
        _write(self._best, self._weights, "")

    def return_to_best(self) -> None:
        self._restore(self._best)

    def _restore(self, path: Path) -> dict[str, torch.Tensor]:
        stored = load_file(path)
        for name, weight in self._weights.items():
            weight.detach().copy_(stored[name])
        return stored


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Ctrl-C in the middle of a step would leave half an update. A second one is not held back."""
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked.is_set
        return

    def ask(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    before = signal.signal(signal.SIGINT, ask)
    try:
        yield asked.is_set
    finally:
        signal.signal(signal.SIGINT, before)


def _write(path: Path, tensors: Mapping[str, torch.Tensor], standing: str) -> None:
    plain = {name: tensor.detach().contiguous() for name, tensor in tensors.items()}
    with atomic_path(path) as partial:
        save_file(plain, partial, {"standing": standing})
