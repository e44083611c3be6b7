"""The usual libraries, batched by length, with no component that the work does not need."""

import os
import re
import sys
from collections.abc import Sequence

import numpy as np
import spacy
import trafilatura
import transformers
from sentence_transformers import SentenceTransformer

from tagwell_models.settings import ModelSettings

DEFAULTS = ModelSettings()
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s+[A-Z\"“])|$)", re.MULTILINE)
SPACY_TYPES = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}
Spans = list[tuple[int, int, str]]


def main_text(html: str) -> str:
    return trafilatura.extract(html, fast=True, include_comments=False) or ""


class Nearest:
    def __init__(self) -> None:
        self._model = SentenceTransformer(DEFAULTS.encoder, device="cpu")

    def embed(self, texts: Sequence[str], batch: int = 64) -> np.ndarray:
        return self._model.encode(list(texts), batch_size=batch, normalize_embeddings=True)

    def windows(self, text: str) -> list[str]:
        """Of the tokens that Tagwell reads."""
        offsets = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"][: DEFAULTS.max_tokens]
        size = self._model.max_seq_length - 2
        pieces = (offsets[i : i + size] for i in range(0, len(offsets), size))
        return [text[piece[0][0] : piece[-1][1]] for piece in pieces] or [""]

    def pages(self, texts: Sequence[str], labels: np.ndarray) -> tuple[list[int], list[str]]:
        """Each page's nearest label, and as much of it as was read."""
        cut = [self.windows(text) for text in texts]
        vectors = self.embed([window for windows in cut for window in windows], batch=8)
        pages = np.split(vectors, np.cumsum(list(map(len, cut)))[:-1])
        return [(labels @ x.mean(axis=0)).argmax() for x in pages], [" ".join(x) for x in cut]


class TransformersNer:
    """By sentence, which is both faster and more accurate than by 512 tokens."""

    def __init__(self) -> None:
        self._run = transformers.pipeline(
            "token-classification", DEFAULTS.ner, aggregation_strategy="first", device="cpu"
        )

    def __call__(self, texts: Sequence[str]) -> list[Spans]:
        sentences = [(n, x) for n, text in enumerate(texts) for x in SENTENCE.finditer(text)]
        sentences.sort(key=lambda pair: len(pair[1][0]))
        found: list[Spans] = [[] for _ in texts]
        answers = self._run([match[0] for _, match in sentences], batch_size=8)
        for (n, match), names in zip(sentences, answers, strict=True):
            at = match.start()
            found[n] += [(at + x["start"], at + x["end"], x["entity_group"]) for x in names]
        return found


class SpacyNer:
    def __init__(self) -> None:
        try:
            self._nlp = spacy.load(os.environ.get("SPACY") or "en_core_web_sm", enable=["ner"])
        except OSError:
            sys.exit("Install spaCy's en_core_web_sm, or set SPACY to its folder.")

    def __call__(self, texts: Sequence[str]) -> list[Spans]:
        return [
            [(x.start_char, x.end_char, SPACY_TYPES.get(x.label_, "MISC")) for x in doc.ents]
            for doc in self._nlp.pipe(texts, batch_size=8)
        ]
