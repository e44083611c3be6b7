"""The changes that the console can make to a task, each with its preview.

Their services train or load models, so they are imported only by the process that calls them.
"""

import os
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tagwell.config.home import Home
from tagwell.reporting import Reporter
from tagwell.services.taxonomy import lineage
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.registry import Manifest
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Taxonomy

MAX_LISTED_LABELS = 30
LOWEST_PRIORITY = 19
RETAGGING = "The task's records are tagged again. Corrections stay."
REVERSIBLE = "Rolling back the new version, in Health, undoes this."


class StalePage(TagwellError):
    """The task has changed since the person looked at it."""


def task_state(home: Home, task: str) -> str:
    """Return a digest that differs after a promotion, a rollback, an edit or a discovery run."""
    keys = home.store.keys(f"discovery/{task}/latest")
    if task in home.settings.tasks:
        keys.append(home.taxonomy_key(home.task(task)))
    modified = [home.store.modified_at(key) or 0 for key in keys]
    return digest(home.registry.pointer(task).epoch, *modified)


def check_state(home: Home, task: str, state: str | None) -> None:
    """Raise StalePage unless the task is still in this state. None stands for any state."""
    if state is not None and state != task_state(home, task):
        raise StalePage(
            f"Nothing was changed, because {task} has changed since this page showed it. "
            "Look at it again, and then decide."
        )


@dataclass(frozen=True)
class Change(ABC):
    """A change to one task. Its preview and its result are lines in plain words."""

    task: str
    kafka: str | None
    preview_loads_models: ClassVar[bool] = False

    @property
    @abstractmethod
    def title(self) -> str:
        """What the list of changes calls it."""

    @property
    @abstractmethod
    def command(self) -> str:
        """The command that makes the same change."""

    @abstractmethod
    def preview(self, home: Home) -> list[str]:
        """Say what would change, or raise the error with which the change would fail."""

    @abstractmethod
    def apply(self, home: Home) -> list[str]:
        """Make the change, and say what it did."""

    def apply_if_unchanged(self, state: str | None, home: Home) -> list[str]:
        """Check the state once more, since the change's process takes seconds to start."""
        check_state(home, self.task, state)
        return self.apply(home)


@dataclass(frozen=True)
class Promote(Change):
    version: int
    preview_loads_models = True

    @property
    def title(self) -> str:
        return f"Promote {self.task}@{self.version}"

    @property
    def command(self) -> str:
        return f"models promote {self.task} {self.version}"

    def preview(self, home: Home) -> list[str]:
        from tagwell.services.promote import loadable_version
        from tagwell.services.promotion_preview import describe_preview, preview_version

        version = loadable_version(home, self.task, self.version)
        sampled = preview_version(home, version, self.kafka, Reporter())
        effects = describe_preview(sampled).split("\n") if sampled else []
        return [*_describe_switch(home, version), *map(str.strip, effects), RETAGGING]

    def apply(self, home: Home) -> list[str]:
        from tagwell.services.promote import PromotionCause, loadable_version, promote

        version = loadable_version(home, self.task, self.version)
        previous = promote(home, version, PromotionCause("promote"), Reporter()).previous
        return _describe_result(home, self.task, previous)


@dataclass(frozen=True)
class Rollback(Change):
    @property
    def title(self) -> str:
        return f"Roll back {self.task}"

    @property
    def command(self) -> str:
        return f"models rollback {self.task}"

    def preview(self, home: Home) -> list[str]:
        home.check_model(self.task)
        history = home.registry.pointer(self.task).history
        if len(history) < 2:
            raise TagwellError(f"No earlier version of {self.task} was live.")
        return [*_describe_switch(home, home.registry.manifest(self.task, history[-2])), RETAGGING]

    def apply(self, home: Home) -> list[str]:
        from tagwell.services.promote import rollback

        return _describe_result(home, self.task, rollback(home, self.task, Reporter()).previous)


@dataclass(frozen=True)
class Rename(Change):
    label: str
    name: str

    @property
    def title(self) -> str:
        return f"Rename a label of {self.task}"

    @property
    def command(self) -> str:
        return f"taxonomy rename --task={self.task} {self.label} {self.name}"

    def preview(self, home: Home) -> list[str]:
        old = home.taxonomy(self.task)
        return _describe_edit(old, edits.rename(old, self.label, self.name, None))

    def apply(self, home: Home) -> list[str]:
        from tagwell.services.taxonomy.edit import rename_label

        previous = home.registry.live(self.task)
        rename_label(home, self.task, self.label, self.name, Reporter())
        return _describe_result(home, self.task, previous)


@dataclass(frozen=True)
class Merge(Change):
    label: str
    into: str

    @property
    def title(self) -> str:
        return f"Merge a label of {self.task}"

    @property
    def command(self) -> str:
        return f"taxonomy merge --task={self.task} --into={self.into} {self.label}"

    def preview(self, home: Home) -> list[str]:
        old = home.taxonomy(self.task)
        return _describe_edit(old, edits.merge(old, [self.label], self.into))

    def apply(self, home: Home) -> list[str]:
        from tagwell.services.taxonomy.edit import merge_labels

        previous = home.registry.live(self.task)
        merge_labels(home, self.task, [self.label], self.into, Reporter())
        return _describe_result(home, self.task, previous)


@dataclass(frozen=True)
class Accept(Change):
    """Accepts proposals. A single new topic may also get a `name`, or be merged `into` a label."""

    proposals: list[str]
    name: str | None = None
    into: str | None = None

    @property
    def title(self) -> str:
        return f"Accept proposals for {self.task}"

    @property
    def command(self) -> str:
        return f"taxonomy accept --task={self.task} {' '.join(self.proposals)}"

    def preview(self, home: Home) -> list[str]:
        from tagwell.services.discovery.run_store import open_run
        from tagwell.services.taxonomy.edit import current_taxonomy
        from tagwell_trainers.discovery import proposals

        _, run = open_run(home, self.task, None)
        old = current_taxonomy(home, self.task)
        chosen = proposals.choose(proposals.pending(run, old), self.proposals)
        new = proposals.apply(run, old, chosen)
        if (self.name or self.into) and [proposal.kind for proposal in chosen] != ["new"]:
            raise TagwellError(
                "Only a single new topic can be renamed or merged as it is accepted."
            )
        if self.name:
            new = edits.rename(new, self._topic, self.name, None)
        if self.into:
            new = edits.merge(new, [self._topic], self.into)
        moved = sum(proposal.records for proposal in chosen)
        lines = [*_describe_labels(old, new), f"It moves {moved:,} of the records in the run."]
        if self.name or self.into:
            return [*lines, RETAGGING, "It makes two versions, so two rollbacks undo it."]
        return [*lines, RETAGGING, REVERSIBLE]

    def apply(self, home: Home) -> list[str]:
        from tagwell.services.taxonomy.accept_proposals import accept_proposals
        from tagwell.services.taxonomy.edit import merge_labels, rename_label

        # A name that is taken must fail the change before its first half is made.
        self.preview(home)
        previous = home.registry.live(self.task)
        accept_proposals(home, self.task, self.proposals, Reporter(), kafka=self.kafka)
        # The task may have another taxonomy file now.
        home = Home.open(home.path)
        if self.name:
            rename_label(home, self.task, self._topic, self.name, Reporter())
        if self.into:
            merge_labels(home, self.task, [self._topic], self.into, Reporter())
        return _describe_result(home, self.task, previous)

    @property
    def _topic(self) -> str:
        return self.proposals[0].removeprefix("new:")


@dataclass(frozen=True)
class Discover(Change):
    """Runs discovery as the scheduler does: on all pages, or on what another task is unsure of."""

    @property
    def title(self) -> str:
        return f"Discovery for {self.task}"

    @property
    def command(self) -> str:
        return f"discover --task={self.task}"

    def preview(self, home: Home) -> list[str]:
        stream = home.task(self.task).stream
        if stream is None:
            raise TagwellError(f"{self.task} has no stream, and so no records to read.")
        records = "all pages" if stream == "pages" else f"the {stream} that the task is unsure of"
        return [
            f"Discovery reads {records}, which can take minutes.",
            "Its proposals replace the open ones. No label changes until you accept one.",
        ]

    def apply(self, home: Home) -> list[str]:
        from tagwell.services.discovery.discover import DiscoverOptions, discover_topics

        os.nice(LOWEST_PRIORITY)
        options = DiscoverOptions(
            task=self.task,
            method="clusters",
            topics=None,
            previous=None,
            afresh=False,
            vertical=None,
            abstained=home.task(self.task).stream != "pages",
            template=None,
            llm=True,
            kafka=self.kafka,
        )
        with tempfile.TemporaryDirectory(prefix=".discovery-", dir=home.path) as out:
            found = discover_topics(home, None, Path(out), options, Reporter())
        return [f"Read {found.run.documents:,} records. Proposals: {len(found.proposals):,}."]


def _describe_switch(home: Home, version: Manifest) -> list[str]:
    live = home.registry.live(version.name)
    if live is None:
        return [f"{version.card.model} goes live."]
    labels = _describe_labels_between(home, live, version)
    return [f"{version.card.model} goes live in place of {live.card.model}.", *labels]


def _describe_edit(old: Taxonomy, new: Taxonomy) -> list[str]:
    labels = _describe_labels(old, new)
    if not labels:
        raise TagwellError("That would change nothing.")
    return [*labels, RETAGGING, REVERSIBLE]


def _describe_result(home: Home, task: str, previous: Manifest | None) -> list[str]:
    live = home.registry.live(task)
    if live is None or live == previous:
        return ["Nothing changed."]
    labels = _describe_labels_between(home, previous, live) if previous else []
    return [f"{live.card.model} is live.", *labels]


def _describe_labels_between(home: Home, old: Manifest, new: Manifest) -> list[str]:
    if new.name not in home.settings.tasks:
        return []
    return _describe_labels(home.registry.taxonomy(old), home.registry.taxonomy(new))


def _describe_labels(old: Taxonomy, new: Taxonomy) -> list[str]:
    lines = lineage.describe(old, new)
    if len(lines) <= MAX_LISTED_LABELS:
        return lines
    return [
        *lines[:MAX_LISTED_LABELS],
        f"Other changes to labels: {len(lines) - MAX_LISTED_LABELS:,}.",
    ]
