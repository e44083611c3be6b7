"""Publishes the entity models, each version with its own copy of all that it reads."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.entities.catalog import CatalogEntry, catalog_version
from tagwell_models.entities.catalog_index import write_index
from tagwell_models.entities.multilingual.build import multilingual_key, multilingual_model
from tagwell_models.entities.student import GRAPH, SPEC
from tagwell_models.export.base_models import export_base, link_files, read_spec, source_key
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.languages import languages_of
from tagwell_models.model_config import EntityConfig
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings

REVISION = 7
"""Raise it when a change of code changes the answers, so that stored results are not reused."""
SPACY_PREFIX = "spacy:"

NER = "ner"
PIPELINE = "spacy"
ENCODER = "encoder"
STUDENT = "student"
MULTILINGUAL = "multilingual"
LANGUAGES = "languages"
"""This folder has one for each language of `models.ner_by_language`."""
MULTILINGUAL_LANGUAGES = "multilingual_languages.json"
"""The languages that the multilingual model reads. Without this file it reads all."""


class DistilledStudent(NamedTuple):
    """A student that answers for `models.ner` where it is sure."""

    folder: Path
    config: EntityConfig
    scores: dict[str, float]


def ensure_entity_model(
    registry: Registry, name: str, catalog: list[CatalogEntry], settings: ModelSettings
) -> Manifest:
    """Return the live version, publishing a new one if the catalogue or the settings changed."""
    if name not in (ENTITIES, COMPANY_NAMES):
        raise TagwellError(f"{name!r} is no entity model. Choose {ENTITIES} or {COMPANY_NAMES}.")
    before = registry.live(name)
    student = live_student(registry, settings) if name == ENTITIES else None
    manifest = publish_entity_model(registry, name, catalog, settings, student)
    # If nothing has changed, a student that went live meanwhile must stay so.
    if manifest != before:
        registry.promote(name, manifest.version)
    return manifest


def live_student(registry: Registry, settings: ModelSettings) -> DistilledStudent | None:
    """Return the live student, or None if there is none whose teacher is `models.ner`."""
    live = registry.live(ENTITIES)
    if live and isinstance(live.config, EntityConfig) and live.config.teacher == settings.ner:
        return DistilledStudent(registry.folder(live) / STUDENT, live.config, live.scores)
    return None


def publish_entity_model(
    registry: Registry,
    name: str,
    catalog: list[CatalogEntry],
    settings: ModelSettings,
    student: DistilledStudent | None,
) -> Manifest:
    """Publish a version without making it live, or return the same one from the registry."""
    version = catalog_version(catalog)
    needs_encoder = name == ENTITIES and sum(bool(entry.description) for entry in catalog) > 1
    # Spans from two versions with the same recogniser differ only in their links.
    multilingual = multilingual_encoder(settings) if name == ENTITIES else None
    multilingual_languages = languages_of(multilingual) or []
    by_language = settings.ner_by_language if name == ENTITIES else {}
    recognizer = digest(
        REVISION,
        _ner_key(settings.ner),
        settings.max_tokens,
        multilingual_key(multilingual) if multilingual else "",
        *multilingual_languages,
        *(f"{language} {_ner_key(ner)}" for language, ner in sorted(by_language.items())),
    )
    config = msgspec.structs.replace(
        student.config if student else EntityConfig(),
        recognizer=recognizer,
        max_tokens=settings.max_tokens,
        languages=languages_of(settings.ner),
    )
    if student:
        student_digest = config.student or _student_digest(student.folder)
        config = msgspec.structs.replace(config, student=student_digest, teacher=settings.ner)
    encoder = source_key(settings.encoder) if needs_encoder else ""
    identity = digest(name, version, recognizer, encoder, config.student or "")
    live = registry.live(name)
    if live and live.identity == identity:
        return live

    with registry.build_lock(name):
        for number in reversed(registry.versions(name)):
            manifest = registry.manifest(name, number)
            if manifest.identity == identity:
                return manifest
        with registry.draft() as draft:
            write_index(draft, catalog)
            if student:
                if live and student.folder.is_relative_to(registry.folder(live)):
                    registry.verify(live)
                link_files(student.folder, draft / STUDENT)
            _add_recognizer(draft, name, settings.ner)
            if multilingual:
                link_files(_best_multilingual_model(multilingual, student), draft / MULTILINGUAL)
            if multilingual_languages:
                encoded = msgspec.json.encode(multilingual_languages)
                (draft / MULTILINGUAL_LANGUAGES).write_bytes(encoded)
            for language, ner in by_language.items():
                (draft / LANGUAGES / language).mkdir(parents=True)
                _add_recognizer(draft / LANGUAGES / language, name, ner)
            if needs_encoder:
                link_files(export_base(settings.encoder, "encoder"), draft / ENCODER)
            new = Manifest(
                name=name,
                kind=name,
                identity=identity,
                taxonomy=version,
                scores=student.scores if student else {},
                config=config,
            )
            return registry.publish(draft, new, taxonomy=None)


def multilingual_encoder(settings: ModelSettings) -> str | None:
    """Return the encoder for the languages that `models.ner` does not read, if there are any."""
    return settings.multilingual_encoder if languages_of(settings.ner) else None


def _best_multilingual_model(encoder: str, student: DistilledStudent | None) -> Path:
    """Prefer the model that was fitted along with the student, if it has this encoder."""
    if student and student.config.encoder == encoder and (student.folder / MULTILINGUAL).is_dir():
        return student.folder / MULTILINGUAL
    return multilingual_model(encoder)


def _student_digest(folder: Path) -> str:
    multilingual = folder / MULTILINGUAL
    identity = read_spec(multilingual).identity if multilingual.is_dir() else ""
    return digest((folder / GRAPH).read_bytes(), (folder / SPEC).read_bytes(), identity)


def _ner_key(ner: str) -> str:
    if not ner.startswith(SPACY_PREFIX):
        return source_key(ner)
    # Importing spaCy takes seconds, and a start with nothing changed needs none of it.
    from tagwell_models.entities.spacy_pipeline import pipeline_key

    return pipeline_key(ner.removeprefix(SPACY_PREFIX))


def _add_recognizer(draft: Path, name: str, ner: str) -> None:
    """Copy the files of the NER model into a draft."""
    if not ner.startswith(SPACY_PREFIX):
        from tagwell_models.entities.recognition import label_types

        exported = export_base(ner, "token_classifier")
        label_types(read_spec(exported).labels)
        # Company names need its vocabulary, to be linked as they are in a page.
        link_files(exported, draft / NER)
    elif name == ENTITIES:
        from tagwell_models.entities.spacy_pipeline import copy_pipeline

        copy_pipeline(ner.removeprefix(SPACY_PREFIX), draft / PIPELINE)
