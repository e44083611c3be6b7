"""Sends each text to the encoders that read its language.

A version's own folder holds the primary encoder. If that reads only English, the folder
`multilingual` holds a second one. Each encoder, with what was computed from it, is a *view*.
The view `ensemble` has no route of its own, and only adds to the multilingual one's similarities.
"""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, Literal, TypeVar

import numpy as np

from tagwell_core.text import words
from tagwell_models.arrays import Bools, Ints
from tagwell_models.languages import ENGLISH, detect_language, is_foreign, languages_of
from tagwell_models.predictors import ModelFault
from tagwell_models.settings import ModelSettings

View = Literal["primary", "multilingual", "ensemble"]
Route = Literal["native", "unclear", "foreign"]
"""Whether a text is in the primary encoder's language. A few words often don't tell."""
VIEWS: dict[Route, tuple[View, ...]] = {
    "native": ("primary",),
    "unclear": ("primary", "multilingual"),
    "foreign": ("multilingual",),
}
FEW_WORDS = 1
"""So few words pass for English in too many languages."""
FOREIGN_TOKENS_PER_WORD = 1.6
T = TypeVar("T")


def view_folder(folder: Path, view: View) -> Path:
    return folder if view == "primary" else folder / view


def second_encoder(settings: ModelSettings) -> str | None:
    """Return the multilingual encoder, if the primary one is known to read only English."""
    reads_only_english = languages_of(settings.encoder) == list(ENGLISH)
    return settings.multilingual_encoder if reads_only_english else None


def looks_english(texts: Sequence[str], token_counts: Ints) -> Bools:
    """Say which texts of unclear language are English, by their tokens in the primary encoder.

    It has a token for most English words, and splits foreign ones.
    """
    word_counts = np.array([len(words(text)) for text in texts])
    is_english: Bools = token_counts < FOREIGN_TOKENS_PER_WORD * word_counts
    return is_english


class Router:
    def __init__(self, primary: str | None, multilingual: str | None, *, warn: bool = True) -> None:
        """Take the names of a version's encoders, and whether to log a language that none reads."""
        self._warn = warn
        self._native_languages = languages_of(primary)
        self._all_languages = languages_of(multilingual or primary)
        self._has_multilingual = multilingual is not None

    def route(self, text: str) -> Route | None:
        """Return a text's route, or None if no encoder reads its language."""
        if not self._has_multilingual:
            return None if is_foreign(text, self._all_languages, warn=self._warn) else "native"
        language = detect_language(text)
        if language is None:
            return "unclear"
        if language in (self._native_languages or ()):
            return "native" if len(text.split(maxsplit=FEW_WORDS)) > FEW_WORDS else "unclear"
        return None if is_foreign(text, self._all_languages, warn=self._warn) else "foreign"


class PerView(Generic[T]):
    """Opens something for each view at its first use, so English alone never pays for two."""

    def __init__(self, open_view: Callable[[View], T]) -> None:
        self._open_view = open_view
        self._opened: dict[View, T] = {}
        self._lock = threading.Lock()

    def __getitem__(self, view: View) -> T:
        if view not in self._opened:
            with self._lock:
                if view not in self._opened:
                    self._opened[view] = self._open(view)
        return self._opened[view]

    def _open(self, view: View) -> T:
        try:
            return self._open_view(view)
        except Exception as error:
            raise ModelFault(f"The {view} encoder does not load ({error}).") from error
