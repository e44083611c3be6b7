"""Publishes the entity models, each version with its own copy of all that it reads."""

from pathlib import Path

from filelock import FileLock

from models.client import COMPANY_NAMES, ENTITIES
from models.entities.catalog import Entry, catalog_version
from models.entities.index import write_index
from models.errors import TagwellError
from models.export import export_base, link_files, read_spec, source_key
from models.registry import Manifest, Registry
from models.settings import ModelSettings
from models.text import digest

REVISION = 4
"""Raise it when a change of code changes the answers, so that stored results are not reused."""
SPACY_PREFIX = "spacy:"

NER = "ner"
PIPELINE = "spacy"
ENCODER = "encoder"


def ensure_entity_model(
    registry: Registry, name: str, catalog: list[Entry], settings: ModelSettings
) -> Manifest:
    """The live version, after publishing one if the catalogue or the settings have changed."""
    if name not in (ENTITIES, COMPANY_NAMES):
        raise TagwellError(f"{name!r} is no entity model. Choose {ENTITIES} or {COMPANY_NAMES}.")
    version = catalog_version(catalog)
    compares = name == ENTITIES and sum(bool(entry.description) for entry in catalog) > 1
    config = {
        # Spans from two versions with the same recogniser differ only in their links.
        "recognizer": digest(REVISION, _ner_key(settings.ner), settings.max_tokens),
        "max_tokens": settings.max_tokens,
    }
    encoder = source_key(settings.encoder) if compares else ""
    identity = digest(name, version, str(config["recognizer"]), encoder)
    if (live := registry.live(name)) and live.identity == identity:
        return live

    registry.root.mkdir(parents=True, exist_ok=True)
    with FileLock(registry.root / f".{name}.build.lock"):
        stored = (registry.manifest(name, n) for n in reversed(registry.versions(name)))
        manifest = next((m for m in stored if m.identity == identity), None)
        if manifest is None:
            with registry.draft() as draft:
                write_index(draft, catalog)
                _add_recognizer(draft, name, settings.ner)
                if compares:
                    link_files(export_base(settings.encoder, "encoder"), draft / ENCODER)
                new = Manifest(
                    name=name, kind=name, identity=identity, taxonomy=version, config=config
                )
                manifest = registry.publish(draft, new, None)
        registry.promote(name, manifest.version)
    return manifest


def _ner_key(ner: str) -> str:
    if not ner.startswith(SPACY_PREFIX):
        return source_key(ner)
    # Importing spaCy takes seconds, and a start with nothing changed needs none of it.
    from models.entities.spacy_pipeline import pipeline_key

    return pipeline_key(ner.removeprefix(SPACY_PREFIX))


def _add_recognizer(draft: Path, name: str, ner: str) -> None:
    if not ner.startswith(SPACY_PREFIX):
        from models.entities.recognition import label_types

        exported = export_base(ner, "token_classifier")
        label_types(read_spec(exported).labels)
        # Company names need its vocabulary, to be linked as they are in a page.
        link_files(exported, draft / NER)
    elif name == ENTITIES:
        from models.entities.spacy_pipeline import copy_pipeline

        copy_pipeline(ner.removeprefix(SPACY_PREFIX), draft / PIPELINE)
