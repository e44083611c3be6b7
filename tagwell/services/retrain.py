"""Refreshes a task: a snapshot of its labels, the policy's decision, and the run's record."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.config.task_sync import TaskLocked, training_lock
from tagwell.reporting import Reporter, printable
from tagwell.services import distil_entities, run_log
from tagwell.services.adapt import adapt_if_due
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.erase import current_examples, remove_examples
from tagwell.services.promote import PromotionCause, promote_zero_shot
from tagwell.services.promotion_preview import sample_live_texts
from tagwell.services.taxonomy.edit import check_ids, current_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_core.store.base import LockLost, StoreUnavailable
from tagwell_models.interface import ENTITIES
from tagwell_models.model_config import TrainedConfig
from tagwell_models.registry import Manifest
from tagwell_streams.events import TrainingExample
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example
from tagwell_trainers.refresh_policy import RefreshDecision, decide, with_corrections

logger = logging.getLogger(__name__)
TRAINING_ACTIONS = ("retrain", "continue")
PLANS = {
    "retrain": "train from the base model",
    "continue": "continue from the live model",
    "rebuild": "rebuild the untrained model",
    "nothing": "no training",
}


@dataclass(frozen=True)
class RefreshSnapshot:
    """A task's live version and training examples at one moment, and what the policy decides."""

    live: Manifest
    examples: list[Example]
    decision: RefreshDecision


def plan_refresh(
    home: Home, name: str, kafka: str | None, reporter: Reporter, *, again: bool
) -> RefreshDecision:
    """Return what a refresh would do, without doing it."""
    return _take_snapshot(home, name, kafka, reporter, again=again, locked=False).decision


def refresh(
    home: Home,
    name: str,
    kafka: str | None,
    trigger: run_log.Trigger,
    reporter: Reporter,
    *,
    again: bool,
) -> run_log.RunRecord | None:
    """Refresh a task and record the run, a failed one too.

    Returns None if another process is training the task. With `again`, it trains even on labels
    that missed the gate or were rolled back.
    """
    make_record = partial(run_log.RunRecord, work="refresh", task=name, trigger=trigger)
    try:
        lock = training_lock(home, name)
    except TaskLocked as busy:
        reporter.notice(str(busy))
        return None
    with lock:
        try:
            # Another scheduler may have changed the settings since they were read.
            home = Home.open(home.path)
            if name == ENTITIES:
                run = distil_entities.refresh(home, kafka, make_record, reporter, again=again)
            else:
                snapshot = _take_snapshot(home, name, kafka, reporter, again=again, locked=True)
                attended = trigger == "command"
                run = _carry_out(home, snapshot, kafka, make_record, reporter, attended=attended)
        except (StoreUnavailable, LockLost):
            # The run is still due, which a record of a failure would deny.
            raise
        except Exception as error:
            if not isinstance(error, TagwellError | OSError):
                logger.exception("The refresh of %s failed.", name)
            reporter.notice(f"Error: {error}")
            run = make_record(outcome="failed", reason=str(error).partition("\n")[0] or repr(error))
        run_log.record(home, run)
    return run


def _carry_out(
    home: Home,
    snapshot: RefreshSnapshot,
    kafka: str | None,
    make_record: run_log.RecordFactory,
    reporter: Reporter,
    *,
    attended: bool,
) -> run_log.RunRecord:
    """Do what the policy decided, and return the record of the run."""
    live = snapshot.live
    name = live.name
    decision = snapshot.decision
    cause = PromotionCause("refresh")
    make_record = partial(make_record, decision=decision.action, reason=decision.reason)
    if decision.action == "rebuild":
        promotion = promote_zero_shot(home, name, home.taxonomy(name), cause, reporter)
        return make_record(outcome="promoted", model=promotion.live.card.model)
    if decision.action == "nothing":
        # A version that missed the gate stays a matter for a person. One rolled back does not.
        verdict = decision.tried.config_as(TrainedConfig).gate if decision.tried else None
        if decision.tried and verdict and not verdict.passed:
            return make_record(outcome="rejected", model=decision.tried.card.model)
        adapted = adapt_if_due(home, name, kafka, make_record, reporter)
        return adapted or make_record(outcome="unchanged", model=live.card.model)

    from tagwell.services.train import train_and_promote
    from tagwell_trainers.pipeline import TrainingRequest

    task = home.task(name)
    settings = home.settings
    request = TrainingRequest(
        name,
        task,
        current_taxonomy(home, name),
        snapshot.examples,
        live.trained.method if live.trained else settings.refresh.method,
        settings.training,
        settings.models,
        start=live if decision.action == "continue" else None,
        sample=sample_live_texts(home, name, task, kafka, reporter),
        most_lost=settings.refresh.most_lost,
    )
    outcome = train_and_promote(home, request, cause, reporter, attended=attended).outcome
    _prune_versions(home, name)
    return make_record(
        reason=f"{decision.reason}; {outcome.verdict.reason}",
        outcome="promoted" if outcome.verdict.passed else "rejected",
        model=outcome.manifest.card.model,
        scores=outcome.manifest.scores,
        changed=outcome.preview and round(outcome.preview.changed / outcome.preview.records, 3),
    )


def _prune_versions(home: Home, name: str) -> None:
    """Remove the oldest versions that refreshes made. What a person trained always stays."""
    registry = home.registry
    runs = (run for run in run_log.read(home) if run.task == name)
    refreshed = [run.model for run in runs if run.decision in TRAINING_ACTIONS]
    expired = set(refreshed[: -home.settings.refresh.kept_versions])
    removed = []
    hashes_in_use = set()
    for version in registry.versions(name):
        manifest = registry.manifest(name, version)
        if manifest.card.model in expired and registry.remove(manifest):
            removed.append(manifest)
        else:
            hashes_in_use.add(manifest.data_hash)
    for manifest in removed:
        if manifest.data_hash not in hashes_in_use:
            with home.store.editing(f"training/{name}") as workspace:
                example_store.delete(workspace, manifest)


def _take_snapshot(
    home: Home, name: str, kafka: str | None, reporter: Reporter, *, again: bool, locked: bool
) -> RefreshSnapshot:
    """Read the task's labels, and report the decision. `locked` says that the lock is held."""
    registry = home.registry
    if registry.live(name) is None:
        ensure_model(home, name)
    task = home.task(name)
    taxonomy = current_taxonomy(home, name)

    async def read_corrections() -> list[TrainingExample]:
        async with open_log(home, kafka) as log:
            if locked:
                # A replay may have brought a forgotten person's text back.
                await remove_examples(home, log, name)
            return await current_examples(log, name)

    corrections = asyncio.run(read_corrections())
    versions = {version: registry.manifest(name, version) for version in registry.versions(name)}
    live = versions[registry.pointer(name).history[-1]]
    check_ids(home, name, taxonomy)
    earlier = example_store.load_required(home.training_folder(name), live, taxonomy)
    examples = with_corrections(earlier, corrections, taxonomy)
    tried = [] if again else list(versions.values())
    decision = decide(task, taxonomy, examples, earlier, live, tried, home.settings.refresh)
    reporter.notice(printable(f"{name}: {PLANS[decision.action]}: {decision.reason}."))
    return RefreshSnapshot(live, examples, decision)
