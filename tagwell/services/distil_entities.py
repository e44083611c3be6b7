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
from tagwell_models.entities import build
from tagwell_models.entities.catalog import read_catalog
from tagwell_models.interface import ENTITIES
from tagwell_models.languages import detect_language, languages_of
from tagwell_models.model_config import EntityConfig
from tagwell_streams.stages.tagging.mentions import EntityInput

MIN_TEXTS = 100
MIN_SCHEDULED_TEXTS = 500
MAX_TEXTS = 3000
"""A refresh distils at MIN_SCHEDULED_TEXTS, and once more at this many."""
MAX_CHARACTERS = 6000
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
        needed = MAX_TEXTS if _largest_sample(home) >= MIN_SCHEDULED_TEXTS else MIN_SCHEDULED_TEXTS
        if len(texts) < needed and not again:
            reason = f"it waits for {needed:,} pages and companies"
        else:
            try:
                return _distil(home, texts, make_record, reporter)
            except TooLittleText as error:
                reason = str(error).rstrip(".")
    reporter.notice(f"{ENTITIES}: no training: {reason}.")
    return make_record(decision="nothing", outcome="unchanged", reason=reason)


def _reason_to_skip(home: Home, *, again: bool) -> str | None:
    """Return why a refresh should not distil, or None. Only `again` undoes a rollback."""
    models = home.settings.models
    if models.ner.startswith(build.SPACY_PREFIX):
        return "a spaCy pipeline is not distilled"
    if again:
        return None
    promoted = {run.model for run in run_log.read(home) if run.outcome == "promoted"}
    if not build.live_student(home.registry, models) and promoted & _students(home).keys():
        return "its student was rolled back"
    return "it has been distilled" if _largest_sample(home) >= MAX_TEXTS else None


def _students(home: Home) -> dict[str, EntityConfig]:
    """Return the config of each version that was distilled from `models.ner`."""
    registry = home.registry
    manifests = (registry.manifest(ENTITIES, version) for version in registry.versions(ENTITIES))
    configs = {manifest.card.model: manifest.config_as(EntityConfig) for manifest in manifests}
    return {model: x for model, x in configs.items() if x.teacher == home.settings.models.ner}


def _largest_sample(home: Home) -> int:
    """Return the most texts that a student has learnt from under the present settings."""
    encoder = build.multilingual_encoder(home.settings.models)
    current = (x for x in _students(home).values() if x.encoder == encoder and x.window is None)
    return max((config.examples or 0 for config in current), default=0)


def _distil(
    home: Home, texts: list[str], make_record: run_log.RecordFactory, reporter: Reporter
) -> run_log.RunRecord:
    """Train a student, and promote it if it agrees enough and the live one is no better."""
    if len(texts) < MIN_TEXTS:
        raise TooLittleText(f"Too little text: distilling needs {MIN_TEXTS} different texts.")
    from tagwell_trainers.distillation.ner_distillation import Teacher

    models = home.settings.models
    settings = home.settings.training
    registry = home.registry
    ensure_model(home, ENTITIES)
    reporter.notice(f"Distilling {models.ner} on {len(texts):,} texts.")
    encoder = build.multilingual_encoder(models)
    config = EntityConfig(examples=len(texts), encoder=encoder)
    required = settings.least_agreement
    with reporter.progress_bars() as progress, registry.draft() as draft:
        teacher = Teacher(models, settings, progress)
        examples = teacher.label(texts, home.checkpoint_folder(ENTITIES) / "labels")
        score = teacher.teach(examples, draft)
        if encoder:
            teacher.teach_other_languages(examples, encoder, draft / build.MULTILINGUAL)
        live = build.live_student(registry, models)
        # A student with a window needs the encoder for every text, so any cascade is cheaper.
        is_rival = live and live.config.encoder == encoder and live.config.window is None
        rival = teacher.score(examples, live.folder) if live and is_rival else None
        student = build.DistilledStudent(draft, config, score._asdict())
        catalog = read_catalog(home.catalog_file)
        manifest = build.publish_entity_model(registry, ENTITIES, catalog, models, student)
    reason = (
        f"it agrees with its teacher at an F1 of {score.agreement:.3f}, and needs {required:.3f}. "
        f"The teacher reads {score.teacher_share:.1%} of the words"
    )
    passed = score.agreement >= required
    if passed and rival and rival.is_better_than(score, required):
        passed = False
        reason += (
            f". The live student does better, with {rival.agreement:.3f} "
            f"and {rival.teacher_share:.1%}"
        )
    if passed:
        promote(home, manifest, PromotionCause("distil"), reporter)
    model = manifest.card.model
    reporter.notice(f"{model} {'is live' if passed else 'is not live'}: {reason}.")
    # A miss raises no alert: the live model goes on serving, and is no worse for it.
    outcome = "promoted" if passed else "unchanged"
    return make_record(
        decision="distil", reason=reason, outcome=outcome, model=model, scores=manifest.scores
    )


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
    readable = (
        text
        for text in texts
        if text and (not languages or detect_language(text) in (*languages, None))
    )
    truncated = unique_everseen((text[:MAX_CHARACTERS] for text in readable), key=hash)
    return heapq.nsmallest(MAX_TEXTS, truncated, key=digest)
