"""Rewrites a float ONNX graph to multiply in int8, with a scale for each token.

ONNX Runtime's own quantiser takes one scale from the whole input. A text's result would then
depend on its batch, and a few large channels would leave few bits for the others. Here those
channels are first evened out against the weights, as SmoothQuant does.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from more_itertools import map_reduce
from onnx import NodeProto, helper, numpy_helper

from tagwell_models.arrays import Floats, Ints
from tagwell_models.backends.onnx_session import open_session

MAX_ACTIVATION = 127
MAX_WEIGHT = 63
"""Sums of full 8-bit products saturate on x86 without VNNI, and any machine may serve a version."""
EPSILON = 1e-6
TABLE_BLOCK_ROWS = 1024
"""A token table is quantised in blocks, since each step on all of it would make a copy."""
SCALE = "int8.scale"
ZERO_POINT = "int8.zero_point"


def quantize_products(model: onnx.ModelProto, sample_ids: Ints) -> None:
    """Replace each product with a weight matrix. The sample shows which channels run large."""
    graph = model.graph
    matrices = {x.name: x for x in graph.initializer if len(x.dims) == 2}
    products = [x for x in graph.node if x.op_type == "MatMul" and x.input[1] in matrices]
    if not products:
        return
    weights = map_reduce(products, lambda x: x.input[0], lambda x: matrices[x.input[1]])
    peaks = _channel_peaks(model, list(weights), sample_ids)
    add_constant(graph, SCALE, np.float32(1 / MAX_ACTIVATION))
    add_constant(graph, ZERO_POINT, np.uint8(MAX_ACTIVATION + 1))

    outputs = {product.output[0] for product in products}
    smoothing: dict[str, Floats] = {}
    nodes: list[NodeProto] = []
    for node in graph.node:
        if node.output[0] not in outputs:
            nodes.append(node)
            continue
        source = node.input[0]
        if source not in smoothing:
            side_by_side = np.hstack(list(map(numpy_helper.to_array, weights[source])))
            smoothing[source] = _smoothing(peaks[source], side_by_side)
            nodes.extend(_quantized_input(graph, source, smoothing[source]))
        smoothed = numpy_helper.to_array(matrices[node.input[1]]) * smoothing[source][:, None]
        nodes.extend(_int8_product(graph, source, smoothed, node.output[0]))
    replace_nodes(graph, nodes)
    if not any(opset.domain == "com.microsoft" for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))


def quantized_lookup(graph: onnx.GraphProto, lookup: NodeProto, table: Floats) -> list[NodeProto]:
    """Return nodes that do the work of `lookup`, on a table in int8 with a scale for each row."""
    ids = lookup.input[1]
    name = lookup.output[0]
    scales = np.empty((len(table), 1), np.float32)
    quantized = np.empty(table.shape, np.int8)
    for start in range(0, len(table), TABLE_BLOCK_ROWS):
        rows = slice(start, start + TABLE_BLOCK_ROWS)
        peaks = np.abs(table[rows]).max(axis=1, keepdims=True)
        scales[rows] = peaks.clip(min=EPSILON) / MAX_ACTIVATION
        quantized[rows] = np.rint(table[rows] / scales[rows])
    add_constant(graph, f"{name}.table", quantized)
    add_constant(graph, f"{name}.scales", scales)
    return [
        helper.make_node("Gather", [f"{name}.table", ids], [f"{name}.int8"]),
        helper.make_node("Gather", [f"{name}.scales", ids], [f"{name}.scale"]),
        helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]),
    ]


def add_constant(graph: onnx.GraphProto, name: str, value: Any) -> str:
    """Add a tensor to the graph. It is built in place, since a token table is large."""
    array = np.asarray(value)
    data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    tensor = graph.initializer.add(name=name, dims=array.shape, data_type=data_type)
    tensor.raw_data = array.tobytes()
    return name


def replace_nodes(graph: onnx.GraphProto, nodes: list[NodeProto]) -> None:
    """Give the graph these nodes, and drop the constants that none of them reads."""
    graph.ClearField("node")
    graph.node.extend(nodes)
    read = {name for node in nodes for name in node.input}
    for position in reversed(range(len(graph.initializer))):
        if graph.initializer[position].name not in read:
            del graph.initializer[position]


def _channel_peaks(model: onnx.ModelProto, names: list[str], ids: Ints) -> dict[str, Floats]:
    """Run the sample, and return the largest magnitude of each channel of these tensors."""
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    session = open_session(model.SerializeToString(), "cpu")
    del model.graph.output[-len(names) :]
    inputs = {"input_ids": ids[None], "attention_mask": np.ones_like(ids[None])}
    values = session.run(names, {x.name: inputs[x.name] for x in session.get_inputs()})
    return {
        name: np.abs(value).reshape(-1, value.shape[-1]).max(axis=0)
        for name, value in zip(names, values, strict=True)
    }


def _smoothing(peaks: Floats, weights: Floats) -> Floats:
    """Return what each input channel is divided by, and its weights are multiplied by."""
    if weights.shape[0] > weights.shape[1]:
        # A feed-forward layer's inner channels are seldom active, so a sample can't size them.
        return np.ones_like(peaks)
    factors: Floats = np.sqrt((peaks + EPSILON) / (np.abs(weights).max(axis=1) + EPSILON))
    return factors


def _quantized_input(graph: onnx.GraphProto, name: str, smoothing: Floats) -> Iterator[NodeProto]:
    """Yield the nodes that make `NAME.int8`, and each token's scale, `NAME.peak`."""
    source = name
    if (smoothing != 1).any():
        source = f"{name}.smooth"
        factors = add_constant(graph, f"{name}.smoothing", 1 / smoothing)
        yield helper.make_node("Mul", [name, factors], [source])
    floor = add_constant(graph, f"{name}.floor", np.float32(EPSILON))
    yield helper.make_node("Abs", [source], [f"{name}.abs"])
    yield helper.make_node("ReduceMax", [f"{name}.abs"], [f"{name}.max"], axes=[-1])
    yield helper.make_node("Max", [f"{name}.max", floor], [f"{name}.peak"])
    yield helper.make_node("Reciprocal", [f"{name}.peak"], [f"{name}.inverse"])
    yield helper.make_node("Mul", [source, f"{name}.inverse"], [f"{name}.unit"])
    yield helper.make_node("QuantizeLinear", [f"{name}.unit", SCALE, ZERO_POINT], [f"{name}.int8"])


def _int8_product(
    graph: onnx.GraphProto, source: str, weights: Floats, output: str
) -> Iterator[NodeProto]:
    scales = np.abs(weights).max(axis=0).clip(min=EPSILON) / MAX_WEIGHT
    inputs = [
        f"{source}.int8",
        add_constant(graph, f"{output}.weights", np.rint(weights / scales).astype(np.int8)),
        SCALE,
        add_constant(graph, f"{output}.scales", scales),
        ZERO_POINT,
    ]
    unscaled = f"{output}.unscaled"
    yield helper.make_node("MatMulIntegerToFloat", inputs, [unscaled], domain="com.microsoft")
    yield helper.make_node("Mul", [unscaled, f"{source}.peak"], [output])
