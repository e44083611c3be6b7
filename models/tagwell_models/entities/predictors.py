"""Opens the versions of the two entity models."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from tokenizers import Tokenizer

from tagwell_core.text import digest
from tagwell_models.backends.onnx_session import open_network
from tagwell_models.encoders.text_encoder import Encoder
from tagwell_models.entities.build import ENCODER, NER, PIPELINE, STUDENT
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.companies import link_company
from tagwell_models.entities.descriptions import Descriptions
from tagwell_models.entities.imports import import_spacy_without_torch
from tagwell_models.entities.index import CatalogIndex
from tagwell_models.entities.linking import Linker
from tagwell_models.entities.passage import Span, Splitter
from tagwell_models.entities.recognition import LabelledNames, Recognizer
from tagwell_models.entities.student import Student
from tagwell_models.entities.token_classifier import TokenClassifier
from tagwell_models.export.base_models import TOKENIZER
from tagwell_models.interface import Recognised
from tagwell_models.registry import Manifest
from tagwell_models.results import Found, Result
from tagwell_models.settings import ModelSettings


class Entities:
    def __init__(
        self, splitter: Splitter, recognizer: Recognizer, linker: Linker, *keys: str
    ) -> None:
        """`keys` name this recogniser, then any other whose earlier spans are as good."""
        self.splitter = splitter
        self.recognizer = recognizer
        self.linker = linker
        self._keys = keys

    def predict(self, texts: Sequence[str]) -> list[Result]:
        return [self._find(text) for text in texts]

    def _find(self, text: str) -> Found:
        passage, keys = self.splitter.split(text), [digest(key, text) for key in self._keys]
        earlier = text.recognition if isinstance(text, Recognised) else ""
        if key := next(filter(earlier.startswith, keys), ""):
            spans = msgspec.json.decode(earlier.removeprefix(key), type=list[Span])
        else:
            key, spans = keys[0], self.recognizer.recognize(passage)
        return Found(self.linker.link(passage, spans), key + msgspec.json.encode(spans).decode())


class CompanyNames:
    def __init__(self, index: CatalogIndex, lexicon: Lexicon) -> None:
        self._index = index
        self._lexicon = lexicon

    def predict(self, texts: Sequence[str]) -> list[Result]:
        found = (link_company(text, self._index, self._lexicon) for text in texts)
        return [Found((entity,) if entity else ()) for entity in found]


def load_entities(folder: Path, manifest: Manifest, settings: ModelSettings) -> Entities:
    max_tokens, keys = manifest.config["max_tokens"], [manifest.config["recognizer"]]
    settings = msgspec.structs.replace(settings, max_tokens=max_tokens)
    recognizer: Recognizer
    if (folder / PIPELINE).is_dir():
        from tagwell_models.entities.spacy_pipeline import SpacyPipeline

        recognizer = SpacyPipeline(folder / PIPELINE)
    elif (folder / STUDENT).is_dir():
        import_spacy_without_torch()
        recognizer = LabelledNames(
            Student(folder / STUDENT, settings), manifest.config["languages"]
        )
        # So a sweep keeps the names that the teacher found.
        keys.insert(0, digest(keys[0], manifest.config[STUDENT]))
    else:
        import_spacy_without_torch()
        network = open_network(folder / NER, settings)
        recognizer = LabelledNames(
            TokenClassifier(network, max_tokens), manifest.config["languages"]
        )
    index = CatalogIndex(folder)
    similarity = None
    if (folder / ENCODER).is_dir():
        similarity = Descriptions(Encoder(folder / ENCODER, settings)).similarity
    linker = Linker(index, recognizer.lexicon, similarity)
    return Entities(Splitter(max_tokens), recognizer, linker, *keys)


def load_company_names(folder: Path, manifest: Manifest, settings: ModelSettings) -> CompanyNames:
    tokenizer = folder / NER / TOKENIZER
    vocabulary = Tokenizer.from_file(str(tokenizer)).get_vocab() if tokenizer.is_file() else {}
    return CompanyNames(CatalogIndex(folder), Lexicon(vocabulary))
