"""Replays a model's kernels from CUDA graphs, one for each shape of batch.

Launching a small transformer's kernels from Python takes longer than a GPU needs to run them, and
holds the interpreter meanwhile. A replay is one call.
"""

import threading
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from tagwell_models.backends.batching import MAX_BATCH_TOKENS

# cuDNN's attention would compile a plan for each new shape, which takes far longer than a capture.
ATTENTION_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_capturing = threading.Lock()
"""PyTorch captures one graph at a time in a process."""


class CudaGraphs:
    """All graphs share their memory, so calls must not overlap and each overwrites the last."""

    def __init__(self, forward: Callable[[Tensor, Tensor], Tensor]) -> None:
        self._forward = forward
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[torch.Size, torch.cuda.CUDAGraph] = {}
        self._input_ids = torch.zeros(MAX_BATCH_TOKENS, dtype=torch.int64, device="cuda")
        self._attention_mask = torch.ones(MAX_BATCH_TOKENS, dtype=torch.bool, device="cuda")
        with _capturing, sdpa_kernel(ATTENTION_KERNELS):
            sample = forward(self._input_ids[None, :8], self._attention_mask[None, :8])
        self._output = sample.new_empty(MAX_BATCH_TOKENS, sample.shape[-1])

    def __call__(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        shape = input_ids.shape
        tokens = shape.numel()
        static_ids = self._input_ids[:tokens].view(shape).copy_(input_ids)
        static_mask = self._attention_mask[:tokens].view(shape).copy_(attention_mask)
        output = self._output[:tokens].view(*shape, -1)
        if shape not in self._graphs:
            self._graphs[shape] = self._capture(static_ids, static_mask, output)
        self._graphs[shape].replay()
        return output

    def _capture(self, input_ids: Tensor, mask: Tensor, output: Tensor) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        caller = torch.cuda.current_stream()
        self._stream.wait_stream(caller)
        with _capturing, torch.cuda.stream(self._stream), sdpa_kernel(ATTENTION_KERNELS):
            # cuBLAS sets itself up on a first run, which it cannot do during a capture.
            self._forward(input_ids, mask)
            # Other threads go on using the GPU meanwhile.
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                output.copy_(self._forward(input_ids, mask))
            finally:
                graph.capture_end()
        caller.wait_stream(self._stream)
        return graph
