"""The embeddings of a taxonomy's labels, computed once and kept with the version."""

import re
from collections.abc import Iterator, Sequence, Sized
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from tagwell_models.arrays import Floats, l2_normalize, split, starts_of
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.taxonomy.tree import Label, Taxonomy

FILE = "labels.safetensors"
MAX_TOKENS_PER_LABEL = 160
INT8_SCALE = 127
LIST_SEPARATOR = re.compile(r"\s*(?:[,/&]|\band\b|\bor\b)\s*")
EXCLUSION = re.compile(r"[, (]+(?:except|excluding|other than)\b.*", re.IGNORECASE)
PLURAL = re.compile(r"(?<=[a-z]{2})ies\b|(?<=[a-z]{2}[^\Wsuic])s\b")


class LabelVectors(NamedTuple):
    """Label `i` has rows `starts[i]` to `starts[i + 1]` of an array that has starts."""

    centres: Floats
    spellings: Floats
    spelling_starts: NDArray[np.int64]
    tokens: NDArray[np.int8]
    """Token vectors less `common`, normalised, times `INT8_SCALE`."""
    token_starts: NDArray[np.int64]
    common: Floats
    """What all token vectors of the taxonomy share, which tells no label from another."""
    rarity: Floats
    """Each token's IDF, with each label as one document. Its name is stored."""


def read_vectors(folder: Path) -> LabelVectors:
    return LabelVectors(**load_file(folder / FILE))


class _Window(NamedTuple):
    vector: Floats
    token_ids: NDArray[np.int64]
    token_vectors: Floats


def write_vectors(folder: Path, taxonomy: Taxonomy, encoder: TextEncoder) -> None:
    """Embed each label's description and spellings, and save the `LabelVectors`."""
    texts = [[describe(label), *_spellings(label)] for label in taxonomy]
    encoded = _first_windows(encoder, [text for label_texts in texts for text in label_texts])
    frequencies = np.zeros(encoder.network.tokenizer.get_vocab_size())
    centres = []
    spellings = []
    tokens = []
    for label, label_texts in zip(taxonomy, texts, strict=True):
        windows = list(islice(encoded, len(label_texts)))
        described, *spelled = windows
        spellings.append(np.stack([window.vector for window in spelled]))
        # The more aliases a label has, the less its description is all that is known of it.
        weight = 1 if label.aliases or label.examples else 2
        spelling_centre = l2_normalize(spellings[-1].mean(axis=0))
        centres.append(l2_normalize(spelling_centre + weight * described.vector))
        # The description's own vector comes first, so that no label is without a row.
        rows = np.vstack([described.vector, *(window.token_vectors for window in windows)])
        tokens.append(l2_normalize(rows[:MAX_TOKENS_PER_LABEL]).astype(np.float16))
        frequencies[np.unique(np.concatenate([window.token_ids for window in windows]))] += 1
    common = np.vstack(tokens).mean(axis=0, dtype=np.float32)
    centred = (l2_normalize(rows - common) for rows in tokens)
    vectors = LabelVectors(
        centres=np.stack(centres),
        spellings=np.vstack(spellings),
        spelling_starts=_starts(spellings),
        tokens=np.vstack([np.round(INT8_SCALE * rows).astype(np.int8) for rows in centred]),
        token_starts=_starts(tokens),
        common=common,
        rarity=(np.log((len(texts) + 1) / (frequencies + 1)) + 0.1).astype(np.float32),
    )
    save_file(vectors._asdict(), folder / FILE)


def _first_windows(encoder: TextEncoder, texts: Sequence[str]) -> Iterator[_Window]:
    for chunk in encoder.encode([text.lower() for text in texts], "query", token_vectors=True):
        vectors = encoder.ops.to_host(chunk.vectors)
        token_ids = split(chunk.windows.ids, chunk.windows.lengths)
        token_vectors = split(encoder.ops.to_host(chunk.token_vectors), chunk.windows.lengths)
        for first in starts_of(chunk.window_counts):
            yield _Window(vectors[first], token_ids[first], token_vectors[first])


def describe(label: Label) -> str:
    return f"{label.name}: {label.description}" if label.description else label.name


def _spellings(label: Label) -> list[str]:
    """Return a label's name, aliases and examples and, if it has no aliases, its name's items.

    A label's name is often a list in the plural, and a value one item in the singular.
    """
    name = PLURAL.sub(lambda m: "y" if m[0] == "ies" else "", EXCLUSION.sub("", label.name))
    items = [] if label.aliases else [name, *LIST_SEPARATOR.split(name)]
    return list(dict.fromkeys([label.name, *label.aliases, *filter(None, items), *label.examples]))


def _starts(groups: Sequence[Sized]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)
