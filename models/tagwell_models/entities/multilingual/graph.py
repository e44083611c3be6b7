"""Cuts an exported encoder's ONNX graph at a middle layer, and puts a head on it."""

from pathlib import Path

import onnx
from onnxruntime.transformers.onnx_model import OnnxModel

from tagwell_models.export.base_models import read_spec
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH

DEPTH = 2 / 3
"""The share of the layers that is kept. The last ones blur each token into its sentence's topic."""
NORMS_PER_LAYER = 2


def lower_layers(encoder: Path) -> onnx.ModelProto:
    """Return the graph of an encoder's lower layers, or all of it if it has no layers."""
    model = onnx.load(encoder / (INT8_GRAPH if read_spec(encoder).int8 else FLOAT_GRAPH))
    norms = [node for node in model.graph.node if node.op_type.endswith("LayerNormalization")]
    if norms:
        # The first norm is that of the embeddings.
        layers = round(DEPTH * ((len(norms) - 1) // NORMS_PER_LAYER))
        model.graph.output[0].name = norms[NORMS_PER_LAYER * layers].output[0]
        OnnxModel(model).prune_graph()
    return model


def attach_head(model: onnx.ModelProto, head: onnx.ModelProto) -> None:
    """Make the head's output the model's. The head's inputs are `input_ids` and `vectors`."""
    head = onnx.compose.add_prefix(head, "head/", rename_inputs=False)
    graph = model.graph
    graph.node.append(onnx.helper.make_node("Identity", [graph.output[0].name], ["vectors"]))
    graph.node.extend(head.graph.node)
    graph.initializer.extend(head.graph.initializer)
    graph.output[0].CopyFrom(head.graph.output[0])
