"""Makes a version live, or rolls it back.

Every command that chooses a version comes here. Only the zero-shot and entity models that
`bootstrap_models` builds from the home's own files go live without it.

The steps are always these, under the model's `promotion_lock`:

1. The registry's pointer moves. A version is whole in the registry, so a crash after this is safe.
2. The lineage records what the change did to each label.
3. The task's settings and taxonomy file follow the version (`config.task_sync`).
"""

from dataclasses import dataclass

from tagwell.config.home import Home
from tagwell.config.task_sync import sync_task
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import ensure_zero_shot
from tagwell.services.promotion_preview import describe_preview, preview_version
from tagwell.services.taxonomy import lineage
from tagwell_core.errors import TagwellError
from tagwell_models.model_config import EntityConfig
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.evaluation.preview import Preview


@dataclass(frozen=True)
class Promotion:
    """The version that is now live, the one that was, and what that did to the labels."""

    live: Manifest
    previous: Manifest | None
    label_changes: list[lineage.LineageEntry]


@dataclass(frozen=True)
class PromotionCause:
    """What brings a version live, and what that allows the promotion to overwrite."""

    name: str
    """The cause that the lineage shows, such as `train` or `merge`."""
    replaces_taxonomy: bool = False
    """Whether the task's taxonomy file is replaced even if the user has edited it."""
    old_taxonomy: Taxonomy | None = None
    """What the lineage compares with, if not the previous version's taxonomy."""
    task_at_start: Task | None = None
    """After training, the task as the settings had it when the run began."""


def promote(home: Home, version: Manifest, cause: PromotionCause, reporter: Reporter) -> Promotion:
    """Make a published version live."""
    with home.registry.promotion_lock(version.name):
        previous = home.registry.live(version.name)
        home.registry.promote(version.name, version.version)
        return _sync_and_record(home, version, previous, cause, reporter)


def promote_zero_shot(
    home: Home, name: str, taxonomy: Taxonomy, cause: PromotionCause, reporter: Reporter
) -> Promotion:
    """Build the task's zero-shot version for a taxonomy, and make it live."""
    with home.registry.promotion_lock(name):
        previous = home.registry.live(name)
        # The builder moves the pointer itself, under the lock that keeps two builds apart.
        live = ensure_zero_shot(home, name, taxonomy)
        return _sync_and_record(home, live, previous, cause, reporter)


def rollback(home: Home, name: str, reporter: Reporter) -> Promotion:
    """Make the version that was live before this one live again."""
    home.check_model(name)
    with home.registry.promotion_lock(name):
        previous = home.registry.live(name)
        live = home.registry.rollback(name)
        promotion = _sync_and_record(home, live, previous, PromotionCause("rollback"), reporter)
    reporter.notice(f"{live.card.model} is live.")
    return promotion


def promote_version(
    home: Home, name: str, version: int | None, kafka: str | None, reporter: Reporter
) -> Promotion:
    """Make a version live, whatever the gate said. With no `version`, it is the newest."""
    manifest = loadable_version(home, name, version)
    _report_preview(home, manifest, kafka, reporter)
    promotion = promote(home, manifest, PromotionCause("promote"), reporter)
    reporter.notice(f"{manifest.card.model} is live.")
    return promotion


def preview_promotion(
    home: Home, name: str, version: int | None, kafka: str | None, reporter: Reporter
) -> Preview:
    """Return what `promote_version` would change on a sample of live records."""
    preview = _report_preview(home, loadable_version(home, name, version), kafka, reporter)
    if preview is None:
        raise TagwellError(f"{name} has no live records to preview the change on.")
    return preview


def _sync_and_record(
    home: Home, live: Manifest, previous: Manifest | None, cause: PromotionCause, reporter: Reporter
) -> Promotion:
    """Take steps 2 and 3, once the pointer has moved."""
    changes = []
    if previous and live.name in home.settings.tasks:
        old = cause.old_taxonomy or home.registry.taxonomy(previous)
        changes = lineage.record(home, live.name, old, home.registry.taxonomy(live), cause.name)
    if not isinstance(live.config, EntityConfig):
        sync_task(
            home,
            live,
            previous,
            reporter,
            replace_taxonomy=cause.replaces_taxonomy,
            task_at_start=cause.task_at_start,
        )
    return Promotion(live, previous, changes)


def loadable_version(home: Home, name: str, version: int | None) -> Manifest:
    """Return a version, by default the newest, having checked that it loads."""
    home.check_model(name)
    registry = home.registry
    if version is None:
        version = max(registry.versions(name), default=1)
    manifest = registry.manifest(name, version)
    # A version that does not load would stop the streams.
    load_predictor(registry, manifest, home.settings.models)
    return manifest


def _report_preview(
    home: Home, version: Manifest, kafka: str | None, reporter: Reporter
) -> Preview | None:
    preview = preview_version(home, version, kafka, reporter)
    if preview:
        reporter.notice(describe_preview(preview))
    return preview
