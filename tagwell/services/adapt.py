"""Adapts a task to unlabelled records, and promotes the result if it passes the gate."""

import heapq
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec
from more_itertools import unique_everseen

from tagwell.config.connections import embedded_file, find_cluster
from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.readers.unlabelled import read_distinct_texts
from tagwell.reporting import Reporter
from tagwell.services import run_log
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.discovery.corpus_sources import latest_events
from tagwell.services.promote import PromotionCause, promote
from tagwell_core.errors import TagwellError, TooLittleText
from tagwell_core.hashing import digest
from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.model_config import Adapted, Verdict, ZeroShotConfig
from tagwell_models.registry import MANIFEST, Manifest, read_manifest

DECISION = "adapt"
MIN_RECORDS_UNASKED = 500
GROWTH = 2
"""A refresh adapts again once the records have grown by this factor."""
MAX_RECORDS = 10_000
MAX_CHARACTERS = 15_000_000
"""About 5,000 pages. Together with `MAX_RECORDS` it bounds the time and the memory."""


def adapt_task(
    home: Home, name: str, file: str | None, kafka: str | None, reporter: Reporter
) -> run_log.RunRecord:
    """Adapt a task to a file's texts, or else to its stream's, and record the run."""
    task = home.task(name)
    if task.matcher == "country":
        raise TagwellError(f"{name} matches the names of countries, and has nothing to adapt.")
    if file:
        found = read_distinct_texts(file, task, reporter)
        texts = _sample([*found.labelled.values(), *(x.text for x in found.unlabelled.values())])
    else:
        texts = _stream_texts(home, name, kafka)
    if not texts:
        raise TagwellError(f"No record has been tagged by {name} yet. Give a file, or --kafka.")
    with training_lock(home, name):
        ensure_model(home, name)
        make_record = partial(run_log.RunRecord, work="refresh", task=name, trigger="command")
        run = _adapt(home, name, texts, make_record, reporter)
        run_log.record(home, run)
    return run


def adapt_if_due(
    home: Home, name: str, kafka: str | None, make_record: run_log.RecordFactory, reporter: Reporter
) -> run_log.RunRecord | None:
    """Adapt a task whose stream has enough new records. The caller holds the task's lock."""
    task = home.task(name)
    live = home.registry.live(name)
    folder = live and _zero_shot_folder(home, live)
    if not home.settings.refresh.adapt or task.matcher == "country" or not live or not folder:
        return None
    # Short values whose labels all have starter examples have nothing to gain.
    taxonomy = home.registry.taxonomy(live)
    if task.stream == "registrations" and home.starter_examples(taxonomy).covers(taxonomy):
        return None
    runs = _runs_since_rebuild(home, name)
    adapted = _adapted(home, live)
    promoted = [int(run.scores["records"]) for run in runs if run.outcome == "promoted"]
    if promoted and (adapted is None or adapted.records != promoted[-1]):
        # A person has rolled it back.
        return None
    tried = max((run.scores["records"] for run in runs), default=0)
    characters = max((run.scores["characters"] for run in runs), default=0)
    if GROWTH * tried > MAX_RECORDS or GROWTH * characters > MAX_CHARACTERS:
        return None
    texts = _stream_texts(home, name, kafka)
    if len(texts) < max(MIN_RECORDS_UNASKED, GROWTH * tried):
        return None
    try:
        return _adapt(home, name, texts, make_record, reporter)
    except TooLittleText as error:
        scores = _size_of(texts)
        return make_record(decision=DECISION, reason=str(error), outcome="unchanged", scores=scores)


def _adapt(
    home: Home, name: str, texts: list[str], make_record: run_log.RecordFactory, reporter: Reporter
) -> run_log.RunRecord:
    from tagwell_trainers.adaptation.pipeline import adapt
    from tagwell_trainers.evaluation import gate
    from tagwell_trainers.evaluation.judging import judge_copy
    from tagwell_trainers.relabel import relabel

    registry = home.registry
    pointer = registry.pointer(name)
    live = registry.manifest(name, pointer.history[-1])
    folder = _zero_shot_folder(home, live)
    if folder is None:
        raise TagwellError(f"{live.card.model} has no zero-shot model in it. Train it again first.")
    registry.verify(live)
    reporter.notice(f"Adapting {live.card.model} to {len(texts):,} texts.")
    with reporter.progress_bars() as progress, registry.draft() as draft:
        manifest, verdict = adapt(folder, draft, texts, home.settings.models, progress)
        if live.trained:
            (draft / MANIFEST).write_bytes(msgspec.json.encode(manifest))
            version = relabel(registry, live, registry.taxonomy(live), prior=draft)
        else:
            version = registry.publish(draft, manifest, None)
    if verdict.passed and live.trained:
        gate_file = home.training_folder(name) / gate.FILE
        verdict = judge_copy(registry, version, live, gate_file, home.settings.models)
    if registry.pointer(name).epoch != pointer.epoch:
        verdict = Verdict(False, "another version was made live during the run")
    if verdict.passed:
        promote(home, version, PromotionCause(DECISION), reporter)
    model = version.card.model
    reporter.notice(f"{model} {'is live' if verdict.passed else 'is not live'}: {verdict.reason}.")
    # A miss raises no alert: the live model goes on serving, and is no worse for it.
    return make_record(
        decision=DECISION,
        reason=verdict.reason,
        outcome="promoted" if verdict.passed else "unchanged",
        model=model,
        scores=manifest.scores | _size_of(texts),
    )


def _size_of(texts: list[str]) -> dict[str, float]:
    return {"records": len(texts), "characters": sum(map(len, texts))}


def _zero_shot_folder(home: Home, version: Manifest) -> Path | None:
    """Return the folder of a zero-shot version, or of the one that a trained version adds to."""
    folder = home.registry.folder(version)
    if not version.trained:
        return folder
    return folder / PRIOR if (folder / PRIOR).is_dir() else None


def _adapted(home: Home, version: Manifest) -> Adapted | None:
    folder = _zero_shot_folder(home, version)
    return read_manifest(folder / MANIFEST).config_as(ZeroShotConfig).adapted if folder else None


def _runs_since_rebuild(home: Home, name: str) -> list[run_log.RunRecord]:
    """Return the task's adaptations since the last version that went live without one."""
    live_once = (home.registry.manifest(name, x) for x in home.registry.pointer(name).history)
    rebuilt = [x.created_at for x in live_once if x.created_at and not _adapted(home, x)]
    runs = (run for run in run_log.read(home) if (run.task, run.decision) == (name, DECISION))
    return [run for run in runs if not rebuilt or run.at > max(rebuilt)]


def _stream_texts(home: Home, name: str, kafka: str | None) -> list[str]:
    task = home.task(name)
    if not task.stream or not (find_cluster(home, kafka) or embedded_file(home).exists()):
        return []
    events = latest_events(home, task.stream, kafka)
    return _sample(filter(None, (task.render(event.record) for event in events)))


def _sample(texts: Iterable[str]) -> list[str]:
    """Choose distinct texts by their hash, so that a later run has mostly the same."""
    chosen = heapq.nsmallest(MAX_RECORDS, unique_everseen(texts, key=hash), key=digest)
    characters = sum(map(len, chosen))
    return chosen[: len(chosen) * MAX_CHARACTERS // max(MAX_CHARACTERS, characters)]
