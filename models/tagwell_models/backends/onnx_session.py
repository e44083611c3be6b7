"""An exported model, open for inference: its tokenizer and its ONNX Runtime session."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from tagwell_core.errors import TagwellError
from tagwell_models.export.base_models import FLOAT_GRAPH, INT8_GRAPH, TOKENIZER, Spec, read_spec
from tagwell_models.settings import ModelSettings

Floats = NDArray[np.float32]
Run = Callable[[Sequence[int]], Floats]
RECENT_BYTES = 32 * 2**20
CUDA = "CUDAExecutionProvider"
NO_GPU = (
    "models.device is cuda, but ONNX Runtime finds no usable GPU. "
    "Install onnxruntime-gpu in place of onnxruntime, with CUDA and cuDNN, or set it to auto."
)


class Network:
    """Runs each sequence alone.

    Dynamic int8 scales activations over a whole batch, so batched texts would change each other's
    results. The cores are kept busy with one sequence each instead.
    """

    def __init__(self, folder: Path, spec: Spec, device: str, threads: int) -> None:
        self.spec = spec
        self.tokenizer = read_tokenizer(folder / TOKENIZER)
        graph = folder / (FLOAT_GRAPH if device == "cuda" else INT8_GRAPH)
        self._run: Run = partial(_run, open_session(graph, device), spec)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="network")
        if spec.head == "encoder":
            # All models that read one text then share one run of it.
            recent = LRUCache[object, Floats](RECENT_BYTES, lambda output: output.nbytes)
            self._run = cached(recent, tuple, condition=threading.Condition())(self._run)

    @property
    def room(self) -> int:
        """The most tokens of text in one sequence."""
        return self.spec.max_length - len(self.spec.prefix) - len(self.spec.suffix)

    def tokenize(self, text: str) -> Encoding:
        """All of the text, with offsets in code points and no special tokens."""
        return self.tokenizer.encode(text, add_special_tokens=False)

    def run(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        """The output for each sequence of at most `room` tokens.

        The special tokens are added here. An output with a row for each token has theirs too, so
        the text's rows start at `len(spec.prefix)`.
        """
        if len(sequences) == 1:
            return [self._run(sequences[0])]
        return list(self._pool.map(self._run, sequences))


def read_tokenizer(path: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    # A "[SEP]" in a user's text is text.
    tokenizer.encode_special_tokens = True
    return tokenizer


def _run(session: onnxruntime.InferenceSession, spec: Spec, tokens: Sequence[int]) -> Floats:
    ids = np.array([[*spec.prefix, *tokens, *spec.suffix]], dtype=np.int64)
    # A copy, since the original keeps a block of the session's arena.
    output: Floats = session.run(None, {"input_ids": ids})[0][0].copy()
    output.flags.writeable = False
    return output


_open: WeakValueDictionary[tuple[Spec, str, int], Network] = WeakValueDictionary()
_opening = threading.Lock()


def open_network(folder: Path, settings: ModelSettings) -> Network:
    """All versions that hold the same graph share one network, until the last lets go of it."""
    key = (read_spec(folder), choose_device(settings), thread_count(settings))
    with _opening:
        network = _open.get(key)
        if network is None:
            network = _open[key] = Network(folder, *key)
        return network


def choose_device(settings: ModelSettings) -> str:
    if settings.device != "cpu" and _has_gpu():
        return "cuda"
    if settings.device == "cuda":
        raise TagwellError(NO_GPU)
    return "cpu"


@cache
def _has_gpu() -> bool:
    if CUDA not in onnxruntime.get_available_providers():
        return False
    # onnxruntime-gpu lists CUDA even with no GPU or driver. Only opening a session tells.
    from onnxruntime.datasets import get_example

    onnxruntime.preload_dlls()
    return CUDA in open_session(get_example("sigmoid.onnx"), "cuda").get_providers()


def open_session(graph: str | Path, device: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Lengths differ from run to run, so a memory plan for each would only pile up.
    options.enable_mem_pattern = False
    providers = [CUDA] if device == "cuda" else []
    # On a CPU the fused operator takes five times as long as its two halves.
    unfused = [] if providers else ["SkipLayerNormFusion"]
    return onnxruntime.InferenceSession(
        graph, options, [*providers, "CPUExecutionProvider"], disabled_optimizers=unfused
    )


def thread_count(settings: ModelSettings) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.threads or cores or 1
