"""Accepts a run's proposals: the taxonomy changes, and the task's model learns the new topics."""

import os
from collections.abc import Sequence
from pathlib import Path

from more_itertools import chunked

from tagwell.cli.terminal import counting, say
from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.discovery import run_store
from tagwell.services.discovery.pseudo_labels import LiveModel
from tagwell.services.promotion_preview import sample_if_any
from tagwell.services.taxonomy.edit import current_taxonomy, go_live, record_and_say
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data import example_store
from tagwell_trainers.discovery import proposals
from tagwell_trainers.discovery.distilling import examples_for
from tagwell_trainers.discovery.run import DiscoveryRun, read_members


def accept(
    home: Home,
    name: str,
    folder: Path | None,
    chosen: Sequence[str],
    *,
    everything: bool,
    replace: bool,
    method: str | None,
) -> None:
    folder, run = run_store.open_run(home, name, folder)
    if replace and run.abstained:
        raise TagwellError("--replace would retire every label that the task is sure of.")
    if replace and run.vertical:
        raise TagwellError("--replace would retire the topics of every other vertical.")
    with training_lock(home, name):
        ensure_model(home, name)
        old = current_taxonomy(home, name)
        pending = proposals.pending(run, old)
        usual = [x for x in pending if everything or x.kind == "new"]
        accepted = proposals.choose(pending, chosen) if chosen else usual
        new = proposals.apply(run, old, accepted)
        new = _only_discovered(run, new) if replace else new
        live = home.registry.live(name)
        # Before the gate, which a person may overrule: its ids must then be kept all the same.
        if not run.abstained:
            run_store.remember(folder, run_store.accepted(home, name, run.vertical))
        # What a day-one model abstained on is too little to learn its other labels from.
        learns = not run.abstained or bool(live and live.data_hash)
        if learns and any(x.kind in ("new", "back", "split") for x in accepted):
            _distil(home, name, folder, run, new, method)
            record_and_say(home, name, old, new, "discovery")
        else:
            go_live(home, name, old, new, "discovery")
    if left := proposals.pending(run, new):
        say(f"Proposals still open: {len(left):,}. Name one to accept it, or add --all.")


def _only_discovered(run: DiscoveryRun, taxonomy: Taxonomy) -> Taxonomy:
    found = taxonomy.current(run.labels)
    kept = {*found, *(above.id for label in found for above in taxonomy.ancestors(label))}
    return edits.retire(taxonomy, [label.id for label in taxonomy if label.id not in kept])


def _distil(
    home: Home, name: str, folder: Path, run: DiscoveryRun, taxonomy: Taxonomy, method: str | None
) -> None:
    from tagwell.services.train import emit_summary, train_and_promote
    from tagwell_trainers.data.examples import check_enough
    from tagwell_trainers.pipeline import TrainingRequest

    task, live, members = home.task(name), home.registry.live(name), read_members(folder)
    earlier = example_store.recall_all(home.training_folder(name), live, taxonomy) if live else []
    discovered = frozenset(taxonomy.current(run.labels))
    opinions: list[tuple[str, ...]] = [()] * len(members)
    if not run.abstained and any(label.id not in discovered for label in taxonomy):
        model, texts = LiveModel(home, name), counting((x.text for x in members), "documents")
        opinions = [labels for some in chunked(texts, 64) for labels in model.labels(some)]
    if run.abstained:
        # That the task was unsure of a text does not show that it has no label.
        members = [x for x in members if taxonomy.current(x.topics)]
        opinions = [()] * len(members)
    examples = examples_for(members, opinions, discovered, earlier, taxonomy, task.multi_label)
    check_enough(examples, task.multi_label)

    taught = {label for example in examples for label in example.labels}
    if rest := [x.id for x in taxonomy if x.id not in taught and not taxonomy.children(x.id)]:
        say(
            f"{len(rest):,} labels, such as {rest[0]!r}, have no document here, so the model will "
            "seldom give them."
        )
    say(f"Teaching {name} {len(taught):,} labels from {len(examples):,} texts.")
    method = method or (live.trained.method if live and live.trained else "fast")
    settings = home.settings
    sample = sample_if_any(home, name, task, os.environ.get("TAGWELL_KAFKA"))
    request = TrainingRequest(
        name, task, taxonomy, examples, method, settings.training, settings.models, sample=sample
    )
    emit_summary(home, outcome := train_and_promote(home, request, replaces_taxonomy=True))
    if not outcome.verdict.passed:
        raise TagwellError(
            "The taxonomy is unchanged, since the new model did not pass the gate. Discover on "
            "more documents, or add --replace to keep only the discovered topics."
        )
