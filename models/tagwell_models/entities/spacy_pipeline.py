"""Finds names with a spaCy pipeline, for `ner: spacy:PIPELINE`."""

import threading
from collections.abc import Sequence
from pathlib import Path

import spacy

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.entities.entity_types import type_of
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.span_boundaries import fix_boundaries
from tagwell_models.entities.truecasing import Lexicon

NOT_NAMES = frozenset({"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"})


class SpacyPipeline:
    def __init__(self, folder: Path) -> None:
        self.lexicon = Lexicon({})
        self._nlp = spacy.load(folder)
        self._lock = threading.Lock()

    def recognize(self, passages: Sequence[Passage]) -> list[list[Span]]:
        return list(map(self._recognize, passages))

    def _recognize(self, passage: Passage) -> list[Span]:
        with self._lock, self._nlp.memory_zone():
            self._nlp.max_length = max(self._nlp.max_length, len(passage.text))
            # spaCy gives no confidence, so its types are taken at their word.
            spans = [
                Span(entity.start_char, entity.end_char, type_of(entity.label_) or "MISC", 1.0)
                for entity in self._nlp(passage.text).ents
                if entity.label_ not in NOT_NAMES
            ]
        return fix_boundaries(passage, spans)


def pipeline_key(pipeline: str) -> str:
    """Return a key that changes when the package is upgraded or the folder's files change."""
    if spacy.util.is_package(pipeline):
        return digest(pipeline, str(spacy.util.get_package_version(pipeline)))
    folder = Path(pipeline).expanduser()
    if not (folder / "config.cfg").is_file():
        raise TagwellError(
            f"The spaCy pipeline {pipeline!r} is neither installed nor a "
            "pipeline's folder. Install it into Tagwell's environment, or give its folder."
        )
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    stamps = (f"{p.relative_to(folder)} {p.stat().st_size} {p.stat().st_mtime_ns}" for p in files)
    return digest(str(folder.resolve()), *stamps)


def copy_pipeline(pipeline: str, into: Path) -> None:
    """Put the pipeline into a registry draft, so that an upgrade changes no version."""
    try:
        nlp = spacy.load(
            pipeline if spacy.util.is_package(pipeline) else Path(pipeline).expanduser()
        )
    except (OSError, ValueError, ImportError, AttributeError) as error:
        raise TagwellError(f"The spaCy pipeline {pipeline!r} does not load: {error}") from error
    if not any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names):
        raise TagwellError(
            f"The spaCy pipeline {pipeline!r} finds no entities. "
            "Choose one with an `ner` or `entity_ruler` component."
        )
    nlp.to_disk(into)
