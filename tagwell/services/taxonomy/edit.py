"""Edits a task's taxonomy, and makes a model live that answers in it, with no training."""

from collections.abc import Callable, Collection, Sequence

from more_itertools import unique_justseen

from tagwell.config.home import Home
from tagwell.config.task_sync import training_lock
from tagwell.readers.taxonomies import read_taxonomy
from tagwell.reporting import Reporter, printable
from tagwell.services.bootstrap_models import ensure_model
from tagwell.services.promote import Promotion, PromotionCause, promote, promote_zero_shot
from tagwell_models.classifiers.added_labels.versions import base_taxonomy
from tagwell_models.classifiers.trained.ensemble import read_ensemble
from tagwell_models.classifiers.trained.prior import PRIOR
from tagwell_models.model_config import TrainedConfig
from tagwell_models.registry import Manifest, read_version_taxonomy
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.data.labels import check_meanings
from tagwell_trainers.prior import prepare_prior
from tagwell_trainers.relabel import relabel

MAX_REPORTED_CHANGES = 20


def rename_label(
    home: Home, task: str, label: str, name: str, reporter: Reporter, description: str | None = None
) -> Promotion | None:
    """Give a label another name. Like every edit, it returns None if nothing changed."""
    return _edit(
        home, task, "rename", lambda old: edits.rename(old, label, name, description), reporter
    )


def merge_labels(
    home: Home, task: str, labels: Sequence[str], into: str, reporter: Reporter
) -> Promotion | None:
    return _edit(home, task, "merge", lambda old: edits.merge(old, labels, into), reporter)


def retire_labels(
    home: Home, task: str, labels: Sequence[str], reporter: Reporter
) -> Promotion | None:
    return _edit(home, task, "retire", lambda old: edits.retire(old, labels), reporter)


def import_taxonomy(home: Home, task: str, file: str, reporter: Reporter) -> Promotion | None:
    """Replace the taxonomy by a file's. The labels that the file lacks are retired."""

    def change(old: Taxonomy) -> Taxonomy:
        new = read_taxonomy(file)
        check_ids(home, task, new)
        return edits.keep_ids(new, old)

    return _edit(home, task, "import", change, reporter)


def _edit(
    home: Home, task: str, cause: str, change: Callable[[Taxonomy], Taxonomy], reporter: Reporter
) -> Promotion | None:
    home.task(task)
    with training_lock(home, task):
        old = current_taxonomy(home, task)
        return apply_taxonomy(home, task, old, change(old), cause, reporter)


def current_taxonomy(home: Home, name: str) -> Taxonomy:
    """Read the task's file. A label that the model has, but the file has lost, is retired."""
    written = home.taxonomy(name)
    live = home.registry.live(name)
    if live and live.data_hash:
        return edits.keep_ids(written, home.registry.taxonomy(live))
    return written


def check_ids(home: Home, name: str, taxonomy: Taxonomy) -> None:
    """Refuse an id with a new meaning. One that a taxonomy dropped may still be on records."""
    registry = home.registry
    served = (registry.manifest(name, version) for version in registry.pointer(name).history)
    distinct = unique_justseen(served, key=lambda manifest: manifest.taxonomy)
    known = [registry.taxonomy(manifest) for manifest in distinct]
    written = home.taxonomy(name) if name in home.settings.tasks else taxonomy
    # The task's file can't vouch for itself.
    if not set(written.labels) <= set(taxonomy.labels):
        known.append(written)
    check_meanings(taxonomy, known)


def apply_taxonomy(
    home: Home, name: str, old: Taxonomy, new: Taxonomy, cause_name: str, reporter: Reporter
) -> Promotion | None:
    """Make a version live that answers in `new`. The caller holds the task's `training_lock`."""
    if new.labels == old.labels:
        reporter.notice("Nothing changed.")
        return None
    # So that a rollback has a version to go back to.
    ensure_model(home, name)
    cause = PromotionCause(cause_name, replaces_taxonomy=True, old_taxonomy=old)
    registry = home.registry
    live = registry.live(name)
    if live and live.data_hash:
        manifest = relabel_trained(home, live, new)
        ensemble = read_ensemble(registry.folder(manifest))
        unlearnt = [] if ensemble.has_prior else leaves_not_in(new, new.current(ensemble.labels))
        if unlearnt:
            reporter.notice(
                f"The model has not learnt {len(unlearnt):,} labels, such as {unlearnt[0]!r}."
            )
        promotion = promote(home, manifest, cause, reporter)
    else:
        promotion = promote_zero_shot(home, name, new, cause, reporter)
    report_label_changes(promotion, reporter)
    model = promotion.live.card.model
    reporter.notice(f"{model} is live. `tagwell models rollback {name}` undoes this.")
    return promotion


def relabel_trained(home: Home, live: Manifest, new: Taxonomy) -> Manifest:
    """Copy a trained version under a new taxonomy. If that adds labels, it gets a new prior."""
    registry = home.registry
    known = read_version_taxonomy(registry.folder(live))
    base = base_taxonomy(registry, live.name, new)
    if all(label.id in known for label in base):
        return relabel(registry, live, new)
    task = live.config_as(TrainedConfig).task
    examples = home.starter_examples(base)
    with registry.draft() as scratch:
        prior = scratch / PRIOR
        prepare_prior(prior, registry, live.name, task, base, home.settings.models, examples)
        return relabel(registry, live, new, prior)


def leaves_not_in(taxonomy: Taxonomy, ids: Collection[str]) -> list[str]:
    """Return the ids of the labels that have no children and are not among `ids`."""
    leaves = (label.id for label in taxonomy if not taxonomy.children(label.id))
    return [leaf for leaf in leaves if leaf not in ids]


def report_label_changes(promotion: Promotion, reporter: Reporter) -> None:
    for entry in promotion.label_changes[:MAX_REPORTED_CHANGES]:
        reporter.notice(printable(f"  {entry.label}: {entry.change}"))
    remaining = len(promotion.label_changes) - MAX_REPORTED_CHANGES
    if remaining > 0:
        reporter.notice(f"  and {remaining:,} more: see `tagwell taxonomy history`.")
