"""Makes an edited taxonomy live, with a model that answers in it and no training."""

from collections.abc import Callable

from more_itertools import unique_justseen

from tagwell.cli.terminal import printable, say
from tagwell.config.home import Home
from tagwell.config.task_sync import adopt, training_lock
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.taxonomy import lineage
from tagwell_models.classifiers.trained.ensemble import read_ensemble
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.labels import check_meanings
from tagwell_trainers.relabel import relabel

MAX_SAID = 20


def edit(home: Home, name: str, change: Callable[[Taxonomy], Taxonomy], cause: str) -> None:
    home.task(name)
    with training_lock(home, name):
        old = current_taxonomy(home, name)
        go_live(home, name, old, change(old), cause)


def current_taxonomy(home: Home, name: str) -> Taxonomy:
    """The task's file. A label that was deleted from it, but that the model has, is retired."""
    written, live = home.taxonomy(name), home.registry.live(name)
    return (
        edits.keep_ids(written, home.registry.taxonomy(live))
        if live and live.data_hash
        else written
    )


def check_ids(home: Home, name: str, taxonomy: Taxonomy) -> None:
    """Refuse an id with a new meaning. One that a taxonomy dropped may still be on records."""
    registry = home.registry
    served = (registry.manifest(name, version) for version in registry.pointer(name).history)
    known = [*map(registry.taxonomy, unique_justseen(served, key=lambda x: x.taxonomy))]
    own = home.taxonomy(name) if name in home.settings.tasks else taxonomy
    # The task's file can't vouch for itself.
    if not set(own.labels) <= set(taxonomy.labels):
        known.append(own)
    check_meanings(taxonomy, known)


def go_live(home: Home, name: str, old: Taxonomy, new: Taxonomy, cause: str) -> None:
    """The caller holds the task's `training_lock`."""
    if new.labels == old.labels:
        say("Nothing changed.")
        return
    # So that a rollback has a version to go back to.
    ensure_model(home, name)
    registry = home.registry
    before = registry.live(name)
    if before and before.data_hash:
        manifest = relabel(registry, before, new)
        registry.promote(name, manifest.version)
        taught = new.current(read_ensemble(registry.folder(manifest)).labels)
        if untaught := [x.id for x in new if x.id not in taught and not new.children(x.id)]:
            say(f"The model has not learnt {len(untaught):,} labels, such as {untaught[0]!r}.")
    else:
        manifest = ensure_task_model(registry, name, home.task(name), new, home.settings.models)
    adopt(home, manifest, before, replace_taxonomy=True)
    record_and_say(home, name, old, new, cause)
    say(f"{manifest.card.model} is live. `tagwell models rollback {name}` undoes this.")


def record_and_say(home: Home, name: str, old: Taxonomy, new: Taxonomy, cause: str) -> None:
    entries = lineage.record(home, name, old, new, cause)
    for entry in entries[:MAX_SAID]:
        say(printable(f"  {entry.label}: {entry.change}"))
    if entries[MAX_SAID:]:
        say(f"  and {len(entries) - MAX_SAID:,} more: see `tagwell taxonomy history`.")
