"""The predictors of the two entity models: one for running text and one for company names."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from tokenizers import Tokenizer

from tagwell_core.hashing import digest
from tagwell_models.backends.loading import open_network
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.entities.build import (
    ENCODER,
    LANGUAGES,
    MULTILINGUAL,
    MULTILINGUAL_LANGUAGES,
    NER,
    PIPELINE,
    STUDENT,
)
from tagwell_models.entities.cascade import Cascade
from tagwell_models.entities.catalog_index import CatalogIndex
from tagwell_models.entities.companies import link_company
from tagwell_models.entities.disambiguation import DescriptionMatcher
from tagwell_models.entities.language_routing import LanguageRouter, MultilingualRecognizer
from tagwell_models.entities.linking import Linker
from tagwell_models.entities.passage import Span, Splitter, import_spacy_without_torch
from tagwell_models.entities.recognition import Recognizer, SpanDecoder, WordLabeller
from tagwell_models.entities.student import Student
from tagwell_models.entities.token_classifier import TokenClassifier
from tagwell_models.entities.truecasing import Lexicon
from tagwell_models.export.spec import TOKENIZER
from tagwell_models.interface import RecognisedText
from tagwell_models.model_config import EntityConfig
from tagwell_models.registry import Manifest
from tagwell_models.results import EntityResult, Result
from tagwell_models.settings import ModelSettings


class EntityPredictor:
    """Recognises and links the names in a text, and skips NER if the text brings its spans.

    `keys` identify this recogniser, and then any other whose earlier spans are as good.
    """

    def __init__(
        self, splitter: Splitter, recognizer: Recognizer, linker: Linker, *keys: str
    ) -> None:
        self.splitter = splitter
        self.recognizer = recognizer
        self.linker = linker
        self._keys = keys

    def predict(self, texts: Sequence[str]) -> list[Result]:
        passages = list(map(self.splitter.split, texts))
        earlier = list(map(self._earlier_recognition, texts))
        unread = [passage for passage, known in zip(passages, earlier, strict=True) if not known]
        recognized = iter(self.recognizer.recognize(unread) if unread else ())
        results: list[Result] = []
        for text, passage, known in zip(texts, passages, earlier, strict=True):
            key, spans = known or (digest(self._keys[0], text), next(recognized))
            recognition = key + msgspec.json.encode(spans).decode()
            results.append(EntityResult(self.linker.link(passage, spans), recognition))
        return results

    def _earlier_recognition(self, text: str) -> tuple[str, list[Span]] | None:
        """Return the key and the spans that came with the text, if they are still good."""
        if isinstance(text, RecognisedText):
            for key in (digest(recognizer, text) for recognizer in self._keys):
                if text.recognition.startswith(key):
                    spans = text.recognition.removeprefix(key)
                    return key, msgspec.json.decode(spans, type=list[Span])
        return None


class CompanyNamePredictor:
    def __init__(self, index: CatalogIndex, lexicon: Lexicon) -> None:
        self._index = index
        self._lexicon = lexicon

    def predict(self, texts: Sequence[str]) -> list[Result]:
        found = (link_company(text, self._index, self._lexicon) for text in texts)
        return [EntityResult((entity,) if entity else ()) for entity in found]


def load_entities(folder: Path, manifest: Manifest, settings: ModelSettings) -> EntityPredictor:
    """Open a version of the `entities` model with the recogniser that its folder holds."""
    config = manifest.config_as(EntityConfig)
    max_tokens = config.max_tokens
    keys = [config.recognizer]
    settings = msgspec.structs.replace(settings, max_tokens=max_tokens)
    if not any(folder.glob(f"**/{PIPELINE}")):
        import_spacy_without_torch()
    if config.student:
        default: Recognizer = SpanDecoder(_open_student(folder, settings))
        # So a sweep keeps the names that the teacher found.
        keys.insert(0, digest(keys[0], config.student))
    else:
        default = _open_recognizer(folder, settings)
    by_language = {
        own.name: _open_recognizer(own, settings) for own in folder.glob(f"{LANGUAGES}/*")
    }
    multilingual = _open_multilingual(folder, settings)
    recognizer = LanguageRouter(default, config.languages, by_language, multilingual)
    index = CatalogIndex(folder)
    similarity = None
    if (folder / ENCODER).is_dir():
        similarity = DescriptionMatcher(open_encoder(folder / ENCODER, settings)).similarity
    linker = Linker(index, recognizer.lexicon, similarity)
    return EntityPredictor(Splitter(max_tokens), recognizer, linker, *keys)


def _open_recognizer(folder: Path, settings: ModelSettings) -> Recognizer:
    """Open the spaCy pipeline or the token classifier that a folder holds."""
    if (folder / PIPELINE).is_dir():
        from tagwell_models.entities.spacy_pipeline import SpacyPipeline

        return SpacyPipeline(folder / PIPELINE)
    return SpanDecoder(_open_classifier(folder, settings))


def _open_multilingual(folder: Path, settings: ModelSettings) -> Recognizer | None:
    """Open a version's recogniser for other languages, if it has one."""
    if not (folder / MULTILINGUAL).is_dir():
        return None
    file = folder / MULTILINGUAL_LANGUAGES
    languages = msgspec.json.decode(file.read_bytes(), type=list[str]) if file.is_file() else None
    return MultilingualRecognizer(folder / MULTILINGUAL, languages, settings)


def _open_classifier(folder: Path, settings: ModelSettings) -> TokenClassifier:
    return TokenClassifier(open_network(folder / NER, settings), settings.max_tokens)


def _open_student(folder: Path, settings: ModelSettings) -> WordLabeller:
    """Open a version's student, in front of its teacher unless it is of format 1."""
    student = Student(folder / STUDENT, settings)
    if student.spec.max_doubt is None:
        return student
    return Cascade(student, _open_classifier(folder, settings))


def load_company_names(
    folder: Path, manifest: Manifest, settings: ModelSettings
) -> CompanyNamePredictor:
    tokenizer = folder / NER / TOKENIZER
    vocabulary = Tokenizer.from_file(str(tokenizer)).get_vocab() if tokenizer.is_file() else {}
    return CompanyNamePredictor(CatalogIndex(folder), Lexicon(vocabulary))
