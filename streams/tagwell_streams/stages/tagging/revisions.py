"""Builds the events that a change to a record causes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import msgspec

from tagwell_models.languages import detect_language
from tagwell_models.results import FoundEntity, ScoredLabel, Tag
from tagwell_streams.events import (
    ENRICHED,
    Account,
    Change,
    Entity,
    EntityEvent,
    PageEnriched,
    RegistrationEnriched,
    TopicEvent,
    ViewedPage,
    event_id,
)
from tagwell_streams.log import Output
from tagwell_streams.messages import PageChange
from tagwell_streams.stages.tagging.mentions import EntityInput
from tagwell_streams.stages.tagging.records import Body

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True)
class Revision:
    """One published state of a record."""

    stream: str
    key: str
    rev: int
    at: datetime
    tags: dict[str, Tag]
    body: Body | None
    """None if the record is deleted."""
    account: Account | None = None

    def outputs(self, old_tags: dict[str, Tag], old: Body | None, inferred: bool) -> list[Output]:
        """Return the events of the change from the old tags and body to this revision."""
        outputs = [*self._topic_events(old_tags), *self._entity_events(old)]
        if self.stream == "pages":
            outputs.append(PageChange(self.key, self.rev, self.viewed_page()).to("page-views"))
        return [*outputs, self.enriched(inferred)]

    def enriched(self, inferred: bool) -> Output:
        """Return the enriched event, or the tombstone if the record is deleted."""
        stream = f"{self.stream}.enriched"
        if self.body is None:
            return Output(stream, self.key.encode(), None)
        source = EntityInput(self.stream, self.body.record)
        event = ENRICHED[self.stream](
            id=event_id(stream, self.key, self.rev),
            key=self.key,
            rev=self.rev,
            at=self.at,
            inferred=inferred,
            record=self.body.record,
            tags=self.tags,
            entities=tuple(map(source.place, self.body.entities)),
        )
        if isinstance(event, PageEnriched):
            event = msgspec.structs.replace(event, language=detect_language(source.text))
        elif isinstance(event, RegistrationEnriched):
            event = msgspec.structs.replace(event, account=self.account)
        return event.to(stream, self.key)

    def viewed_page(self) -> ViewedPage | None:
        """Return what an enriched view says of this page, or None if it is deleted."""
        if self.body is None:
            return None
        record = self.body.record
        entities = tuple(_entities(self.body).values())
        return ViewedPage(
            self.key, self.rev, record.get("title"), record.get("vertical"), self.tags, entities
        )

    def _topic_events(self, old_tags: dict[str, Tag]) -> Iterator[Output]:
        for change, (task, _), (label, model) in _changes(_labels(old_tags), _labels(self.tags)):
            identity = event_id("events.topics", self.key, self.rev, self.stream, task, label.id)
            event = TopicEvent(
                identity, self.key, self.rev, self.at, self.stream, change, task, label, model
            )
            yield event.to("events.topics", self.key)

    def _entity_events(self, old: Body | None) -> Iterator[Output]:
        for change, _, entity in _changes(_entities(old), _entities(self.body)):
            identity = event_id("events.entities", self.key, self.rev, self.stream, entity.id)
            event = EntityEvent(identity, self.key, self.rev, self.at, self.stream, change, entity)
            yield event.to("events.entities", self.key)


def _changes(old: Mapping[K, V], new: Mapping[K, V]) -> Iterator[tuple[Change, K, V]]:
    """Yield the entries that were lost, and then those that were gained."""
    yield from (("lost", key, value) for key, value in old.items() if key not in new)
    yield from (("gained", key, value) for key, value in new.items() if key not in old)


def _labels(tags: dict[str, Tag]) -> dict[tuple[str, str], tuple[ScoredLabel, str]]:
    """Map each task and label id to the label and the model that gave it."""
    return {
        (task, label.id): (label, tag.model) for task, tag in tags.items() for label in tag.labels
    }


def _entities(body: Body | None) -> dict[str, Entity]:
    found: tuple[FoundEntity, ...] = body.entities if body else ()
    return {
        entity.id: Entity(entity.id, entity.name, entity.type, entity.linked) for entity in found
    }
