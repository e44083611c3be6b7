"""The program that makes the multilingual NER model: `python -m ...head ENCODER FOLDER`."""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from shutil import copyfile

import msgspec
import numpy as np
import onnx
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn

from tagwell_models.arrays import Ints
from tagwell_models.backends.network import Network
from tagwell_models.backends.onnx_session import OnnxBackend
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.backends.unpadded import UnpaddedRunner
from tagwell_models.entities.multilingual.graph import attach_head, lower_layers
from tagwell_models.entities.multilingual.sentences import (
    TYPES,
    LabelledSentence,
    training_sentences,
)
from tagwell_models.entities.tagger_training import SEQUENCE_LENGTH, export_tagger, fit_tagger
from tagwell_models.entities.truecasing import CASES, case_of
from tagwell_models.export.base_models import identify, read_spec
from tagwell_models.export.spec import INT8_GRAPH, SPEC, TOKENIZER, NetworkSpec

LABELS = ("O", *(f"{position}-{kind}" for kind in TYPES for position in "BI"))
HIDDEN_SIZE = 96
KERNEL_SIZE = 5
INPUT_DROPOUT = 0.3
DROPOUT = 0.2
BATCH_SIZE = 12
EPOCHS = 6
WORD_MARKS = "▁Ġ#"
"""What tokenizers put before a piece to show whether it starts a word."""


class Head(nn.Module):
    """A convolution over each token's vector and its shape."""

    def __init__(self, shapes: Tensor, vectors: Tensor) -> None:
        super().__init__()
        self.shapes = nn.Buffer(shapes)
        self.mean = nn.Buffer(vectors.mean(dim=0))
        self.deviation = nn.Buffer(vectors.std(dim=0) + 1e-6)
        self.shape = nn.Embedding(2 * len(CASES), HIDDEN_SIZE)
        self.project = nn.Sequential(
            nn.Dropout(INPUT_DROPOUT), nn.Linear(vectors.shape[1], HIDDEN_SIZE)
        )
        self.context = nn.Conv1d(HIDDEN_SIZE, HIDDEN_SIZE, KERNEL_SIZE, padding=KERNEL_SIZE // 2)
        self.classify = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(2 * HIDDEN_SIZE, len(LABELS)))

    def forward(self, input_ids: Tensor, vectors: Tensor) -> Tensor:
        projected = self.project((vectors - self.mean) / self.deviation)
        tokens = torch.relu(projected + 0.3 * self.shape(self.shapes[input_ids]))
        context = torch.relu(self.context(tokens.transpose(1, 2))).transpose(1, 2)
        logits: Tensor = self.classify(torch.cat([tokens, context], dim=-1))
        return logits


def write_model(encoder: Path, into: Path, extra: Sequence[LabelledSentence] = ()) -> None:
    """Fit a head on an exported encoder's lower layers, and export both as a token classifier.

    `extra` are sentences to learn from besides the examples.
    """
    source = read_spec(encoder)
    spec = NetworkSpec(
        head="token_classifier",
        identity="",
        max_length=source.max_length,
        prefix=source.prefix,
        suffix=source.suffix,
        labels=LABELS,
        scales_per_token=source.int8 and source.scales_per_token,
    )
    model = lower_layers(encoder)
    onnx.save(model, into / INT8_GRAPH)
    copyfile(encoder / TOKENIZER, into / TOKENIZER)
    backend = OnnxBackend(into / INT8_GRAPH, "cpu")
    runner = UnpaddedRunner(backend, 1, share_passes=spec.scales_per_token, cache_outputs=False)
    head = _fit(Network(into, spec, runner), training_sentences(random.Random(0), extra))
    attach_head(model, onnx.load_from_string(head))
    onnx.save(model, into / INT8_GRAPH)
    (into / SPEC).write_bytes(msgspec.json.encode(replace(spec, identity=identify(into))))


def _fit(network: Network, sentences: Sequence[LabelledSentence]) -> bytes:
    """Return the ONNX graph of a head that is trained on the network's vectors of the sentences."""
    encodings = [network.tokenize(sentence.text) for sentence in sentences]
    for encoding in encodings:
        encoding.truncate(network.max_content_tokens)
    tokens = TokenSequences.of([encoding.ids for encoding in encodings])
    labels = TokenSequences(
        np.concatenate(list(map(_labels, encodings, sentences))), tokens.lengths
    )
    prefix = network.spec.prefix
    suffix = network.spec.suffix
    input_ids = torch.from_numpy(tokens.wrap(prefix, suffix).ids)
    targets = torch.from_numpy(labels.wrap([0] * len(prefix), [0] * len(suffix)).ids)
    vectors = torch.from_numpy(network.run(tokens).rows)

    torch.manual_seed(0)
    head = Head(_token_shapes(network.tokenizer), vectors)
    inputs = (input_ids, vectors)
    steps = EPOCHS * len(targets) // (BATCH_SIZE * SEQUENCE_LENGTH)
    fit_tagger(head, inputs, targets, range(steps), total_steps=steps, batch_size=BATCH_SIZE)
    return export_tagger(head, {"input_ids": input_ids[None, :8], "vectors": vectors[None, :8]})


def _labels(encoding: Encoding, sentence: LabelledSentence) -> Ints:
    """Return the index of each token's label."""
    starts, ends = np.array(encoding.offsets).reshape(-1, 2).T
    labels = np.zeros(len(starts), np.int64)
    for start, end, kind in sentence.names:
        inside = np.flatnonzero((ends > start) & (starts < end))
        labels[inside] = LABELS.index(f"I-{kind}")
        labels[inside[:1]] = LABELS.index(f"B-{kind}")
    return labels


def _token_shapes(tokenizer: Tokenizer) -> Tensor:
    """Return an id for each token's letter case, and for whether it starts a word."""
    shapes = np.zeros(tokenizer.get_vocab_size(), np.int32)
    for piece, token_id in tokenizer.get_vocab().items():
        bare = piece.lstrip(WORD_MARKS) or piece
        shapes[token_id] = 2 * case_of(bare) + (bare != piece)
    return torch.from_numpy(shapes)


if __name__ == "__main__":
    # One thread is as fast for so small a model, and gives the same weights on every run.
    torch.set_num_threads(1)
    write_model(Path(sys.argv[1]), Path(sys.argv[2]))
