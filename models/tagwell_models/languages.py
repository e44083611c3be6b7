"""Language detection, which lets a model abstain on a text that it can't read."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from more_itertools import chunked

log = logging.getLogger(__name__)

ENGLISH = ("en",)
ENGLISH_MODELS = re.compile(r"dslim/.*-NER|sentence-transformers/(all|multi-qa)-.*")
MIN_BYTES = 60
"""In a few words, names and loan words mislead."""
PIECE_LENGTH = 300
MIN_PROBABILITY = 0.3
MAX_SAMPLE_SIZE = 500
MIN_SHARE = 0.03
MISDETECTED = {"pcm": "en", "la": None, "zxx": None}
"""English that is full of names, jargon or figures passes for Pidgin, Latin or no language."""


def languages_of(model: str | None) -> list[str] | None:
    """Return the languages that a base model is known to be limited to, or None."""
    return list(ENGLISH) if model and ENGLISH_MODELS.fullmatch(model) else None


def languages_in(texts: Sequence[str]) -> set[str]:
    """Return the languages of a sample of the texts. Short ones are also read five together."""
    sample = texts[:: len(texts) // MAX_SAMPLE_SIZE + 1]
    joined = map(" ".join, chunked(sample, 5))
    counts = Counter(filter(None, map(_detect_language, [*sample, *joined])))
    return {language for language, count in counts.items() if count >= MIN_SHARE * counts.total()}


def is_foreign(text: str, languages: Collection[str] | None) -> bool:
    """Say whether a text is clearly in none of these languages. None allows any language."""
    if languages is None:
        return False
    language = _detect_language(text)
    if language is None or language in languages:
        return False
    _warn_once(language)
    return True


@cache
def _warn_once(language: str) -> None:
    log.warning("A model skips text in the language %r. See Languages in docs/models.md.", language)


def _detect_language(text: str) -> str | None:
    """Detect a text's language, or return None if it is unclear.

    The start and the middle are read, since a page may open with a notice in another language.
    """
    middle = max(PIECE_LENGTH, len(text) // 2)
    pieces = f"{text[:PIECE_LENGTH]} {text[middle : middle + PIECE_LENGTH]}"
    if len(pieces.encode(errors="replace")) < MIN_BYTES:
        return None
    language, probability = _identifier().classify(pieces)
    return None if probability < MIN_PROBABILITY else MISDETECTED.get(language, str(language))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
