"""The PyTorch backend, which a GPU runs by default. Its outputs stay on the device."""

from pathlib import Path
from typing import Any

import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor

from tagwell_models.arrays import ArrayOps, Bools, Floats, Ints
from tagwell_models.backends.cuda_graphs import CudaGraphs
from tagwell_models.export.spec import PLAIN_ATTENTION, Head, NetworkSpec

MODEL_CLASSES: dict[Head, Any] = {
    "encoder": transformers.AutoModel,
    "token_classifier": transformers.AutoModelForTokenClassification,
}


class TorchOps:
    xp: Any = torch

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def to_device(self, array: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(array)
        if self._device.type == "cpu":
            return tensor
        # A copy from pinned memory does not wait for the work that the GPU has queued.
        return tensor.pin_memory().to(self._device, non_blocking=True)

    def to_host(self, array: Tensor) -> Floats:
        return array.float().cpu().numpy()

    def float32(self, array: Tensor) -> Tensor:
        return array.float()

    def similarities(self, left: Tensor, right: Tensor) -> Tensor:
        return left @ right.T

    def segment_mean(self, rows: Tensor, lengths: Ints) -> Tensor:
        return self._reduce(rows, "mean", lengths)

    def segment_max(self, rows: Tensor, lengths: Ints) -> Tensor:
        return self._reduce(rows, "max", lengths)

    def _reduce(self, rows: Tensor, how: str, lengths: Ints) -> Tensor:
        # Checking the lengths, as `unsafe=False` does, would wait for the GPU.
        return torch.segment_reduce(rows.float(), how, lengths=self.to_device(lengths), unsafe=True)


class TorchBackend:
    def __init__(self, folder: Path, spec: NetworkSpec, device: str) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        dtype = torch.float16 if device == "cuda" and spec.half_precision else torch.float32
        model = MODEL_CLASSES[spec.head].from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
        self.ops: ArrayOps = TorchOps(torch.device(device))
        self._forward: Any = _MaskedModel(model).to(device).eval().requires_grad_(False)
        if device == "cuda" and model.config.model_type in PLAIN_ATTENTION:
            self._forward = CudaGraphs(self._forward)

    def forward(self, input_ids: Ints, attention_mask: Bools) -> Tensor:
        to_device = self.ops.to_device
        output: Tensor = self._forward(to_device(input_ids), to_device(attention_mask))
        return output


class _MaskedModel(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        if self.model.config.model_type in PLAIN_ATTENTION:
            # transformers takes a mask of four dimensions as it is. It would read any other back
            # from the GPU, which a CUDA graph cannot record.
            attention_mask = attention_mask[:, None, None, :]
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]
