"""Compares each form of an export with its source model, on a short and a long text."""

import copy
from pathlib import Path

import numpy as np
import torch

from tagwell_core.errors import TagwellError
from tagwell_models.arrays import Floats
from tagwell_models.backends.batching import Batcher
from tagwell_models.backends.interface import Scheduler
from tagwell_models.backends.network import Network
from tagwell_models.backends.onnx_session import OnnxBackend
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.backends.unpadded import UnpaddedRunner
from tagwell_models.encoders.text_encoder import Role, TextEncoder
from tagwell_models.export.probes import LONG_TEXT, SHORT_TEXT
from tagwell_models.export.source_model import SourceModel
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH

MAX_FLOAT_ERROR = 0.002
MAX_HALF_ERROR = 0.03
MAX_INT8_ERROR = 0.35
"""Each is the size of the difference, relative to how much the source's outputs vary."""
MIN_EMBEDDING_COSINE = 0.98
"""A prompt is tokenized apart from its text, which can change the text's first token."""


class Verifier:
    def __init__(self, source: SourceModel) -> None:
        """Take the source's outputs, before exporting changes its attention.

        The source itself is not kept, so that it need not be in memory beside its exports.
        """
        spec = source.spec
        longest = spec.max_length - len(spec.prefix) - len(spec.suffix)
        encodings = source.tokenizer.encode_batch([SHORT_TEXT, LONG_TEXT], add_special_tokens=False)
        texts = TokenSequences.of([encoding.ids[:longest] for encoding in encodings])
        self.samples = texts.wrap(spec.prefix, spec.suffix)
        self._spec = spec
        self._embeddings = source.embeddings
        self._expected = [_run(source.model, ids) for ids in self.samples.to_lists()]

    def survives_half_precision(self, model: torch.nn.Module) -> bool:
        # With these as its memo, deepcopy makes no copy of the weights in float32.
        halves = {id(weight): torch.nn.Parameter(weight.half()) for weight in model.parameters()}
        half = copy.deepcopy(model, halves).half()
        # A CPU is slow in float16, and an overflow shows at any length.
        short_ids = self.samples.to_lists()[0]
        return _error(_run(half, short_ids), self._expected[0]) <= MAX_HALF_ERROR

    def survives_int8(self, folder: Path) -> bool:
        backend = OnnxBackend(folder / INT8_GRAPH, "cpu")
        runner = UnpaddedRunner(backend, 1, share_passes=False, cache_outputs=False)
        return self._worst_error(runner) <= MAX_INT8_ERROR

    def check_float_graph(self, folder: Path) -> None:
        """Raise unless the graph, in one padded batch, gives what the source gives unpadded."""
        spec = self._spec
        batcher = Batcher(OnnxBackend(folder / FLOAT_GRAPH, "cpu"), spec.max_length)
        error = self._worst_error(batcher)
        if not error <= MAX_FLOAT_ERROR:
            raise TagwellError(f"its ONNX export differs from it by {error:.1%}.")
        if self._embeddings:
            encoder = TextEncoder(folder, Network(folder, spec, batcher), spec.max_length)
            for role, expected in self._embeddings.items():
                _check_embedding(encoder, role, expected)

    def _worst_error(self, scheduler: Scheduler) -> float:
        outputs = np.split(scheduler.run(self.samples), self.samples.starts[1:])
        return float(np.max(list(map(_error, outputs, self._expected))))


def _check_embedding(encoder: TextEncoder, role: Role, expected: Floats) -> None:
    [found] = encoder.embed([SHORT_TEXT], role)
    if found.shape != expected.shape or not found @ expected >= MIN_EMBEDDING_COSINE:
        raise TagwellError("its export gives other embeddings than sentence-transformers does.")


def _run(model: torch.nn.Module, ids: list[int]) -> Floats:
    with torch.no_grad():
        output: Floats = model(input_ids=torch.tensor([ids]))[0][0].float().numpy()
    return output


def _error(found: Floats, expected: Floats) -> float:
    # What all tokens share can be far larger than what tells them apart, so it does not count.
    spread = np.linalg.norm(expected - expected.mean(axis=0))
    return float(np.linalg.norm(found - expected) / spread)
