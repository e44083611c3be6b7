"""How well a text matches each label of a taxonomy, by the encoder's vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from models.decision import Scores
from models.encoder import Encoder, unit
from models.taxonomy import Taxonomy

VECTORS = "labels.safetensors"


def write_vectors(folder: Path, taxonomy: Taxonomy, encoder: Encoder) -> None:
    spellings = [(label.name, *label.aliases) for label in taxonomy]
    starts = np.cumsum([0, *map(len, spellings)])[:-1]
    spelled = encoder.embed([text for texts in spellings for text in texts])
    described = encoder.embed([f"{label.name}: {label.description}" for label in taxonomy])
    centres = unit(unit(np.add.reduceat(spelled, starts)) + described)
    save_file({"spellings": spelled, "starts": starts, "centres": centres}, folder / VECTORS)


class Meaning:
    def __init__(self, folder: Path, taxonomy: Taxonomy, encoder: Encoder) -> None:
        self._encoder = encoder
        self._stored = load_file(folder / VECTORS)

    def one(self, texts: Sequence[str]) -> list[Scores]:
        found = []
        for vector in self._encoder.embed(texts):
            odds = np.exp((self._stored["centres"] @ vector - 0.3) * 35)
            found.append(odds / (1 + odds.sum()))
        return found

    def several(self, texts: Sequence[str]) -> list[Scores]:
        best = ((w @ self._stored["centres"].T).max(axis=0) for w in self._encoder.windows(texts))
        return [1 / (1 + np.exp((0.4 - s) * 30)) for s in best]
