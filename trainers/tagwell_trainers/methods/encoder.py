"""Fine-tunes a whole encoder, under a head that starts from the centroids of the labels."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file

from tagwell_models.arrays import Floats, l2_normalize
from tagwell_models.classifiers.trained.embedding_head import FILE
from tagwell_models.classifiers.trained.torch_encoder import TorchEncoder
from tagwell_models.classifiers.trained.torch_inputs import (
    TokenWindows,
    load_pretrained,
    pool_windows,
    torch_device,
)
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.encoders.text_encoder import mean_pool
from tagwell_models.export.base_models import export
from tagwell_trainers.context import FittedModel, TrainingContext
from tagwell_trainers.engine.loop import ParameterGroup, TrainingLoop, label_loss
from tagwell_trainers.methods.frozen import build_embedding_head, centroids

LOGIT_SCALE = 20
"""Turns a cosine into a logit."""
HEAD_LEARNING_RATE = 1e-3
BIAS_LEARNING_RATE = 1e-2
MAX_EXPORT_PARAMETERS = 450e6
"""A larger model is served by PyTorch, since an ONNX file holds at most 2 GB."""
RESERVED_SECONDS = 60
"""The time that is kept for the export and the gate."""


class EncoderClassifier(torch.nn.Module):
    """An encoder with a cosine head.

    A label's weights are its own plus its family's, so that siblings learn from each other.
    """

    def __init__(self, encoder: TorchEncoder, context: TrainingContext) -> None:
        super().__init__()
        labels = context.data.labels
        size = encoder.body.config.hidden_size
        families = context.data.families
        self.encoder = encoder
        # These two names are keys of the checkpoints: each label's weights, and each family's.
        self.own = torch.nn.Parameter(torch.zeros(len(labels), size))
        self.shared = torch.nn.Parameter(torch.zeros(families.max() + 1, size))
        self.bias = torch.nn.Parameter(torch.full([len(labels)], -0.6 * LOGIT_SCALE))
        self.membership = torch.nn.Buffer(torch.eye(len(self.shared))[families])

    def tokenize(self, text: str) -> TokenWindows:
        return self.encoder.tokenize(text)

    def head(self) -> torch.Tensor:
        return LOGIT_SCALE * l2_normalize(self.own + self.membership @ self.shared)

    def forward(self, inputs: Sequence[TokenWindows]) -> torch.Tensor:
        vectors = l2_normalize(pool_windows(self.encoder(inputs), inputs, use_max=False))
        with torch.autocast(vectors.device.type, enabled=False):
            return vectors @ self.head().T + self.bias


def fit(context: TrainingContext, folder: Path) -> FittedModel:
    """Fine-tune the encoder, and store it with an `EmbeddingHead` and its ONNX export."""
    settings = context.settings.encoder
    data = context.data
    previous = context.previous_folder(folder)
    base = previous or settings.base or context.models.encoder
    body, tokenizer = load_pretrained(transformers.AutoModel, base, dtype=torch.float32)
    encoder = TorchEncoder(body, tokenizer, context.models.max_tokens)
    classifier = EncoderClassifier(encoder, context).to(torch_device(context.models))
    loop = TrainingLoop(context, "encoder", classifier)
    all_rows = data.rows_outside([])
    loop.enable_gradient_checkpointing(body)

    started = time.monotonic()
    initial_vectors = mean_pool(loop.infer(all_rows, encoder.window_vectors))
    initial_weights = centroids(data, initial_vectors, loop.rows)
    classifier.own.data.copy_(torch.tensor(initial_weights))
    if previous:
        stored = load_file(previous / FILE)
        classifier.own.data.copy_(stored["directions"][0] / LOGIT_SCALE)
        classifier.bias.data.copy_(stored["bias"])
    encoding_seconds = time.monotonic() - started
    curve = loop.fit(
        [
            ParameterGroup(list(body.parameters()), settings.learning_rate),
            ParameterGroup([classifier.own, classifier.shared], HEAD_LEARNING_RATE),
            ParameterGroup([classifier.bias], BIAS_LEARNING_RATE),
        ],
        lambda inputs, targets: label_loss(classifier(inputs), targets, data.multi_label),
        epochs=settings.epochs,
        batch_size=settings.batch or loop.default_batch_size(),
        seconds=context.seconds_left - 1.5 * encoding_seconds - RESERVED_SECONDS,
    )

    windows = save_encoder(context, folder, encoder, loop)
    vectors = mean_pool(windows)
    head = _to_numpy(classifier.head())
    bias = _to_numpy(classifier.bias)
    held_out_head = build_embedding_head(data, vectors, loop.rows, head, bias)
    build_embedding_head(data, vectors, all_rows, head, bias).save(folder)
    features = held_out_head.features([windows[row] for row in context.held_out])
    return FittedModel("vectors", features, curve)


def save_encoder(
    context: TrainingContext, folder: Path, encoder: TorchEncoder, loop: TrainingLoop
) -> list[Floats]:
    """Store a tuned encoder, and return each row's window vectors as the server will get them."""
    # The PyTorch weights stay beside the export, for a later run to continue from.
    encoder.body.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    if encoder.body.num_parameters() > MAX_EXPORT_PARAMETERS:
        return loop.infer(context.data.rows_outside([]), encoder.window_vectors)
    context.log(f"{folder.name}: exporting to ONNX.")
    export(folder, "encoder", folder)
    return context.embed_windows(open_encoder(folder, context.models), folder.name, window=None)


def _to_numpy(tensor: torch.Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
