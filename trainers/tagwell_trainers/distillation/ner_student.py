"""The NER student in PyTorch: its network, its training on the teacher's output, and its export."""

from collections.abc import Iterable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from tagwell_models.arrays import Floats, Ints
from tagwell_models.entities.student import SHAPES
from tagwell_models.entities.tagger_training import SEQUENCE_LENGTH, export_tagger, fit_tagger
from tagwell_models.export.spec import FLOAT_GRAPH

HIDDEN_SIZE = 96
PIECE_EMBEDDING_SIZE = 256
BATCH_SIZE = 24
EPOCHS = 6
MIN_STEPS = 300
DROPOUT = 0.15
WORD_DROPOUT = 0.1
"""The share of words whose spelling is hidden, so they are tagged by context, as a new name is."""


class Tagger(nn.Module):
    """A BiLSTM over each word's first and last piece, and its shape.

    The teacher's piece embeddings stay frozen, so it knows words that it never saw in training.
    """

    def __init__(self, pieces: Tensor, labels: int) -> None:
        super().__init__()
        frozen = nn.Embedding.from_pretrained(pieces)  # type: ignore[no-untyped-call]
        self.ends = nn.ModuleList(
            nn.Sequential(frozen, nn.Linear(pieces.shape[1], HIDDEN_SIZE)) for _ in range(2)
        )
        self.shape = nn.Embedding(SHAPES, HIDDEN_SIZE)
        self.mix = nn.Sequential(nn.LayerNorm(HIDDEN_SIZE), nn.Dropout(DROPOUT))
        self.lstm = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(2 * HIDDEN_SIZE, labels))

    def forward(self, spellings: Tensor) -> Tensor:
        spelled = self.ends[0](spellings[..., 0]) + self.ends[1](spellings[..., 1])
        if self.training:
            spelled = spelled * (torch.rand_like(spelled[..., :1]) > WORD_DROPOUT)
        words = spelled + 0.5 * self.shape(spellings[..., 2])
        logits: Tensor = self.head(self.lstm(self.mix(words))[0])
        return logits


def piece_vectors(teacher: Path, vocabulary_size: int) -> Tensor:
    """Return an exported teacher's word piece embeddings, reduced by PCA."""
    graph = onnx.load(teacher / FLOAT_GRAPH).graph
    looked_up = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    tables = (
        tensor
        for tensor in graph.initializer
        if tensor.name in looked_up and tensor.dims[0] >= vocabulary_size
    )
    table = torch.tensor(onnx.numpy_helper.to_array(min(tables, key=lambda tensor: tensor.dims[0])))
    table = nn.functional.layer_norm(table - table.mean(dim=0), table.shape[1:])
    table = table @ torch.pca_lowrank(table, q=min(PIECE_EMBEDDING_SIZE, *table.shape))[2]
    return table / table.std()


def steps_for(words: int) -> int:
    return max(MIN_STEPS, EPOCHS * words // (BATCH_SIZE * SEQUENCE_LENGTH))


def fit(tagger: Tagger, spellings: Ints, probabilities: Floats, steps: Iterable[int]) -> None:
    """Train the tagger on the teacher's probabilities.

    The words are those of all the texts, end to end. `steps` yields `steps_for(n_words)` items.
    """
    fit_tagger(
        tagger,
        [torch.from_numpy(spellings)],
        torch.from_numpy(probabilities),
        steps,
        total_steps=steps_for(len(probabilities)),
        batch_size=BATCH_SIZE,
    )


@torch.no_grad()
def export(tagger: Tagger, path: Path) -> None:
    """Export the tagger to ONNX.

    This changes it in place: each piece projection becomes a lookup table.
    """
    for index, (frozen, linear) in enumerate([tuple(end.children()) for end in tagger.ends]):
        table = linear(frozen.weight)
        tagger.ends[index] = nn.Embedding.from_pretrained(table)  # type: ignore[no-untyped-call]
    path.write_bytes(
        export_tagger(tagger, {"spellings": torch.zeros((1, 2, 3), dtype=torch.int64)})
    )
