"""The ONNX Runtime backend, on a CPU or on CUDA."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from tagwell_models.arrays import ArrayOps, Bools, Floats, Ints, NumpyOps

CUDA = "CUDAExecutionProvider"


class OnnxBackend:
    ops: ArrayOps = NumpyOps()

    def __init__(self, graph: Path, device: str) -> None:
        self._session = open_session(graph, device)
        self.takes_mask = "attention_mask" in {x.name for x in self._session.get_inputs()}
        """A graph with no mask takes one unpadded sequence at a time."""

    def forward(self, input_ids: Ints, attention_mask: Bools) -> Floats:
        inputs = {"input_ids": input_ids}
        if self.takes_mask:
            inputs["attention_mask"] = attention_mask.astype(np.int64)
        output: Floats = self._session.run(None, inputs)[0]
        return output


def open_session(graph: str | Path | bytes, device: str) -> onnxruntime.InferenceSession:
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


@cache
def can_use_cuda() -> bool:
    if CUDA not in onnxruntime.get_available_providers():
        return False
    # onnxruntime-gpu lists CUDA even with no GPU or driver. Only opening a session tells.
    from onnxruntime.datasets import get_example

    onnxruntime.preload_dlls()
    return CUDA in open_session(get_example("sigmoid.onnx"), "cuda").get_providers()
