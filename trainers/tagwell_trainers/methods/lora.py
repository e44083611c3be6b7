"""LoRA and 4-bit QLoRA of a decoder, with a classification head."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import peft
import torch
import transformers
from peft.utils.integrations import dequantize_module_weight
from safetensors.torch import load_file, save_file

from tagwell_models.classifiers.trained.decoder import HEAD, SPEC, DecoderClassifier, DecoderSpec
from tagwell_models.classifiers.trained.torch_inputs import load_pretrained, torch_device
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.engine.devices import compute_type
from tagwell_trainers.engine.loop import Group, Loop, label_loss

HEAD_RATE = 1.0
"""Divided by the number of features, since a step moves a logit by their sum."""
SHARE_OF_TIME = 0.8
"""The rest is for scoring the held-out rows and the gate."""


def learn(job: TrainingContext, folder: Path, *, quantised: bool = False) -> FittedModel:
    settings, data = job.settings.decoder, job.data
    classifier = adapted(job, quantised, earlier := job.earlier(folder))
    # Without this the first steps would be spent on learning how common each label is.
    shares = (data.counts(data.without(job.held_out_folds)) + 1) / (data.given + 2)
    classifier.head.weight.data.zero_()
    classifier.head.bias.data.copy_(torch.tensor(np.log(shares)))
    if earlier:
        classifier.head.load_state_dict(load_file(earlier / HEAD))
    loop = Loop(job, "qlora" if quantised else "lora", classifier)
    loop.save_memory(classifier.body)
    adapters = [weight for weight in classifier.body.parameters() if weight.requires_grad]
    curve = loop.fit(
        [
            Group(adapters, settings.learning_rate),
            Group(list(classifier.head.parameters()), HEAD_RATE / classifier.head.in_features),
        ],
        lambda pages, targets: label_loss(classifier(pages), targets, data.multi_label),
        epochs=settings.epochs,
        batch=settings.batch,
        seconds=SHARE_OF_TIME * job.seconds_left,
    )
    signals = np.stack(loop.infer(job.held_out))[..., None]
    save_merged(classifier, folder)
    return FittedModel("decoder", signals, curve)


def learn_quantised(job: TrainingContext, folder: Path) -> FittedModel:
    return learn(job, folder, quantised=True)


def adapted(
    job: TrainingContext, quantised: bool, earlier: Path | None = None
) -> DecoderClassifier:
    settings, device = job.settings.decoder, torch_device(job.models)
    options = {"dtype": compute_type(device), "device_map": device, "attn_implementation": "sdpa"}
    if quantised:
        options["quantization_config"] = transformers.BitsAndBytesConfig(  # type: ignore[no-untyped-call]
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=compute_type(device),
        )
    body, tokenizer = load_pretrained(transformers.AutoModel, earlier or settings.base, **options)
    for module in body.modules():
        # On such a CPU bitsandbytes would repack the weights at the first evaluation, into a form
        # that passes no gradient.
        if getattr(module, "support_avx512bf16_for_cpu", False):
            module.support_avx512bf16_for_cpu = False
    config = peft.LoraConfig(
        r=settings.rank, lora_alpha=2 * settings.rank, target_modules="all-linear"
    )
    body = peft.get_peft_model(body, config).get_base_model()
    spec = DecoderSpec(len(job.data.labels), job.data.multi_label, settings.unmasked)
    return DecoderClassifier(body, tokenizer, spec, job.models.max_tokens)


def save_merged(classifier: DecoderClassifier, folder: Path) -> None:
    """Plain weights, so serving needs neither peft nor bitsandbytes.

    peft's own merge would round the sum to 4 bits again, and lose most of what was learnt.
    """
    body: Any = classifier.body
    layers: dict[str, Any] = {
        n: x for n, x in body.named_modules() if isinstance(x, peft.tuners.lora.LoraLayer)
    }
    within = tuple(f"{name}." for name in layers)
    weights = {n: x.cpu() for n, x in body.state_dict().items() if not n.startswith(within)}
    for name, layer in layers.items():
        base = dequantize_module_weight(layer.base_layer)
        weights[f"{name}.weight"] = (base + layer.get_delta_weight("default")).to(base.dtype).cpu()
        if layer.base_layer.bias is not None:
            weights[f"{name}.bias"] = layer.base_layer.bias.cpu()
    plain = {name: weight.detach().contiguous() for name, weight in weights.items()}
    save_file(plain, folder / "model.safetensors", {"format": "pt"})
    config = {k: v for k, v in body.config.to_dict().items() if k != "quantization_config"}
    type(body.config).from_dict(config).save_pretrained(folder)
    classifier.tokenizer.save_pretrained(folder)
    save_file(classifier.head.state_dict(), folder / HEAD)
    (folder / SPEC).write_bytes(msgspec.json.encode(classifier.spec))
