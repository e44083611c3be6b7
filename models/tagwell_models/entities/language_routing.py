"""Sends each passage to the recogniser for its language."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from tagwell_models.backends.loading import open_network
from tagwell_models.entities.multilingual.refinement import refine_spans
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.recognition import Recognizer, SpanDecoder
from tagwell_models.entities.token_classifier import TokenClassifier
from tagwell_models.entities.truecasing import Lexicon
from tagwell_models.languages import is_foreign
from tagwell_models.settings import ModelSettings


class LanguageRouter:
    def __init__(
        self,
        default: Recognizer,
        languages: Collection[str] | None,
        by_language: Mapping[str, Recognizer],
        multilingual: Recognizer | None,
    ) -> None:
        """`default` reads these `languages`, or all if they are None, and any unclear text."""
        self.lexicon = default.lexicon
        self._default = default
        self._languages = languages
        self._by_language = by_language
        self._multilingual = multilingual

    def recognize(self, passages: Sequence[Passage]) -> list[list[Span]]:
        """Return each passage's names. One in a language that no recogniser reads has none."""
        indexes: dict[Recognizer | None, list[int]] = defaultdict(list)
        for index, passage in enumerate(passages):
            indexes[self._recognizer_for(passage.language)].append(index)
        found: dict[int, list[Span]] = {}
        for recognizer, own in indexes.items():
            if recognizer:
                found.update(
                    zip(own, recognizer.recognize([passages[i] for i in own]), strict=True)
                )
        return [found.get(index, []) for index in range(len(passages))]

    def _recognizer_for(self, language: str | None) -> Recognizer | None:
        if language is None:
            return self._default
        if language in self._by_language:
            return self._by_language[language]
        is_read = self._languages is None or language in self._languages
        return self._default if is_read else self._multilingual


class MultilingualRecognizer:
    """Opens its model for the first passage, so that a server with only English spares 400 MB."""

    def __init__(
        self, folder: Path, languages: Collection[str] | None, settings: ModelSettings
    ) -> None:
        """The model's encoder reads these `languages`, or all if they are None."""
        # Which words are common differs by language, so its vocabulary can't tell.
        self.lexicon = Lexicon({})
        self._folder = folder
        self._languages = languages
        # The model has only an int8 graph.
        self._settings = msgspec.structs.replace(settings, device="cpu")
        self._classifier: TokenClassifier | None = None
        self._opening = threading.Lock()

    def recognize(self, passages: Sequence[Passage]) -> list[list[Span]]:
        """Return each passage's names. One in a language that the encoder lacks has none."""
        readable = {
            index: passage
            for index, passage in enumerate(passages)
            if not is_foreign(passage.text, self._languages)
        }
        found = dict(zip(readable, self._names(list(readable.values())), strict=True))
        return [found.get(index, []) for index in range(len(passages))]

    def _names(self, passages: Sequence[Passage]) -> Iterator[list[Span]]:
        if not passages:
            return
        classifier = self._opened()
        decoder = SpanDecoder(classifier)
        is_name_label = [label != "O" for label in classifier.labels]
        for passage, rows in zip(passages, classifier.probabilities(passages), strict=True):
            in_name = rows[:, is_name_label].sum(axis=1)
            yield refine_spans(passage, decoder.spans(passage, rows), in_name)

    def _opened(self) -> TokenClassifier:
        with self._opening:
            if self._classifier is None:
                network = open_network(self._folder, self._settings)
                self._classifier = TokenClassifier(network, self._settings.max_tokens, self.lexicon)
            return self._classifier
