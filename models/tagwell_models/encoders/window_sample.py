"""Embeds a few windows of each text, so that a long one costs no more than a short article."""

from collections.abc import Sequence

import numpy as np

from tagwell_models.arrays import Floats, split, starts_of
from tagwell_models.backends.sequences import TokenSequences
from tagwell_models.encoders.text_encoder import PAGE_WINDOW, TextEncoder

MAX_WINDOWS = 3
"""Added labels are fitted on these windows, so a change needs a new format of their file."""
BATCH_SIZE = 64
"""How many texts a caller should pass at most, since their token vectors are held together."""


def embed_window_sample(encoder: TextEncoder, texts: Sequence[str]) -> list[Floats]:
    """Return the vectors of each text's first, middle and last windows.

    They are among the windows that a page's other models read, so the encoder's cache serves both.
    """
    # An encoder that tells cases apart misreads capitals.
    tokens = TokenSequences.of([encoder.tokenize(text.lower()).ids for text in texts])
    windows, counts = tokens.passages(min(PAGE_WINDOW, encoder.network.max_content_tokens))
    all_windows = windows.to_lists()
    chosen_counts = np.minimum(counts, MAX_WINDOWS)
    chosen = [
        all_windows[start + round(position)]
        for start, count, n_chosen in zip(starts_of(counts), counts, chosen_counts, strict=True)
        for position in np.linspace(0, count - 1, n_chosen)
    ]
    encoded = encoder.encode_tokens(TokenSequences.of(chosen))
    # A prompt may push a window over the encoder's limit, and make two of it.
    window_counts = np.add.reduceat(encoded.window_counts, starts_of(chosen_counts))
    return list(split(encoder.ops.to_host(encoded.vectors), window_counts))
