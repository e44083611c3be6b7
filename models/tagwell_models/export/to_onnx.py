"""Writes a model as two ONNX graphs: a float one for padded batches, and an int8 one for a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import torch
import transformers
from more_itertools import one
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.onnx_model import OnnxModel
from onnxruntime.transformers.optimizer import optimize_model

from tagwell_core.memory import release_memory, trim_heap
from tagwell_models.arrays import Floats
from tagwell_models.export.quantize import (
    add_constant,
    quantize_products,
    quantized_lookup,
    replace_nodes,
)
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH, PLAIN_ATTENTION

TRACED_TOKENS = 12
MASK_INPUT = 4
"""The position of the padding mask among the inputs of MultiHeadAttention."""


class FusedAttention(torch.autograd.Function):
    """ONNX Runtime's optimiser does not recognise the attention of transformers 5 by itself."""

    @staticmethod
    def forward(ctx: Any, query: Any, key: Any, value: Any, mask: Any, heads: int) -> Any:
        split = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
        query, key, value = split
        visible = mask[:, None, None, :].bool()
        attended = torch.nn.functional.scaled_dot_product_attention(query, key, value, visible)
        return attended.transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, mask: Any, heads: int) -> Any:
        no_bias = graph.op("prim::Constant")
        no_bias.setType(torch._C.OptionalType.ofTensor())
        inputs = query, key, value, no_bias, mask
        node = graph.op("com.microsoft::MultiHeadAttention", *inputs, num_heads_i=heads)
        return node.setType(query.type())


class _Traced(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.fused = _architecture(model) in PLAIN_ATTENTION
        if self.fused:
            transformers.AttentionInterface.register("onnx_fused", self._attend)
            model.config._attn_implementation = "onnx_fused"
        elif _architecture(model):
            model.set_attn_implementation("eager")

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        if not self.fused:
            return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]
        self._mask = attention_mask.int()
        return self.model(input_ids=input_ids)[0]

    def _attend(self, module: Any, query: Any, key: Any, value: Any, *_: Any, **__: Any) -> Any:
        heads = int(query.shape[1])
        width = heads * int(query.shape[3])
        joined = (x.transpose(1, 2).reshape(x.shape[0], -1, width) for x in (query, key, value))
        return cast(Any, FusedAttention).apply(*joined, self._mask, heads), None


def write_graphs(model: Any, sample_ids: list[int], into: Path) -> None:
    """Write both graphs. The model is left with the attention that was traced.

    The table of token vectors can be most of a model, and each tool would copy it. So they work
    on a table of only the sample's tokens, and the real one is put in at the end.
    """
    table = model.get_input_embeddings().weight.detach()
    traced = into / FLOAT_GRAPH
    with _token_table(model, table[sample_ids]):
        _trace(model, len(sample_ids), traced)
    stand_in = table[sample_ids].numpy()
    release_memory()
    _write_int8_graph(traced, stand_in, table.numpy(), into / INT8_GRAPH)
    trim_heap()

    graph = onnx.load(traced)
    lookup = _find_lookup(graph.graph, stand_in)
    lookup.input[0] = add_constant(graph.graph, "token_vectors", table.numpy())
    replace_nodes(graph.graph, list(graph.graph.node))
    onnx.save(graph, into / FLOAT_GRAPH)


def _write_int8_graph(traced: Path, stand_in: Floats, table: Floats, path: Path) -> None:
    quantized = _without_fused_mask(onnx.load(traced))
    quantize_products(quantized, np.arange(len(stand_in)))
    lookup = _find_lookup(quantized.graph, stand_in)
    nodes = list(quantized.graph.node)
    position = nodes.index(lookup)
    nodes[position : position + 1] = quantized_lookup(quantized.graph, lookup, table)
    replace_nodes(quantized.graph, nodes)
    onnx.save(quantized, path)


@contextmanager
def _token_table(model: Any, rows: torch.Tensor) -> Iterator[None]:
    """Give the model another table of token vectors for a while."""
    embedding = model.get_input_embeddings()
    weight = embedding.weight
    padding_idx = embedding.padding_idx
    embedding.weight = torch.nn.Parameter(rows)
    embedding.padding_idx = None
    try:
        yield
    finally:
        embedding.weight = weight
        embedding.padding_idx = padding_idx


def _find_lookup(graph: onnx.GraphProto, table: Floats) -> onnx.NodeProto:
    """Return the node that looks tokens up in this table."""
    same_shape = (x for x in graph.initializer if tuple(x.dims) == table.shape)
    [name] = [x.name for x in same_shape if x.raw_data == table.tobytes()]
    lookup: onnx.NodeProto = one(node for node in graph.node if name in node.input)
    return lookup


def _trace(model: Any, n_tokens: int, file: Path) -> None:
    traced = _Traced(model).eval()
    input_ids = torch.arange(min(n_tokens, TRACED_TOKENS)).repeat(2, 1)
    attention_mask = torch.ones_like(input_ids)
    # With no padding in the sample, transformers would leave the mask out of the trace.
    attention_mask[1, -1] = 0
    path = str(file)
    axes = {0: "batch", 1: "tokens"}
    torch.onnx.export(
        traced,
        (input_ids, attention_mask),
        path,
        dynamo=False,
        opset_version=17,
        custom_opsets={"com.microsoft": 1},
        input_names=["input_ids", "attention_mask"],
        output_names=["output"],
        dynamic_axes={"input_ids": axes, "attention_mask": axes, "output": axes},
    )
    if traced.fused:
        # These fusions assume BERT's layers, and make a wrong graph of some others.
        fusions = FusionOptions("bert")
        fusions.enable_skip_layer_norm = False
        fusions.enable_bias_skip_layer_norm = False
        fused = optimize_model(path, "bert", optimization_options=fusions, opt_level=0)
        fused.save_model_to_file(path)


def _without_fused_mask(model: onnx.ModelProto) -> onnx.ModelProto:
    """A CPU runs sequences unpadded, and its fast attention kernel takes no mask."""
    for node in model.graph.node:
        if node.op_type == "MultiHeadAttention":
            del node.input[MASK_INPUT - 1 :]
    OnnxModel(model).prune_graph()
    return model


def _architecture(model: Any) -> str | None:
    return model.config.model_type if hasattr(model, "config") else None
