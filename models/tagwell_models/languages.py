"""Tells which language a text is in, so that a model abstains on one that it can't read."""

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
PIECE = 300
MIN_CHANCE = 0.3
SAMPLE = 500
MIN_SHARE = 0.03
MISTAKEN = {"pcm": "en", "la": None, "zxx": None}
"""English that is full of names, jargon or figures passes for Pidgin, Latin or no language."""


def languages_of(model: str | None) -> list[str] | None:
    """None unless the base model is known to read only some. A list, as a manifest stores it."""
    return list(ENGLISH) if model and ENGLISH_MODELS.fullmatch(model) else None


def languages_in(texts: Sequence[str]) -> set[str]:
    """Short texts are also read several together."""
    sample = texts[:: len(texts) // SAMPLE + 1]
    found = Counter(filter(None, map(_language, [*sample, *map(" ".join, chunked(sample, 5))])))
    return {language for language, count in found.items() if count >= MIN_SHARE * found.total()}


def is_foreign(text: str, languages: Collection[str] | None) -> bool:
    if languages is None or (language := _language(text)) in (None, *languages):
        return False
    _mention(language)
    return True


@cache
def _mention(language: str) -> None:
    log.warning("A model skips text in the language %r. See Languages in docs/models.md.", language)


def _language(text: str) -> str | None:
    """From the start and the middle, since a page may open with a notice in another language."""
    middle = max(PIECE, len(text) // 2)
    pieces = f"{text[:PIECE]} {text[middle : middle + PIECE]}"
    if len(pieces.encode(errors="replace")) < MIN_BYTES:
        return None
    language, chance = _identifier().classify(pieces)
    return None if chance < MIN_CHANCE else MISTAKEN.get(language, str(language))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
