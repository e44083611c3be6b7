"""The files of an exported model, and the spec that says how to run them."""

from dataclasses import dataclass
from typing import Literal

FORMAT = 1
SPEC = "network.json"
TOKENIZER = "tokenizer.json"
FLOAT_GRAPH = "model.onnx"
INT8_GRAPH = "model.int8.onnx"
WEIGHTS = "model.safetensors"
"""For the PyTorch backend. A static model has none, since a table lookup gains nothing there."""
DENSE = "dense.safetensors"

PLAIN_ATTENTION = {"bert", "distilbert", "roberta", "xlm-roberta"}
"""The architectures in which every token sees every other, with no position bias."""

Head = Literal["encoder", "token_classifier"]
Pooling = Literal["mean", "cls", "max", "lasttoken"]
Activation = Literal["identity", "tanh"]


@dataclass(frozen=True)
class CosineScale:
    """The mean cosines that an encoder gives to fixed pairs of texts.

    The defaults are those of all-MiniLM-L6-v2, on whose scale Tagwell's thresholds are stated.
    """

    unrelated: float = 0.04
    related: float = 0.40


@dataclass(frozen=True, kw_only=True)
class NetworkSpec:
    format: int = FORMAT
    head: Head
    identity: str
    """A digest of the graphs, the weights and the tokenizer."""
    max_length: int
    """The most tokens of one sequence, with those of `prefix`, `suffix` and a prompt."""
    prefix: tuple[int, ...]
    suffix: tuple[int, ...]
    labels: tuple[str, ...] = ()
    """A classifier's outputs, in order."""
    int8: bool = True
    """Whether the model survives quantisation. If not, a CPU runs the float graph."""
    scales_per_token: bool = False
    """Whether the int8 graph has a scale for each token, so that texts can share a pass."""
    half_precision: bool = False
    """Whether the model survives float16. If not, a GPU runs it in float32."""

    pooling: Pooling | None = None
    query_prompt: tuple[int, ...] = ()
    document_prompt: tuple[int, ...] = ()
    pools_prompt: bool = True
    dense: tuple[Activation, ...] = ()
    """The activation of each dense layer after the pooling."""
    cosines: CosineScale = CosineScale()
