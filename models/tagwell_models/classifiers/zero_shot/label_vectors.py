"""What the encoder makes of a taxonomy's labels, computed once and kept with the version."""

import re
from collections.abc import Sequence, Sized
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from tagwell_models.backends.onnx_session import Floats
from tagwell_models.encoders.text_encoder import Encoder, unit
from tagwell_models.taxonomy.tree import Label, Taxonomy

FILE = "labels.safetensors"
TOKENS_PER_LABEL = 160
LIST_SEPARATOR = re.compile(r"\s*(?:[,/&]|\band\b|\bor\b)\s*")
EXCLUSION = re.compile(r"[, (]+(?:except|excluding|other than)\b.*", re.IGNORECASE)
PLURAL = re.compile(r"(?<=[a-z]{2})ies\b|(?<=[a-z]{2}[^\Wsuic])s\b")


class LabelVectors(NamedTuple):
    """Label `i` has rows `starts[i]` to `starts[i + 1]` of an array that has starts."""

    centres: Floats
    spellings: Floats
    spelling_starts: NDArray[np.int64]
    tokens: NDArray[np.int8]
    """Unit vectors times 127, less `common`."""
    token_starts: NDArray[np.int64]
    common: Floats
    """What all token vectors of the taxonomy share, which tells no label from another."""
    rarity: Floats
    """For each token of the vocabulary, how few labels use it."""


def read_vectors(folder: Path) -> LabelVectors:
    return LabelVectors(**load_file(folder / FILE))


def write_vectors(folder: Path, taxonomy: Taxonomy, encoder: Encoder) -> None:
    texts = [[_describe(label), *_spellings(label)] for label in taxonomy]
    read = encoder.read([text for own in texts for text in own])
    holders = np.zeros(encoder.network.tokenizer.get_vocab_size())
    centres, spellings, tokens = [], [], []
    for label, own in zip(taxonomy, texts, strict=True):
        described, *spelled = windows = [first for first, *_ in islice(read, len(own))]
        spellings.append(np.stack([window.vector for window in spelled]))
        # The more aliases a label has, the less its description is all that is known of it.
        weight = 1 if label.aliases else 2
        centres.append(unit(unit(spellings[-1].mean(axis=0)) + weight * described.vector))
        # The description's own vector comes first, so that no label is without a row.
        rows = np.vstack([described.vector, *(window.token_vectors for window in windows)])
        tokens.append(unit(rows[:TOKENS_PER_LABEL]).astype(np.float16))
        holders[list({token for window in windows for token in window.tokens})] += 1
    common = np.vstack(tokens).mean(axis=0, dtype=np.float32)
    vectors = LabelVectors(
        centres=np.stack(centres),
        spellings=np.vstack(spellings),
        spelling_starts=_starts(spellings),
        tokens=np.vstack([np.round(127 * unit(rows - common)).astype(np.int8) for rows in tokens]),
        token_starts=_starts(tokens),
        common=common,
        rarity=(np.log((len(texts) + 1) / (holders + 1)) + 0.1).astype(np.float32),
    )
    save_file(vectors._asdict(), folder / FILE)


def _describe(label: Label) -> str:
    return f"{label.name}: {label.description}" if label.description else label.name


def _spellings(label: Label) -> list[str]:
    """A label's name is often a list in the plural, and a value one item in the singular."""
    name = PLURAL.sub(lambda m: "y" if m[0] == "ies" else "", EXCLUSION.sub("", label.name))
    items = [] if label.aliases else [name, *LIST_SEPARATOR.split(name)]
    return list(dict.fromkeys([label.name, *label.aliases, *filter(None, items)]))


def _starts(groups: Sequence[Sized]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)
