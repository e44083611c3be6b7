"""Distils the NER model on the user's own texts, and promotes the student if it agrees enough."""

import heapq
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec
from more_itertools import unique_everseen

from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.readers.records import with_main_text
from tagwell.readers.rows import BadRow, read_rows
from tagwell.reporting import Reporter, printable
from tagwell.services import run_log
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.discovery.corpus_sources import latest_events
from tagwell.services.promote import PromotionCause, promote
from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_core.hashing import digest
from tagwell_models.encoders.text_encoder import PAGE_WINDOW
from tagwell_models.entities import build
from tagwell_models.entities.catalog import read_catalog
from tagwell_models.export.base_models import export_base, read_spec
from tagwell_models.interface import ENTITIES
from tagwell_models.languages import is_foreign, languages_of
from tagwell_models.model_config import EntityConfig
from tagwell_streams.events import TOPIC_TASK
from tagwell_streams.stages.tagging.mentions import EntityInput

MIN_TEXTS = 100
MAX_TEXTS = 3000
MAX_CHARACTERS = 4000
"""Texts are cut to this length, which is more than the teacher reads."""
FIELDS = ("title", "text", "html", "description")


def train_entities(
    home: Home, file: str | None, kafka: str | None, minutes: float | None, reporter: Reporter
) -> run_log.RunRecord:
    """Distil on a file's texts, or else on the tagged pages and companies, and record the run."""
    if minutes:
        training = msgspec.structs.replace(home.settings.training, minutes=minutes)
        home = Home(home.path, msgspec.structs.replace(home.settings, training=training))
    if home.settings.models.ner.startswith(build.SPACY_PREFIX):
        raise TagwellError("models.ner is a spaCy pipeline. Only a token classifier can teach.")
    with training_lock(home, ENTITIES):
        texts = _file_texts(home, file, reporter) if file else _stream_texts(home, kafka)
        if not texts:
            raise TagwellError("No page or company has been tagged yet. Give a file, or --kafka.")
        make_record = partial(run_log.RunRecord, work="refresh", task=ENTITIES, trigger="command")
        run = _distil(home, texts, make_record, reporter)
        run_log.record(home, run)
    return run


def refresh(
    home: Home,
    kafka: str | None,
    make_record: run_log.RecordFactory,
    reporter: Reporter,
    *,
    again: bool,
) -> run_log.RunRecord:
    """Distil if that is called for, and return the record of the run."""
    reason = _reason_to_skip(home, again=again)
    if not reason:
        texts = _stream_texts(home, kafka)
        if len(texts) < MAX_TEXTS and not again:
            reason = f"it waits for {MAX_TEXTS:,} pages and companies"
        else:
            try:
                return _distil(home, texts, make_record, reporter)
            except TooLittleText as error:
                reason = str(error).rstrip(".")
    reporter.notice(f"{ENTITIES}: no training: {reason}.")
    return make_record(decision="nothing", outcome="unchanged", reason=reason)


def _reason_to_skip(home: Home, *, again: bool) -> str | None:
    """Return why a refresh should not distil, or None.

    Without `again`, it is tried once for each encoder and window, and never undoes a rollback.
    """
    models = home.settings.models
    registry = home.registry
    if models.ner.startswith(build.SPACY_PREFIX):
        return "a spaCy pipeline is not distilled"
    students = {}
    for version in registry.versions(ENTITIES):
        manifest = registry.manifest(ENTITIES, version)
        config = manifest.config_as(EntityConfig)
        if config.teacher == models.ner and not again:
            students[manifest.card.model] = config
    promoted = {run.model for run in run_log.read(home) if run.outcome == "promoted"}
    if not build.live_student(registry, models) and promoted & students.keys():
        return "its student was rolled back"
    tried = [
        EntityConfig(examples=config.examples, encoder=config.encoder, window=config.window)
        for config in students.values()
    ]
    return "it has been distilled" if _student_config(home, MAX_TEXTS) in tried else None


def _distil(
    home: Home, texts: list[str], make_record: run_log.RecordFactory, reporter: Reporter
) -> run_log.RunRecord:
    """Train a student, which must agree with the teacher as well as the live student does."""
    if len(texts) < MIN_TEXTS:
        raise TooLittleText(f"Too little text: distilling needs {MIN_TEXTS} different texts.")
    from tagwell_trainers.distillation.ner_distillation import Teacher

    models = home.settings.models
    settings = home.settings.training
    registry = home.registry
    ensure_model(home, ENTITIES)
    reporter.notice(f"Distilling {models.ner} on {len(texts):,} texts.")
    config = _student_config(home, len(texts))
    with reporter.progress_bars() as progress, registry.draft() as draft:
        teacher = Teacher(models, settings, progress)
        examples = teacher.label(texts, home.training_folder(ENTITIES) / "labels")
        teacher.teach(examples, config.window or PAGE_WINDOW, draft)
        agreement = teacher.agreement(examples, draft)
        required = settings.least_agreement
        live_student = build.live_student(registry, models)
        if live_student:
            required = max(required, teacher.agreement(examples, live_student.folder))
        student = build.DistilledStudent(draft, config, {"agreement": agreement})
        catalog = read_catalog(home.catalog_file)
        manifest = build.publish_entity_model(registry, ENTITIES, catalog, models, student)
    passed = agreement >= required
    if passed:
        promote(home, manifest, PromotionCause("distil"), reporter)
    model = manifest.card.model
    reason = f"it agrees with its teacher at an F1 of {agreement:.3f}, and needs {required:.3f}"
    reporter.notice(f"{model} {'is live' if passed else 'is not live'}: {reason}.")
    # A miss raises no alert: the live model goes on serving, and is no worse for it.
    outcome = "promoted" if passed else "unchanged"
    return make_record(
        decision="distil", reason=reason, outcome=outcome, model=model, scores=manifest.scores
    )


def _student_config(home: Home, texts: int) -> EntityConfig:
    """Describe a student. It has the live `topics` model's window, so the two share a pass."""
    encoder = home.settings.models.encoder
    live = home.registry.live(TOPIC_TASK)
    window = live and live.data_hash and read_spec(export_base(encoder, "encoder")).max_length
    return EntityConfig(examples=texts, encoder=encoder, window=window or PAGE_WINDOW)


def _stream_texts(home: Home, kafka: str | None) -> list[str]:
    return _sample(
        home,
        (
            EntityInput(stream, event.record).text
            for stream in ("pages", "companies")
            for event in latest_events(home, stream, kafka)
        ),
    )


def _file_texts(home: Home, file: str, reporter: Reporter) -> list[str]:
    def texts() -> Iterator[str]:
        for row in read_rows(file, FIELDS):
            if isinstance(row, BadRow):
                reporter.notice(f"line {row.line}: {printable(row.cause)}")
                continue
            values = with_main_text(row.values)
            record = {field: value for field, value in values.items() if isinstance(value, str)}
            yield EntityInput("pages" if "text" in record else "companies", record).text

    sample = _sample(home, texts())
    if not sample:
        raise TagwellError(
            f"No row of {file} has `text`, `html` or `description` in the NER model's language."
        )
    return sample


def _sample(home: Home, texts: Iterable[str]) -> list[str]:
    """Choose texts in the model's language by their hash, so a later run has mostly the same."""
    languages = languages_of(home.settings.models.ner)
    readable = (text for text in texts if text and not is_foreign(text, languages))
    truncated = unique_everseen((text[:MAX_CHARACTERS] for text in readable), key=hash)
    return heapq.nsmallest(MAX_TEXTS, truncated, key=digest)
