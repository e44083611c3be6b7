"""The NER student in PyTorch: its network, its training on the teacher's output, and its export."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from tagwell_models.arrays import Floats
from tagwell_models.entities.student import SHAPES, WordFeatures
from tagwell_models.export.spec import FLOAT_GRAPH

HIDDEN_SIZE = 96
PIECE_EMBEDDING_SIZE = 256
BATCH_SIZE = 24
SEQUENCE_LENGTH = 64
EPOCHS = 8
MIN_STEPS = 300
LEARNING_RATE = 6e-3
DROPOUT = 0.15
WORD_DROPOUT = 0.1
"""The share of words whose spelling is hidden, so they are tagged by context, as a new name is."""


class Tagger(nn.Module):
    """A BiLSTM over each word's first and last piece, its shape and its context vector.

    The teacher's piece embeddings stay frozen, so it knows words that it never saw in training.
    """

    def __init__(self, pieces: Tensor, dimensions: int, labels: int) -> None:
        super().__init__()
        frozen = nn.Embedding.from_pretrained(pieces)  # type: ignore[no-untyped-call]
        self.ends = nn.ModuleList(
            nn.Sequential(frozen, nn.Linear(pieces.shape[1], HIDDEN_SIZE)) for _ in range(2)
        )
        self.shape = nn.Embedding(SHAPES, HIDDEN_SIZE)
        self.context = nn.Sequential(nn.LayerNorm(dimensions), nn.Linear(dimensions, HIDDEN_SIZE))
        self.mix = nn.Sequential(nn.LayerNorm(HIDDEN_SIZE), nn.Dropout(DROPOUT))
        self.lstm = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(2 * HIDDEN_SIZE, labels))

    def forward(self, spellings: Tensor, vectors: Tensor) -> Tensor:
        spelled = self.ends[0](spellings[..., 0]) + self.ends[1](spellings[..., 1])
        if self.training:
            spelled = spelled * (torch.rand_like(spelled[..., :1]) > WORD_DROPOUT)
        words = spelled + 0.5 * self.shape(spellings[..., 2]) + self.context(vectors)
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


def fit(tagger: Tagger, words: WordFeatures, probabilities: Floats, steps: Iterable[int]) -> None:
    """Train the tagger on the teacher's probabilities.

    `words` are those of all the texts, end to end. `steps` must yield `steps_for(n_words)` items.
    """
    spellings, vectors, targets = map(torch.from_numpy, (*words, probabilities))
    device = tagger.shape.weight.device
    weights = [weight for weight in tagger.train().parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=0.05, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=steps_for(len(targets)), pct_start=0.1
    )
    for _ in steps:
        rows = (torch.randint(len(targets), (BATCH_SIZE, 1)) + torch.arange(SEQUENCE_LENGTH)) % len(
            targets
        )
        logits = tagger(spellings[rows].to(device), vectors[rows].to(device).float())
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), targets[rows.ravel()].to(device))
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        scheduler.step()


@torch.no_grad()
def export(tagger: Tagger, dimensions: int, path: Path) -> None:
    """Export the tagger to ONNX.

    This changes it in place: each piece projection becomes a lookup table.
    """
    tagger.cpu().eval()
    for index, (frozen, linear) in enumerate([tuple(end.children()) for end in tagger.ends]):
        table = linear(frozen.weight)
        tagger.ends[index] = nn.Embedding.from_pretrained(table)  # type: ignore[no-untyped-call]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            tagger.eval(),
            (torch.zeros((1, 2, 3), dtype=torch.int64), torch.zeros((1, 2, dimensions))),
            str(path),
            dynamo=False,
            opset_version=17,
            input_names=list(WordFeatures._fields),
            dynamic_axes={name: {1: "words"} for name in WordFeatures._fields},
        )
