"""The student in PyTorch: how it is fitted to its teacher's chances, and exported."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from tagwell_models.arrays import Floats
from tagwell_models.entities.student import SHAPES, WordFeatures
from tagwell_models.export.spec import FLOAT_GRAPH

WIDTH = 96
PIECE_WIDTH = 256
BATCH, LENGTH = 24, 64
"""A step learns from this many runs of this many words."""
EPOCHS = 8
MIN_STEPS = 300
RATE = 6e-3
DROPOUT = 0.15
UNSPELLED = 0.1
"""The share of words that must be told by their context, as a new name is."""


class Tagger(nn.Module):
    """The teacher's own vectors of word pieces stay frozen, so it knows words that it never met."""

    def __init__(self, pieces: Tensor, dimensions: int, labels: int) -> None:
        super().__init__()
        frozen = nn.Embedding.from_pretrained(pieces)  # type: ignore[no-untyped-call]
        self.ends = nn.ModuleList(
            nn.Sequential(frozen, nn.Linear(pieces.shape[1], WIDTH)) for _ in range(2)
        )
        self.shape = nn.Embedding(SHAPES, WIDTH)
        self.context = nn.Sequential(nn.LayerNorm(dimensions), nn.Linear(dimensions, WIDTH))
        self.mix = nn.Sequential(nn.LayerNorm(WIDTH), nn.Dropout(DROPOUT))
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(2 * WIDTH, labels))

    def forward(self, spellings: Tensor, vectors: Tensor) -> Tensor:
        spelled = self.ends[0](spellings[..., 0]) + self.ends[1](spellings[..., 1])
        if self.training:
            spelled = spelled * (torch.rand_like(spelled[..., :1]) > UNSPELLED)
        words = spelled + 0.5 * self.shape(spellings[..., 2]) + self.context(vectors)
        logits: Tensor = self.head(self.lstm(self.mix(words))[0])
        return logits


def piece_vectors(teacher: Path, vocabulary: int) -> Tensor:
    """The main directions of an exported teacher's embeddings."""
    graph = onnx.load(teacher / FLOAT_GRAPH).graph
    looked_up = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    tables = (x for x in graph.initializer if x.name in looked_up and x.dims[0] >= vocabulary)
    table = torch.tensor(onnx.numpy_helper.to_array(min(tables, key=lambda x: x.dims[0])))
    table = nn.functional.layer_norm(table - table.mean(dim=0), table.shape[1:])
    table = table @ torch.pca_lowrank(table, q=min(PIECE_WIDTH, *table.shape))[2]
    return table / table.std()


def steps_for(words: int) -> int:
    return max(MIN_STEPS, EPOCHS * words // (BATCH * LENGTH))


def fit(tagger: Tagger, words: WordFeatures, chances: Floats, steps: Iterable[int]) -> None:
    """`words` are those of all the texts, end to end. `steps` counts to `steps_for` them."""
    spellings, vectors, targets = map(torch.from_numpy, (*words, chances))
    device = tagger.shape.weight.device
    weights = [x for x in tagger.train().parameters() if x.requires_grad]
    optimizer = torch.optim.AdamW(weights, RATE, weight_decay=0.05, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, RATE, total_steps=steps_for(len(targets)), pct_start=0.1
    )
    for _ in steps:
        rows = (torch.randint(len(targets), (BATCH, 1)) + torch.arange(LENGTH)) % len(targets)
        logits = tagger(spellings[rows].to(device), vectors[rows].to(device).float())
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), targets[rows.ravel()].to(device))
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        rates.step()


@torch.no_grad()
def export(tagger: Tagger, dimensions: int, path: Path) -> None:
    """Spends the tagger: each of its piece projections becomes a table to look up."""
    tagger.cpu().eval()
    for n, (frozen, linear) in enumerate([tuple(end.children()) for end in tagger.ends]):
        table = linear(frozen.weight)
        tagger.ends[n] = nn.Embedding.from_pretrained(table)  # type: ignore[no-untyped-call]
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
