"""Turns a transformers model into fused ONNX graphs. `models.export` runs it as a program.

A graph takes the tokens of one text, so it needs neither padding nor an attention mask.
"""

import json
import sys
from pathlib import Path
from typing import Any, cast, get_args

import msgspec
import onnx
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from transformers.utils.hub import cached_file

from tagwell_core.errors import TagwellError
from tagwell_models.export.base_models import (
    FLOAT_GRAPH,
    INT8_GRAPH,
    SPEC,
    TOKENIZER,
    Head,
    Pooling,
    Spec,
    identify,
)

CLASSES: dict[Head, Any] = {
    "encoder": transformers.AutoModel,
    "token_classifier": transformers.AutoModelForTokenClassification,
    "sequence_classifier": transformers.AutoModelForSequenceClassification,
}
PLAIN_ATTENTION = {"bert", "distilbert", "roberta", "xlm-roberta"}
"""Every token sees every other, with no position bias, which is what the fused operator does."""
POOLING_FLAGS = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_lasttoken": "lasttoken",
}


class FusedAttention(torch.autograd.Function):
    """ONNX Runtime's optimiser does not recognise the attention of transformers 5 by itself."""

    @staticmethod
    def forward(ctx: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        split = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
        attended = torch.nn.functional.scaled_dot_product_attention(*split)
        return attended.transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        node = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return node.setType(query.type())


def _attend(module: Any, query: Any, key: Any, value: Any, *_: Any, **__: Any) -> Any:
    heads, size = int(query.shape[1]), int(query.shape[3])
    joined = (x.transpose(1, 2).reshape(1, -1, heads * size) for x in (query, key, value))
    return cast(Any, FusedAttention).apply(*joined, heads), None


class FirstOutput(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor) -> Any:
        return self.model(input_ids=input_ids)[0]


def convert(source: str, head: Head, into: Path) -> None:
    pooling = _pooling(source) if head == "encoder" else None
    model = _load(source, head)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    tokenizer.backend_tokenizer.save(str(into / TOKENIZER))
    model.config.to_json_file(into / "config.json")
    sample = tokenizer("a sample of some text", return_special_tokens_mask=True)
    ids, special = sample["input_ids"], sample["special_tokens_mask"]
    _write_graphs(model, ids, into)
    limits = [
        tokenizer.model_max_length,
        getattr(model.config, "max_position_embeddings", None) or 512,
        _json(source, "sentence_bert_config.json").get("max_seq_length"),
    ]
    names = model.config.id2label
    spec = Spec(
        head=head,
        identity=identify(into),
        max_length=min(filter(None, limits)),
        prefix=tuple(ids[: special.index(0)]),
        suffix=tuple(ids[len(ids) - special[::-1].index(0) :]),
        pooling=pooling,
        labels=() if head == "encoder" else tuple(names[i] for i in range(len(names))),
    )
    (into / SPEC).write_bytes(msgspec.json.encode(spec))


def _load(source: str, head: Head) -> Any:
    transformers.AttentionInterface.register("onnx_fused", _attend)
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    model, report = CLASSES[head].from_pretrained(
        source,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        attn_implementation="onnx_fused" if config.model_type in PLAIN_ATTENTION else "eager",
        output_loading_info=True,
    )
    # transformers fills missing weights with random numbers. An encoder's pooler is never run.
    if missing := sorted(k for k in report["missing_keys"] if not k.startswith("pooler.")):
        raise TagwellError(f"it is no {head.replace('_', ' ')}: it lacks the weights {missing[0]}.")
    model.config.use_cache = False
    return model


def _write_graphs(model: Any, sample: list[int], into: Path) -> None:
    graph = str(into / FLOAT_GRAPH)
    torch.onnx.export(
        FirstOutput(model).eval(),
        (torch.tensor([sample]),),
        graph,
        dynamo=False,
        opset_version=17,
        custom_opsets={"com.microsoft": 1},
        input_names=["input_ids"],
        output_names=["output"],
        dynamic_axes={"input_ids": {1: "tokens"}},
    )
    fusions = FusionOptions("bert")
    fusions.enable_skip_layer_norm = fusions.enable_bias_skip_layer_norm = False
    fused = optimize_model(graph, "bert", optimization_options=fusions, opt_level=0)
    fused.save_model_to_file(graph)
    quantize_dynamic(
        graph,
        into / INT8_GRAPH,
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        # Sums of full 8-bit products saturate on x86 without VNNI, and a registry may be served
        # by any machine. 7-bit weights are exact on all of them.
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _pooling(source: str) -> Pooling:
    config: dict[str, Any] = {}
    for module in _json(source, "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            config = _json(source, f"{module['path']}/config.json")
        elif kind not in ("Transformer", "Normalize"):
            raise TagwellError(f"its {kind} module is not supported.")
    flags = [POOLING_FLAGS.get(k, k) for k, on in config.items() if "_mode_" in k and on]
    mode = config.get("pooling_mode") or "+".join(flags) or "mean"
    if mode not in get_args(Pooling):
        raise TagwellError(f"its pooling, {mode}, is not supported.")
    return cast(Pooling, mode)


def _json(source: str, name: str) -> Any:
    path = cached_file(source, name, _raise_exceptions_for_missing_entries=False)
    return json.loads(Path(path).read_bytes()) if path else {}


if __name__ == "__main__":
    report, sys.stdout = sys.stdout, sys.stderr
    try:
        convert(str(Path(sys.argv[1]).expanduser()), cast(Head, sys.argv[2]), Path(sys.argv[3]))
    except Exception as error:
        print(str(error).partition("\n")[0] or repr(error), file=report)
        raise
