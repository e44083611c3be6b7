"""Loads a base model, and reads from its own configuration how it is meant to be run."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
import transformers
from safetensors.numpy import save_file
from tokenizers import AddedToken, Tokenizer
from transformers.utils.hub import cached_file

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.backends.torch_backend import MODEL_CLASSES
from tagwell_models.encoders.text_encoder import Role
from tagwell_models.export.probes import RELATED_PAIRS, SHORT_TEXT
from tagwell_models.export.spec import (
    DENSE,
    TOKENIZER,
    WEIGHTS,
    Activation,
    CosineScale,
    Head,
    NetworkSpec,
    Pooling,
)

MAX_LENGTH = 512
"""Attention grows with the square of a window, and one vector cannot hold more text anyway."""
MIN_COSINE_GAP = 0.02
MODULES = ("Transformer", "StaticEmbedding", "Pooling", "Dense", "Normalize")
ACTIVATIONS: dict[type, Activation] = {torch.nn.Identity: "identity", torch.nn.Tanh: "tanh"}
E5 = re.compile(r"(^|/)(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?/?$")
E5_PROMPTS = {"query": "query: ", "document": "passage: "}
"""E5 needs these, but says so only in its model card."""


class StaticModel(torch.nn.Module):
    """A table of token vectors, called as a transformers model is."""

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        self.table = torch.nn.Embedding(len(table), table.shape[1], _weight=table.detach().float())

    def get_input_embeddings(self) -> torch.nn.Embedding:
        return self.table

    def forward(self, input_ids: torch.Tensor, attention_mask: Any = None) -> tuple[torch.Tensor]:
        return (self.table(input_ids),)


@dataclass(frozen=True)
class SourceModel:
    model: Any
    """It gives a vector, or logits, for each token."""
    tokenizer: Tokenizer
    spec: NetworkSpec
    """Its identity is still empty."""
    embeddings: dict[Role, Floats] | None = None
    """An encoder's right embeddings of SHORT_TEXT, as sentence-transformers gives them."""
    dense: dict[str, Floats] | None = None

    def save(self, into: Path) -> None:
        """Write the tokenizer, the dense layers, and the weights for the PyTorch backend."""
        _reset_special_tokens(self.tokenizer)
        self.tokenizer.save(str(into / TOKENIZER))
        if self.dense:
            save_file(self.dense, into / DENSE)
        # A fine-tuned model is exported in the folder that already holds its weights.
        if not isinstance(self.model, StaticModel) and not (into / WEIGHTS).is_file():
            dtype = torch.float16 if self.spec.half_precision else torch.float32
            weights = {name: x.to(dtype) for name, x in self.model.state_dict().items()}
            self.model.save_pretrained(into, state_dict=weights)


def _reset_special_tokens(tokenizer: Tokenizer) -> None:
    """Clear a flag that Tagwell never reads, since it looks for no special token in a text.

    Models of one family then have the same file, and so share one tokenizer in memory.
    """
    for token in tokenizer.get_added_tokens_decoder().values():
        if token.special and token.normalized:
            plain = AddedToken(token.content, lstrip=token.lstrip, normalized=False)
            tokenizer.add_special_tokens([plain])


def load_source(source: str, head: Head) -> SourceModel:
    """Load a model in float32. Neither pickled weights nor a model's own code is accepted."""
    return _load_encoder(source) if head == "encoder" else _load_classifier(source)


def _load_classifier(source: str) -> SourceModel:
    model = _load_complete(source, "token_classifier")
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    spec = _plain_spec("token_classifier", tokenizer, model.config, tokenizer.model_max_length)
    names = model.config.id2label
    labels = tuple(names[number] for number in range(len(names)))
    return SourceModel(model, tokenizer.backend_tokenizer, replace(spec, labels=labels))


def _load_encoder(source: str) -> SourceModel:
    from sentence_transformers import SentenceTransformer

    _check_modules(source)
    options = {"use_safetensors": True, "dtype": torch.float32}
    pipeline: Any = SentenceTransformer(
        source, device="cpu", trust_remote_code=False, model_kwargs=options
    ).eval()
    first, *rest = pipeline
    if type(first).__name__ == "StaticEmbedding":
        model: Any = StaticModel(first.embedding.weight)
        tokenizer = first.tokenizer
        spec = NetworkSpec(
            head="encoder", identity="", max_length=MAX_LENGTH, prefix=(), suffix=(), pooling="mean"
        )
    else:
        model = _load_complete(first.auto_model.name_or_path, "encoder")
        tokenizer = first.tokenizer.backend_tokenizer
        spec = _plain_spec("encoder", first.tokenizer, model.config, pipeline.max_seq_length)

    dense: dict[str, Floats] = {}
    for module in rest:
        if type(module).__name__ == "Pooling":
            spec = replace(spec, pooling=_pooling(module), pools_prompt=module.include_prompt)
        elif type(module).__name__ == "Dense":
            dense |= _dense_weights(module.linear, len(spec.dense))
            spec = replace(spec, dense=(*spec.dense, _activation(module)))

    pipeline.prompts = _prompts(source, pipeline)
    cosines = _cosine_scale(pipeline)
    embeddings = {
        role: pipeline.encode(SHORT_TEXT, prompt_name=role, normalize_embeddings=True)
        for role in get_args(Role)
    }
    # The pipeline switches these on whenever it encodes.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    prompt_ids = {
        role: tuple(tokenizer.encode(prompt.rstrip(" "), add_special_tokens=False).ids)
        for role, prompt in pipeline.prompts.items()
    }
    spec = replace(
        spec,
        query_prompt=prompt_ids["query"],
        document_prompt=prompt_ids["document"],
        cosines=cosines,
    )
    return SourceModel(model, tokenizer, spec, embeddings, dense)


def _load_complete(source: str, head: Head) -> Any:
    model, report = MODEL_CLASSES[head].from_pretrained(
        source,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    # transformers fills missing weights with random numbers. An encoder's pooler is never run.
    missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if missing:
        raise TagwellError(f"it is no {head.replace('_', ' ')}: it lacks the weights {missing[0]}.")
    model.config.use_cache = False
    return model.eval().requires_grad_(False)


def _check_modules(source: str) -> None:
    """Refuse a module before sentence-transformers imports whatever the file names."""
    path = cached_file(source, "modules.json", _raise_exceptions_for_missing_entries=False)
    for module in json.loads(Path(path).read_bytes()) if path else ():
        package = module["type"].partition(".")[0]
        kind = module["type"].rpartition(".")[2]
        if package != "sentence_transformers" or kind not in MODULES:
            raise TagwellError(f"its module {module['type']} is not supported.")


def _plain_spec(head: Head, tokenizer: Any, config: Any, max_length: int) -> NetworkSpec:
    positions = getattr(config, "max_position_embeddings", None) or MAX_LENGTH
    prefix, suffix = special_tokens(tokenizer)
    max_length = min(max_length, positions, MAX_LENGTH)
    return NetworkSpec(head=head, identity="", max_length=max_length, prefix=prefix, suffix=suffix)


def special_tokens(tokenizer: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the tokens that a transformers tokenizer puts before a text, and after it."""
    sample = tokenizer("a", return_special_tokens_mask=True)
    ids = sample["input_ids"]
    special = sample["special_tokens_mask"]
    return tuple(ids[: special.index(0)]), tuple(ids[len(ids) - special[::-1].index(0) :])


def _pooling(module: Any) -> Pooling:
    mode: Pooling = module.pooling_mode
    if mode not in get_args(Pooling):
        raise TagwellError(f"its pooling, {mode}, is not supported.")
    return mode


def _activation(module: Any) -> Activation:
    kind = type(module.activation_function)
    if kind not in ACTIVATIONS:
        raise TagwellError(f"its Dense module's activation, {kind.__name__}, is not supported.")
    return ACTIVATIONS[kind]


def _dense_weights(linear: torch.nn.Linear, number: int) -> dict[str, Floats]:
    bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias
    tensors = {f"{number}.weight": linear.weight, f"{number}.bias": bias}
    return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}


def _prompts(source: str, pipeline: Any) -> dict[str, str]:
    named = {name: prompt for name, prompt in pipeline.prompts.items() if prompt}
    if not named and E5.search(source):
        return E5_PROMPTS
    default = named.get(pipeline.default_prompt_name, "")
    document = named.get("document") or named.get("passage") or named.get("corpus")
    return {"query": named.get("query", default), "document": document or default}


def _cosine_scale(pipeline: Any) -> CosineScale:
    subjects, sentences = map(list, zip(*RELATED_PAIRS, strict=True))
    queries = pipeline.encode(subjects, prompt_name="query", normalize_embeddings=True)
    documents = pipeline.encode(sentences, prompt_name="document", normalize_embeddings=True)
    cosines = queries @ documents.T
    same_pair = np.eye(len(cosines), dtype=bool)
    unrelated = round(float(cosines[~same_pair].mean()), 2)
    related = round(float(cosines[same_pair].mean()), 2)
    # A model that cannot tell the pairs apart has no scale to speak of.
    if related - unrelated < MIN_COSINE_GAP:
        return CosineScale()
    return CosineScale(unrelated, related)
