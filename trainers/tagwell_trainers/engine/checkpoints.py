"""Checkpoints of the weights and the optimiser, so that a run goes on after Ctrl-C or a crash."""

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
    """How far a run has come."""

    step: int = 0
    seconds: float = 0
    losses: list[float] = []
    """The loss of each step since the last point of the curve."""
    curve: list[CurvePoint] = []
    done: bool = False


class Checkpoints:
    """Keeps the latest state of a run, and the weights of its best epoch."""

    def __init__(
        self, folder: Path, weights: Mapping[str, torch.Tensor], optimizer: torch.optim.Optimizer
    ) -> None:
        folder.mkdir(exist_ok=True)
        self._last = folder / "last.safetensors"
        self._best = folder / "best.safetensors"
        self._weights = weights
        self._optimizer = optimizer

    def save(self, training_state: TrainingState) -> None:
        moments = {
            f"optimizer/{index}/{name}": value
            for index, state in self._optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }
        _write(
            self._last, {**self._weights, **moments}, msgspec.json.encode(training_state).decode()
        )

    def resume(self) -> TrainingState:
        """Restore the latest checkpoint, if there is one, and return how far the run had come."""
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

    def save_best(self) -> None:
        _write(self._best, self._weights, "")

    def restore_best(self) -> None:
        self._restore(self._best)

    def _restore(self, path: Path) -> dict[str, torch.Tensor]:
        """Copy a file's weights into the model, and return all of its tensors."""
        stored = load_file(path)
        for name, weight in self._weights.items():
            weight.detach().copy_(stored[name])
        return stored


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Hold back Ctrl-C, and yield a function that says whether it was pressed.

    In the middle of a step it would leave half an update. A second Ctrl-C is not held back.
    """
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted.is_set
        return

    def on_interrupt(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous_handler = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield interrupted.is_set
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _write(path: Path, tensors: Mapping[str, torch.Tensor], training_state: str) -> None:
    plain = {name: tensor.detach().contiguous() for name, tensor in tensors.items()}
    with atomic_path(path) as partial:
        save_file(plain, partial, {"standing": training_state})
