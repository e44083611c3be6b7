"""The messages and limits of the model server: the Open Inference Protocol (KServe v2 REST)."""

from io import BytesIO
from typing import Any, Literal

import msgspec

from tagwell_models.interface import ModelRef

INPUT = "text"
RECOGNITION = "recognition"
"""An optional second input: for each text, an earlier result's `recognition` or nothing."""
OUTPUT = "result"
MAX_TEXTS = 1024
MAX_TEXT_CHARACTERS = 1_000_000
MAX_REQUEST_BYTES = 16 * 2**20


class Tensor(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    shape: list[int]
    datatype: Literal["BYTES"]
    data: list[str | list[str]] | None = None
    """Flat, or nested as the shape [N, 1] says."""
    parameters: dict[str, Any] | None = None

    @classmethod
    def of(cls, name: str, strings: list[str]) -> "Tensor":
        return cls(name, [len(strings)], "BYTES", list(strings))

    @property
    def strings(self) -> list[str]:
        return [
            text for row in self.data or () for text in ([row] if isinstance(row, str) else row)
        ]


class RequestedOutput(msgspec.Struct, frozen=True):
    name: str


class InferRequest(msgspec.Struct, frozen=True, omit_defaults=True):
    inputs: list[Tensor]
    id: str | None = None
    outputs: list[RequestedOutput] | None = None
    parameters: dict[str, Any] | None = None
    """With `identity`, a server whose version of that number is another model refuses."""


def decode_request(body: bytes, header_length: str | None) -> InferRequest:
    """Decode a request. With the binary extension, its tensors follow the JSON."""
    rest = BytesIO(body)
    request = msgspec.json.decode(rest.read(int(header_length or -1)), type=InferRequest)
    for index, tensor in enumerate(request.inputs):
        size = (tensor.parameters or {}).get("binary_data_size")
        if size:
            strings = _binary_strings(rest.read(msgspec.convert(size, int)))
            request.inputs[index] = msgspec.structs.replace(tensor, data=strings)
    return request


def _binary_strings(data: bytes) -> list[str]:
    """Read strings that each follow their length, stopping once there are too many."""
    reader = BytesIO(data)
    strings: list[str] = []
    while len(strings) <= MAX_TEXTS and (prefix := reader.read(4)):
        length = int.from_bytes(prefix, "little")
        text = reader.read(length)
        if len(text) < length:
            raise ValueError("a binary tensor is cut short")
        strings.append(text.decode())
    return strings


class InferResponse(msgspec.Struct, frozen=True, omit_defaults=True):
    model_name: str
    model_version: str
    outputs: list[Tensor]
    id: str | None = None


class TensorMetadata(msgspec.Struct, frozen=True):
    name: str
    datatype: str = "BYTES"
    shape: tuple[int, ...] = (-1,)


class ModelMetadata(msgspec.Struct, frozen=True):
    name: str
    versions: list[str]
    card: ModelRef
    epoch: int
    """Rises with every promotion and rollback."""
    device: str = "cpu"
    platform: str = "tagwell"
    inputs: tuple[TensorMetadata, ...] = (TensorMetadata(INPUT),)
    outputs: tuple[TensorMetadata, ...] = (TensorMetadata(OUTPUT),)


class ServerMetadata(msgspec.Struct, frozen=True):
    device: str
    cards: list[ModelRef]
    """One for each model's live version."""
    engine: str = "onnx"
    precision: str = "int8"
    unused_gpu: str | None = None
    """Why the server does not use a GPU that its machine has."""
    name: str = "tagwell"
    version: str = "1"
    """The version of the results' format and of the extensions."""
    extensions: tuple[str, ...] = ("taxonomy",)


class Refusal(msgspec.Struct, frozen=True):
    error: str
