"""Chooses the encoder that reads the languages of a corpus."""

from collections.abc import Sequence

from tagwell_models.languages import ENGLISH, detect_language, languages_of
from tagwell_models.settings import ModelSettings

MIN_FOREIGN_SHARE = 0.02
MIN_FOREIGN_TEXTS = 4
"""Fewer texts in other languages may be mistakes of detection, and don't change the encoder."""


def foreign_texts(texts: Sequence[str], encoder: str) -> list[bool]:
    """Say for each text whether it is clearly in another language than an English encoder's."""
    is_english = languages_of(encoder) == list(ENGLISH)
    return [is_english and detect_language(text) not in (None, *ENGLISH) for text in texts]


def are_many(foreign: Sequence[bool]) -> bool:
    """Say whether there are enough foreign texts to need a multilingual encoder."""
    return sum(foreign) >= max(MIN_FOREIGN_TEXTS, MIN_FOREIGN_SHARE * len(foreign))


def choose_encoder(texts: Sequence[str], settings: ModelSettings) -> str:
    """Return the name of the encoder that reads these texts."""
    if settings.multilingual_encoder and are_many(foreign_texts(texts, settings.encoder)):
        return settings.multilingual_encoder
    return settings.encoder
