"""Runs a projection with Tagwell's entity models, on given panels or on its own profiles."""

import asyncio
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from more_itertools import chunked

from tagwell.audience.interests import Scores, interest_scores, strongest
from tagwell.audience.page_terms import ENTITY
from tagwell.audience.people import load_summaries
from tagwell.audience.profile_terms import term
from tagwell.audience.reader import ROW_BATCH_SIZE, AudienceReader, Rows
from tagwell.audience.saved_segments import saved_segments
from tagwell.audience.segment_conditions import match_members, match_people
from tagwell.config.home import Home
from tagwell.readers.panels import COLUMNS, panel_of
from tagwell.readers.rows import Row, read_rows
from tagwell_core.errors import TagwellError
from tagwell_core.text import fold
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.results import EntityResult
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams.events import TOPIC_TASK
from tagwell_streams.stages.profiles.visitor import MAX_INTERESTS
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.results import Projection

PROFILES = "@profiles"
SEGMENT = "segment"
MAX_ITEM_CHARACTERS = 1000
Side = Literal["source", "destination"]


class PanelUpload(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A panel's file, which JSON carries in base64."""

    file: bytes


PanelInput = list[dict[str, Any]] | PanelUpload | Literal["@profiles"]
"""A panel as the API takes it: rows, a file, or Tagwell's own profiles."""


class UserProbability(msgspec.Struct, frozen=True):
    user: str
    probability: float


def project(
    home: Home, source: Panel, destination: Panel, target: str, validate: bool
) -> Projection:
    """Project the target audience from the source panel onto the destination panel."""
    from tagwell.services.bootstrap_models import OnDemandModels
    from tagwell_trainers.projection.run import run

    models = OnDemandModels(home)

    async def link_entities(texts: Sequence[str]) -> list[frozenset[str]]:
        """Return each item's entity ids. An item may be a bare name, or a sentence with names."""
        found: list[set[str]] = [set() for _ in texts]
        clipped = [text[:MAX_ITEM_CHARACTERS] for text in texts]
        for name in (ENTITIES, COMPANY_NAMES) if texts else ():
            answers = await models.infer(await models.live(name), clipped)
            for ids, answer in zip(found, answers, strict=True):
                if isinstance(answer, EntityResult):
                    ids.update(entity.id for entity in answer.entities)
        return list(map(frozenset, found))

    with asyncio.Runner() as runner:
        return run(
            source, destination, target, lambda texts: runner.run(link_entities(texts)), validate
        )


def user_probabilities(destination: Panel, projection: Projection) -> Rows[UserProbability]:
    """Return each destination user's probability of belonging to the target."""

    def between(start: int, stop: int) -> list[UserProbability]:
        probabilities = projection.probabilities[start:stop].round(6).tolist()
        return list(map(UserProbability, destination.users[start:stop], probabilities))

    return Rows(len(destination.users), between)


def load_panel(reader: AudienceReader, sent: PanelInput, side: Side, target: str) -> Panel:
    """Read a panel that was sent to the API."""
    if isinstance(sent, str):
        return profiles_panel(reader, side, target)
    if isinstance(sent, PanelUpload):
        with tempfile.TemporaryDirectory(dir=reader.store.folder) as folder:
            file = Path(folder) / side
            file.write_bytes(sent.file)
            try:
                return panel_of(read_rows(file, COLUMNS), f"The {side}")
            except TagwellError as error:
                raise TagwellError(str(error).replace(str(file), f"The {side}")) from None
    return panel_of((Row(number, values) for number, values in enumerate(sent, 1)), f"The {side}")


def profiles_panel(reader: AudienceReader, side: Side, target: str) -> Panel:
    """Return Tagwell's people as a panel whose items are written as conditions: `country=DE`.

    A source also has the item `segment=NAME` for each saved segment that the target names. A
    destination is a list of people to reach, so it has only those who allow marketing.
    """
    taxonomies = {task: reader.taxonomy(task) for task in [TOPIC_TASK, *reader.form_tasks]}
    segments = {
        term(SEGMENT, name): match_people(reader, conditions)
        for name, conditions in saved_segments(reader.home).items()
        if side == "source" and fold(term(SEGMENT, name)) in fold(target)
    }
    everyone = match_people(reader, []) if side == "source" else match_members(reader, [])
    today = reader.store.today

    def users() -> Iterator[tuple[str, list[str], float]]:
        for rows in chunked(np.flatnonzero(everyone).tolist(), ROW_BATCH_SIZE):
            topics = interest_scores(reader, rows, today)
            entities = interest_scores(reader, rows, today, ENTITY)
            for row, person in load_summaries(reader.store, rows).items():
                items = _label_items(person.tags | {TOPIC_TASK: _top(topics[row])}, taxonomies)
                items += [term(ENTITY, entity) for entity in _top(entities[row])]
                items += [name for name, members in segments.items() if members[row]]
                yield person.key, items, 1

    panel = Panel.of(users())
    entity_names = reader.store.all("SELECT id, name FROM entities")
    names = {term(ENTITY, entity): name for entity, name in entity_names}
    names |= {term(TOPIC_TASK, topic.id): topic.name for topic in taxonomies[TOPIC_TASK]}
    prefix = term(ENTITY, "")
    entities = {
        item: frozenset([item.removeprefix(prefix)])
        for item in panel.items
        if item.startswith(prefix)
    }
    # A segment's name is no evidence about its members, whatever entities it mentions.
    entities |= dict.fromkeys(segments, frozenset())
    return replace(panel, names=names, entities=entities)


def _top(scores: Scores) -> tuple[str, ...]:
    return tuple(interest.id for interest in strongest([scores], MAX_INTERESTS))


def _label_items(
    labels: Mapping[str, Sequence[str]], taxonomies: Mapping[str, Taxonomy]
) -> list[str]:
    """Return a person's labels with their ancestors, as terms."""
    items = []
    for task, taxonomy in taxonomies.items():
        for label in taxonomy.current(labels.get(task, ())):
            items.append(term(task, label))
            items += [term(task, ancestor.id) for ancestor in taxonomy.ancestors(label)]
    return items
