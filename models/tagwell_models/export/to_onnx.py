"""Writes a model as two ONNX graphs: a float one for padded batches, and an int8 one for a CPU."""

from pathlib import Path
from typing import Any, cast

import onnx
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.onnx_model import OnnxModel
from onnxruntime.transformers.optimizer import optimize_model

from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH, PLAIN_ATTENTION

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
    """Write both graphs. The model is left with the attention that was traced."""
    traced = _Traced(model).eval()
    input_ids = torch.tensor([sample_ids, sample_ids])
    attention_mask = torch.ones_like(input_ids)
    # With no padding in the sample, transformers would leave the mask out of the trace.
    attention_mask[1, -1] = 0
    path = str(into / FLOAT_GRAPH)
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
    _quantize(_without_fused_mask(onnx.load(path)), into / INT8_GRAPH)


def _without_fused_mask(model: onnx.ModelProto) -> onnx.ModelProto:
    """A CPU runs sequences unpadded, and its fast attention kernel takes no mask."""
    for node in model.graph.node:
        if node.op_type == "MultiHeadAttention":
            del node.input[MASK_INPUT - 1 :]
    OnnxModel(model).prune_graph()
    return model


def _quantize(model: onnx.ModelProto, path: Path) -> None:
    quantize_dynamic(
        model,
        path,
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        # Sums of full 8-bit products saturate on x86 without VNNI, and a registry may be served
        # by any machine. 7-bit weights are exact on all of them.
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _architecture(model: Any) -> str | None:
    return model.config.model_type if hasattr(model, "config") else None
