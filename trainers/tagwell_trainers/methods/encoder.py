"""Full fine-tuning of an encoder, under a head that starts from what the labels already mean."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file
from torch.nn.functional import normalize

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.trained.embedding_head import FILE
from tagwell_models.classifiers.trained.torch_encoder import TorchEncoder
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    load_pretrained,
    pool_windows,
    torch_device,
)
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.export.base_models import export
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.engine.loop import Group, Loop, label_loss
from tagwell_trainers.methods.frozen import centres, vector_model

SCALE = 20
"""Turns a cosine into a logit."""
HEAD_RATE = 1e-3
BIAS_RATE = 1e-2
LARGEST_EXPORT = 450e6
"""Weights. An ONNX file holds at most 2 GB."""
WRAPPING_UP = 60
"""Seconds kept for the export and the gate."""


class EncoderClassifier(torch.nn.Module):
    """A label's direction is its own plus its parent's, so that siblings learn from each other."""

    def __init__(self, encoder: TorchEncoder, job: TrainingContext) -> None:
        super().__init__()
        labels, size = job.data.labels, encoder.body.config.hidden_size
        families = job.data.families
        self.encoder = encoder
        self.own = torch.nn.Parameter(torch.zeros(len(labels), size))
        self.shared = torch.nn.Parameter(torch.zeros(families.max() + 1, size))
        self.bias = torch.nn.Parameter(torch.full([len(labels)], -0.6 * SCALE))
        self.family = torch.nn.Buffer(torch.eye(len(self.shared))[families])

    def page(self, text: str) -> TokenWindows:
        return self.encoder.page(text)

    def head(self) -> torch.Tensor:
        return SCALE * normalize(self.own + self.family @ self.shared, dim=-1)

    def forward(self, pages: Sequence[TokenWindows]) -> torch.Tensor:
        vectors = normalize(pool_windows(self.encoder(pages), pages, strongest=False), dim=-1)
        with torch.autocast(vectors.device.type, enabled=False):
            return vectors @ self.head().T + self.bias

    def windows(self, pages: Sequence[TokenWindows]) -> Sequence[torch.Tensor]:
        found: Sequence[torch.Tensor] = self.encoder(pages).split([len(page) for page in pages])
        return found


def learn(job: TrainingContext, folder: Path) -> FittedModel:
    settings, data = job.settings.encoder, job.data
    earlier = job.earlier(folder)
    base = earlier or settings.base or job.models.encoder
    body, tokenizer = load_pretrained(transformers.AutoModel, base, dtype=torch.float32)
    encoder = TorchEncoder(body, tokenizer, job.models.max_tokens)
    classifier = EncoderClassifier(encoder, job).to(torch_device(job.models))
    loop, every = Loop(job, "encoder", classifier), data.without([])
    loop.save_memory(body)

    began = time.monotonic()
    start = centres(data, mean_pool(loop.infer(every, classifier.windows)), loop.rows)
    classifier.own.data.copy_(torch.tensor(start))
    if earlier:
        stored = load_file(earlier / FILE)
        classifier.own.data.copy_(stored["directions"][0] / SCALE)
        classifier.bias.data.copy_(stored["bias"])
    reading = time.monotonic() - began
    curve = loop.fit(
        [
            Group(list(body.parameters()), settings.learning_rate),
            Group([classifier.own, classifier.shared], HEAD_RATE),
            Group([classifier.bias], BIAS_RATE),
        ],
        lambda pages, targets: label_loss(classifier(pages), targets, data.multi_label),
        epochs=settings.epochs,
        batch=settings.batch or loop.suitable_batch(),
        seconds=job.seconds_left - 1.5 * reading - WRAPPING_UP,
    )

    pages = loop.infer(every, classifier.windows)
    vectors, head, bias = mean_pool(pages), _array(classifier.head()), _array(classifier.bias)
    unseen = vector_model(data, vectors, loop.rows, head, bias)
    vector_model(data, vectors, every, head, bias).save(folder)
    # The plain weights stay beside the export, for a later run to continue from.
    body.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if body.num_parameters() <= LARGEST_EXPORT:
        job.say("encoder: exporting to ONNX.")
        export(folder, "encoder", folder)
    return FittedModel("vectors", unseen.signals([pages[i] for i in job.held_out]), curve)


def _array(tensor: torch.Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
