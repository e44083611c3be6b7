"""Refreshes a task: a snapshot of its labels, the policy's decision, and the run's record."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial

import msgspec

from tagwell.cli.terminal import emit, printable, say
from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.config.task_sync import TaskLocked, training_lock
from tagwell.services import distil_entities, run_log
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.erase import remove_examples, standing_examples
from tagwell.services.promotion_preview import sample_if_any
from tagwell.services.taxonomy.edit import check_ids, current_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.interface import ENTITIES
from tagwell_models.model_config import (
    TrainedConfig,
)
from tagwell_models.registry import Manifest
from tagwell_streams.events import TrainingExample
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example, check_enough
from tagwell_trainers.refresh_policy import RefreshDecision, decide, with_corrections

logger = logging.getLogger(__name__)
TRAINS = ("retrain", "continue")
PLANS = {
    "retrain": "train from the base model",
    "continue": "continue from the live model",
    "rebuild": "rebuild the untrained model",
    "nothing": "no training",
}


@dataclass(frozen=True)
class Snapshot:
    live: Manifest
    examples: list[Example]
    decision: RefreshDecision


def dry_run(home: Home, name: str, kafka: str | None, again: bool) -> None:
    decision = _snapshot(home, name, kafka, again, locked=False).decision
    _say(name, decision)
    emit(
        msgspec.json.encode({"task": name, "decision": decision.action, "reason": decision.reason})
    )


def refresh(
    home: Home, name: str, kafka: str | None, trigger: run_log.Trigger, again: bool
) -> bool:
    """Returns whether it went well. A task that another process is training is left to that."""
    run = partial(run_log.RunRecord, work="refresh", task=name, trigger=trigger)
    try:
        lock = training_lock(home, name)
    except TaskLocked as busy:
        say(str(busy))
        return True
    with lock:
        try:
            # Another scheduler may have changed the settings since they were read.
            ended = _refresh(Home.open(home.path), name, kafka, again, run)
        except Exception as error:
            if not isinstance(error, TagwellError | OSError):
                logger.exception("The refresh of %s failed.", name)
            say(f"Error: {error}")
            ended = run(outcome="failed", reason=str(error).partition("\n")[0] or repr(error))
        run_log.record(home, ended)
    emit(msgspec.json.encode(ended))
    return ended.outcome not in ("failed", "rejected")


def _refresh(
    home: Home, name: str, kafka: str | None, again: bool, run: "partial[run_log.RunRecord]"
) -> run_log.RunRecord:
    if name == ENTITIES:
        return distil_entities.refresh(home, kafka, again, run)
    snapshot = _snapshot(home, name, kafka, again, locked=True)
    live, decision = snapshot.live, snapshot.decision
    _say(name, decision)
    run = partial(run, decision=decision.action, reason=decision.reason)
    if decision.action == "rebuild":
        ensure_model(home, name)
        return run(outcome="promoted", model=(home.registry.live(name) or live).card.model)
    if decision.action == "nothing":
        # A version that missed the gate stays a matter for a person. One rolled back does not.
        verdict = decision.tried.config_as(TrainedConfig).gate if decision.tried else None
        if decision.tried and verdict and not verdict.passed:
            return run(outcome="rejected", model=decision.tried.card.model)
        return run(outcome="unchanged", model=live.card.model)

    from tagwell.services.train import train_and_promote
    from tagwell_trainers.pipeline import TrainingRequest

    task, settings = home.task(name), home.settings
    check_enough(snapshot.examples, task.multi_label)
    request = TrainingRequest(
        name,
        task,
        current_taxonomy(home, name),
        snapshot.examples,
        live.trained.method if live.trained else settings.refresh.method,
        settings.training,
        settings.models,
        start=live if decision.action == "continue" else None,
        sample=sample_if_any(home, name, task, kafka),
        most_lost=settings.refresh.most_lost,
    )
    outcome = train_and_promote(
        home, request, replaces_taxonomy=False, attended=run.keywords["trigger"] == "command"
    )
    _prune(home, name)
    return run(
        reason=f"{decision.reason}; {outcome.verdict.reason}",
        outcome="promoted" if outcome.verdict.passed else "rejected",
        model=outcome.manifest.card.model,
        scores=outcome.manifest.scores,
        changed=outcome.preview and round(outcome.preview.changed / outcome.preview.records, 3),
    )


def _prune(home: Home, name: str) -> None:
    """Remove the oldest versions that refreshes made. What a person trained always stays."""
    made = [x.model for x in run_log.read(home) if x.task == name and x.decision in TRAINS]
    old, registry = set(made[: -home.settings.refresh.kept_versions]), home.registry
    versions = [registry.manifest(name, version) for version in registry.versions(name)]
    gone = [x for x in versions if x.card.model in old and registry.remove(x)]
    needed = {x.data_hash for x in versions if x not in gone}
    for version in (x for x in gone if x.data_hash not in needed):
        example_store.forget(home.training_folder(name), version)


def _snapshot(home: Home, name: str, kafka: str | None, again: bool, *, locked: bool) -> Snapshot:
    if home.registry.live(name) is None:
        ensure_model(home, name)
    task, taxonomy, registry = home.task(name), current_taxonomy(home, name), home.registry

    async def read() -> list[TrainingExample]:
        async with open_log(home, kafka) as log:
            if locked:
                # A replay may have brought a forgotten person's text back.
                await remove_examples(home, log, name)
            return await standing_examples(log, name)

    corrections = asyncio.run(read())
    versions = {x: registry.manifest(name, x) for x in registry.versions(name)}
    live = versions[registry.pointer(name).history[-1]]
    check_ids(home, name, taxonomy)
    earlier = example_store.recall_all(home.training_folder(name), live, taxonomy)
    examples = with_corrections(earlier, corrections, taxonomy, task.multi_label)
    tried = [] if again else list(versions.values())
    decision = decide(task, taxonomy, examples, earlier, live, tried, home.settings.refresh)
    return Snapshot(live, examples, decision)


def _say(name: str, decision: RefreshDecision) -> None:
    say(printable(f"{name}: {PLANS[decision.action]}: {decision.reason}."))
