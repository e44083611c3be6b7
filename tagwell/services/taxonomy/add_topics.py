"""Adds discovered topics to a task's live model, each as a head of its own, with no training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tagwell.config.home import Home
from tagwell.reporting import Reporter, printable
from tagwell.services.promote import PromotionCause, promote
from tagwell.services.promotion_preview import describe_preview, preview_version
from tagwell.services.taxonomy.edit import relabel_trained, report_label_changes
from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.added_labels.versions import base_taxonomy, publish_with_heads
from tagwell_models.classifiers.zero_shot.build import publish_task_model
from tagwell_models.registry import Manifest, read_version_taxonomy
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_trainers.discovery.proposals import Proposal
from tagwell_trainers.discovery.run_files import DiscoveryRun
from tagwell_trainers.discovery.topic_heads import FittedHead, UnsoundTopic
from tagwell_trainers.discovery.topic_learner import open_learner


class TopicScores(msgspec.Struct, frozen=True):
    recall: float
    false_positive_rate: float
    held_out_f1: float


class AddedTopicsSummary(msgspec.Struct, frozen=True, kw_only=True):
    """What `tagwell taxonomy accept` prints as JSON."""

    model: str
    promoted: bool = True
    added: dict[str, TopicScores]
    refused: dict[str, str]
    """The reason for each proposal that was left out."""


@dataclass(frozen=True)
class LearntTopics:
    fitted: list[FittedHead]
    exports: dict[str, Path]
    """The folder of the heads' encoder, by its identity."""
    refused: dict[str, str]

    def refusals(self) -> list[str]:
        return [printable(f"{x} is refused: {reason}.") for x, reason in self.refused.items()]


def learn_topics(
    home: Home, folder: Path, run: DiscoveryRun, accepted: Sequence[Proposal], reporter: Reporter
) -> LearntTopics:
    """Fit a head for each label that the proposals add. A split needs all its parts to be sound."""
    unsure_below = home.task(run.task).precision if run.abstained else None
    learner = open_learner(folder, home.settings.models, unsure_below)
    topics = run.topics_by_id
    fitted = []
    refused: dict[str, str] = {}
    for proposal in reporter.counting(accepted, "proposals"):
        try:
            fitted += [learner.learn(topics[label]) for label in proposal.added_labels]
        except UnsoundTopic as error:
            refused[proposal.id] = str(error)
    return LearntTopics(fitted, {learner.encoder.identity: learner.encoder_folder}, refused)


def add_topics(
    home: Home,
    name: str,
    old: Taxonomy,
    new: Taxonomy,
    learnt: LearntTopics,
    kafka: str | None,
    reporter: Reporter,
) -> AddedTopicsSummary:
    """Make a version live that answers in `new`. The caller holds the task's `training_lock`."""
    registry = home.registry
    live = registry.live(name)
    if live is None:
        raise TagwellError(f"{name} has no live model to add topics to.")
    adding = [label.id for label in new.labels if label.id not in old]
    base = _base_version(home, live, base_taxonomy(registry, name, new, adding=adding))
    fitted = [each for each in learnt.fitted if each.head.label in new]
    heads = [each.head for each in fitted]
    version = publish_with_heads(registry, base, new, heads, learnt.exports)
    if base is not live:
        registry.remove(base)
    preview = preview_version(home, version, kafka, reporter)
    if preview:
        reporter.notice(describe_preview(preview))
    cause = PromotionCause("discovery", replaces_taxonomy=True, old_taxonomy=old)
    report_label_changes(promote(home, version, cause, reporter), reporter)
    reporter.notice(f"{version.card.model} is live. `tagwell models rollback {name}` undoes this.")
    added = {
        each.head.label: TopicScores(
            round(each.recall, 3), round(each.false_positive_rate, 4), round(each.f1, 3)
        )
        for each in fitted
    }
    return AddedTopicsSummary(model=version.card.model, added=added, refused=learnt.refused)


def _base_version(home: Home, live: Manifest, taxonomy: Taxonomy) -> Manifest:
    """Return the live version, or publish another if its own labels are merged or retired too."""
    registry = home.registry
    if taxonomy.version == read_version_taxonomy(registry.folder(live)).version:
        return live
    if live.trained:
        return relabel_trained(home, live, taxonomy)
    task = home.task(live.name)
    examples = home.starter_examples(taxonomy)
    return publish_task_model(registry, live.name, task, taxonomy, home.settings.models, examples)
