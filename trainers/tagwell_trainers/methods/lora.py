"""Trains LoRA or 4-bit QLoRA adapters on a decoder, with a classification head.

The base weights are never changed or quantised twice, so all versions share one copy of them.
"""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import peft
import torch
import transformers
from peft.utils.integrations import dequantize_bnb_weight
from safetensors.torch import load_file, save_file

from tagwell_core.cache import cached
from tagwell_core.hashing import digest
from tagwell_models.classifiers.trained.decoder import (
    ADAPTER,
    ADAPTER_SCALE,
    BASE,
    FORMAT,
    HEAD,
    SPEC,
    DecoderClassifier,
    DecoderSpec,
)
from tagwell_models.classifiers.trained.torch_inputs import load_pretrained, torch_device
from tagwell_models.export.base_models import link_files, source_key
from tagwell_trainers.context import SCORE_AS_SERVED, FittedModel, TrainingContext
from tagwell_trainers.engine.devices import compute_dtype
from tagwell_trainers.engine.loop import ParameterGroup, TrainingLoop, label_loss
from tagwell_trainers.engine.memory import free_memory

QUANTISED_BASE = "base-4bit"
HEAD_LEARNING_RATE = 1.0
"""It is divided by the number of features, since a step moves a logit by their sum."""
TRAINING_TIME_SHARE = 0.8
"""The rest of the time is for scoring the held-out rows and the gate."""


def fit(context: TrainingContext, folder: Path, *, quantised: bool = False) -> FittedModel:
    """Fit adapters and a head, and store them in `folder` beside links to the base weights."""
    settings = context.settings.decoder
    data = context.data
    previous = context.previous_folder(folder)
    if previous:
        for name in (BASE, QUANTISED_BASE) if quantised else (BASE,):
            link_files(previous / name, folder / name)
    else:
        link_base(context, folder, quantised=quantised)
    classifier = load_with_adapters(context, folder, quantised=quantised, previous=previous)
    loop = TrainingLoop(context, "qlora" if quantised else "lora", classifier)
    loop.enable_gradient_checkpointing(classifier.body)
    curve = loop.fit(
        [
            ParameterGroup(list(_adapter_weights(classifier).values()), settings.learning_rate),
            ParameterGroup(
                list(classifier.head.parameters()), HEAD_LEARNING_RATE / classifier.head.in_features
            ),
        ],
        lambda inputs, targets: label_loss(classifier(inputs), targets, data.multi_label),
        epochs=settings.epochs,
        batch_size=settings.batch,
        seconds=TRAINING_TIME_SHARE * context.seconds_left,
    )
    adapter = {name: weight.detach() for name, weight in _adapter_weights(classifier).items()}
    save_file(adapter, folder / ADAPTER)
    save_file(classifier.head.state_dict(), folder / HEAD)
    (folder / SPEC).write_bytes(msgspec.json.encode(classifier.spec))
    return FittedModel("decoder", SCORE_AS_SERVED, curve)


def fit_quantised(context: TrainingContext, folder: Path) -> FittedModel:
    return fit(context, folder, quantised=True)


def load_with_adapters(
    context: TrainingContext, folder: Path, *, quantised: bool, previous: Path | None = None
) -> DecoderClassifier:
    """Load the base weights in `folder`, and add adapters and a head: new, or from `previous`."""
    settings = context.settings.decoder
    device = torch_device(context.models)
    body, tokenizer = _load(folder / (QUANTISED_BASE if quantised else BASE), device)
    for module in body.modules():
        # On such a CPU bitsandbytes would repack the weights at the first evaluation, into a form
        # that passes no gradient.
        if getattr(module, "support_avx512bf16_for_cpu", False):
            module.support_avx512bf16_for_cpu = False
        # The weights may have been quantised on a machine that computes in another type.
        if hasattr(module, "compute_dtype"):
            module.compute_dtype = compute_dtype(device)
    stored = load_file(previous / ADAPTER) if previous else {}
    # A stored adapter keeps its rank, whatever the setting now is.
    ranks = (len(weight) for name, weight in stored.items() if name.endswith(".lora_A"))
    rank = next(ranks, settings.rank)
    config = peft.LoraConfig(r=rank, lora_alpha=ADAPTER_SCALE * rank, target_modules="all-linear")
    body = peft.get_peft_model(body, config).get_base_model()
    data = context.data
    spec = DecoderSpec(len(data.labels), data.multi_label, settings.unmasked, format=FORMAT)
    classifier = DecoderClassifier(body, tokenizer, spec, context.models.max_tokens)
    if previous:
        for name, weight in _adapter_weights(classifier).items():
            weight.data.copy_(stored[name])
        classifier.head.load_state_dict(load_file(previous / HEAD))
    else:
        # Without this the first steps would be spent on learning how common each label is.
        priors = (data.label_counts(data.rows_outside(context.held_out_folds)) + 1) / (
            data.n_user_examples + 2
        )
        classifier.head.weight.data.zero_()
        classifier.head.bias.data.copy_(torch.tensor(np.log(priors)))
    return classifier


def link_base(context: TrainingContext, folder: Path, *, quantised: bool) -> None:
    """Hard-link the cached copy of the base weights into `folder`, and build it on first use.

    QLoRA gets the 4-bit weights, to train on, and the same weights dequantised, to serve.
    The adapters are fitted to the rounded weights, so the original ones would not match them.
    """
    source = context.settings.decoder.base
    device = torch_device(context.models)

    def build(into: Path) -> None:
        options = {}
        if quantised:
            options["quantization_config"] = transformers.BitsAndBytesConfig(  # type: ignore[no-untyped-call]
                load_in_4bit=True,
                bnb_4bit_quant_type="nf4",
                bnb_4bit_use_double_quant=True,
                bnb_4bit_compute_dtype=compute_dtype(device),
            )
        body, tokenizer = _load(source, device, **options)
        body.save_pretrained(into)
        tokenizer.save_pretrained(into)

    key = digest(FORMAT, source_key(source), quantised, str(compute_dtype(device)))
    base = cached("decoders", key, build)
    free_memory()
    if quantised:
        link_files(base, folder / QUANTISED_BASE)
        base = cached("decoders", f"{key}-dequantised", partial(_dequantise, base, device))
        free_memory()
    link_files(base, folder / BASE)


def _load(source: str | Path, device: torch.device, **options: Any) -> tuple[Any, Any]:
    return load_pretrained(
        transformers.AutoModel,
        source,
        dtype=compute_dtype(device),
        device_map=device,
        attn_implementation="sdpa",
        **options,
    )


def _dequantise(source: Path, device: torch.device, folder: Path) -> None:
    """Save a 4-bit model as plain weights. Only one layer at a time is expanded on the GPU."""
    body, tokenizer = _load(source, device)
    tokenizer.save_pretrained(folder)
    weights = {}
    for name, weight in body.named_parameters():
        plain = dequantize_bnb_weight(weight) if hasattr(weight, "quant_state") else weight
        weights[name] = plain.detach().cpu().contiguous()
    config = body.config.to_dict()
    del config["quantization_config"]
    type(body.config).from_dict(config).save_pretrained(folder)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def _adapter_weights(classifier: DecoderClassifier) -> dict[str, torch.nn.Parameter]:
    """Return the adapters' matrices by their stored names, `MODULE.lora_A` and `MODULE.lora_B`."""
    return {
        name.removesuffix(".default.weight"): weight
        for name, weight in classifier.body.named_parameters()
        if ".lora_" in name
    }
