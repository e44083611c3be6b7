"""`tagwell train entities`: distils the NER model on the user's own texts, behind a gate."""

import heapq
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec
from more_itertools import unique_everseen

from tagwell.cli.terminal import emit, printable, progress_bars, say
from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.readers.records import with_main_text
from tagwell.readers.rows import BadRow, read_rows
from tagwell.services import run_log
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.discovery.corpus_sources import latest_events
from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_core.hashing import digest
from tagwell_models.encoders.text_encoder import PAGE_WINDOW
from tagwell_models.entities import build
from tagwell_models.entities.catalog import read_catalog
from tagwell_models.export.base_models import export_base, read_spec
from tagwell_models.interface import ENTITIES
from tagwell_models.languages import is_foreign, languages_of
from tagwell_models.model_config import (
    EntityConfig,
)
from tagwell_streams.events import TOPIC_TASK
from tagwell_streams.stages.tagging.mentions import EntityInput

MIN_TEXTS, MAX_TEXTS = 100, 3000
LONGEST = 4000
"""Characters: more than the teacher reads of a text."""
FIELDS = ("title", "text", "html", "description")


def train_entities(home: Home, file: str | None, kafka: str | None, minutes: float | None) -> None:
    if minutes:
        training = msgspec.structs.replace(home.settings.training, minutes=minutes)
        home = Home(home.path, msgspec.structs.replace(home.settings, training=training))
    if home.settings.models.ner.startswith(build.SPACY_PREFIX):
        raise TagwellError("models.ner is a spaCy pipeline. Only a token classifier can teach.")
    with training_lock(home, ENTITIES):
        if not (texts := _file_texts(home, file) if file else _stream_texts(home, kafka)):
            raise TagwellError("No page or company has been tagged yet. Give a file, or --kafka.")
        run = partial(run_log.RunRecord, work="refresh", task=ENTITIES, trigger="command")
        run_log.record(home, ended := _distil(home, texts, run))
    emit(msgspec.json.encode(ended))


def refresh(
    home: Home, kafka: str | None, again: bool, run: "partial[run_log.RunRecord]"
) -> run_log.RunRecord:
    reason = _against(home, again)
    if not reason and len(texts := _stream_texts(home, kafka)) < MAX_TEXTS and not again:
        reason = f"it waits for {MAX_TEXTS:,} pages and companies"
    if not reason:
        try:
            return _distil(home, texts, run)
        except TooLittleText as error:
            reason = str(error).rstrip(".")
    say(f"{ENTITIES}: no training: {reason}.")
    return run(decision="nothing", outcome="unchanged", reason=reason)


def _against(home: Home, again: bool) -> str | None:
    """Unasked, it is tried once for each encoder and window, and never undoes a rollback."""
    models, registry = home.settings.models, home.registry
    if models.ner.startswith(build.SPACY_PREFIX):
        return "a spaCy pipeline is not distilled"
    versions = (registry.manifest(ENTITIES, x) for x in registry.versions(ENTITIES))
    students = [
        x for x in versions if x.config_as(EntityConfig).teacher == models.ner and not again
    ]
    promoted = {x.model for x in run_log.read(home) if x.outcome == "promoted"}
    if not build.live_student(registry, models) and promoted & {x.card.model for x in students}:
        return "its student was rolled back"
    configs = (version.config_as(EntityConfig) for version in students)
    tried = [EntityConfig(examples=x.examples, encoder=x.encoder, window=x.window) for x in configs]
    return "it has been distilled" if _student_config(home, MAX_TEXTS) in tried else None


def _distil(home: Home, texts: list[str], run: "partial[run_log.RunRecord]") -> run_log.RunRecord:
    if len(texts) < MIN_TEXTS:
        raise TooLittleText(f"Too little text: distilling needs {MIN_TEXTS} different texts.")
    from tagwell_trainers.distillation.ner_distillation import Teacher

    models, settings, registry = home.settings.models, home.settings.training, home.registry
    ensure_model(home, ENTITIES)
    say(f"Distilling {models.ner} on {len(texts):,} texts.")
    config = _student_config(home, len(texts))
    with progress_bars() as progress, registry.draft() as draft:
        teacher = Teacher(models, settings, progress)
        lessons = teacher.label(texts, home.training_folder(ENTITIES) / "labels")
        teacher.teach(lessons, config.window or PAGE_WINDOW, draft)
        agreement, bar = teacher.agreement(lessons, draft), settings.least_agreement
        if rival := build.live_student(registry, models):
            bar = max(bar, teacher.agreement(lessons, rival.folder))
        student = build.DistilledStudent(draft, config, {"agreement": agreement})
        catalog = read_catalog(home.catalog_file)
        manifest = build.publish_entity_model(registry, ENTITIES, catalog, models, student)
    if passed := agreement >= bar:
        registry.promote(ENTITIES, manifest.version)
    model = manifest.card.model
    reason = f"it agrees with its teacher at an F1 of {agreement:.3f}, and needs {bar:.3f}"
    say(f"{model} {'is live' if passed else 'is not live'}: {reason}.")
    # A miss raises no alert: the live model goes on serving, and is no worse for it.
    outcome = "promoted" if passed else "unchanged"
    return run(
        decision="distil", reason=reason, outcome=outcome, model=model, scores=manifest.scores
    )


def _student_config(home: Home, texts: int) -> EntityConfig:
    """The window is that in which the live `topics` model reads, so that the two share a run."""
    encoder, live = home.settings.models.encoder, home.registry.live(TOPIC_TASK)
    whole = live and live.data_hash and read_spec(export_base(encoder, "encoder")).max_length
    return EntityConfig(examples=texts, encoder=encoder, window=whole or PAGE_WINDOW)


def _stream_texts(home: Home, kafka: str | None) -> list[str]:
    return _sample(
        home,
        (
            EntityInput(stream, event.record).text
            for stream in ("pages", "companies")
            for event in latest_events(home, stream, kafka)
        ),
    )


def _file_texts(home: Home, file: str) -> list[str]:
    def texts() -> Iterator[str]:
        for row in read_rows(file, FIELDS):
            if isinstance(row, BadRow):
                say(f"line {row.line}: {printable(row.cause)}")
                continue
            record = {x: y for x, y in with_main_text(row.values).items() if isinstance(y, str)}
            yield EntityInput("pages" if "text" in record else "companies", record).text

    if not (found := _sample(home, texts())):
        raise TagwellError(
            f"No row of {file} has `text`, `html` or `description` in the NER model's language."
        )
    return found


def _sample(home: Home, texts: Iterable[str]) -> list[str]:
    """By a hash, so that a later run has mostly the same."""
    languages = languages_of(home.settings.models.ner)
    readable = (text for text in texts if text and not is_foreign(text, languages))
    heads = unique_everseen((text[:LONGEST] for text in readable), key=hash)
    return heapq.nsmallest(MAX_TEXTS, heads, key=digest)
