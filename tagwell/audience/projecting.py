"""Projection on Tagwell's side: its profiles as a panel, and its models to read items."""

import asyncio
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from tagwell.audience.indexer import read_profile
from tagwell.audience.reader import Reader, Rows
from tagwell.audience.terms import ENTITY, term
from tagwell.config.home import Home
from tagwell.readers.panels import COLUMNS, panel_of
from tagwell.readers.rows import Row, read_rows
from tagwell_models.interface import COMPANY_NAMES, ENTITIES
from tagwell_models.results import EntityResult
from tagwell_streams.events import TOPIC_TASK
from tagwell_trainers.projection.panel import Panel
from tagwell_trainers.projection.results import Projection

PROFILES = "@profiles"
LONGEST_ITEM = 1000


class Upload(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A panel's file, in base64."""

    file: bytes


Sent = list[dict[str, Any]] | Upload | Literal["@profiles"]


class Chance(msgspec.Struct, frozen=True):
    user: str
    probability: float


def project(home: Home, source: Panel, destination: Panel, target: str, checks: bool) -> Projection:
    from tagwell.services.bootstrap_models import OnDemandModels
    from tagwell_trainers.projection.run import run

    models = OnDemandModels(home)

    async def entities(texts: Sequence[str]) -> list[frozenset[str]]:
        """An item may be a name by itself, or a sentence that has some."""
        found: list[set[str]] = [set() for _ in texts]
        for name in (ENTITIES, COMPANY_NAMES) if texts else ():
            answers = await models.infer(await models.live(name), [x[:LONGEST_ITEM] for x in texts])
            for ids, answer in zip(found, answers, strict=True):
                if isinstance(answer, EntityResult):
                    ids.update(x.id for x in answer.entities)
        return list(map(frozenset, found))

    with asyncio.Runner() as runner:
        return run(source, destination, target, lambda x: runner.run(entities(x)), checks)


def chances(destination: Panel, projection: Projection) -> Rows[Chance]:
    def between(start: int, stop: int) -> list[Chance]:
        figures = projection.probabilities[start:stop].round(6).tolist()
        return list(map(Chance, destination.users[start:stop], figures))

    return Rows(len(destination.users), between)


def sent_panel(reader: Reader, sent: Sent, side: str) -> Panel:
    if isinstance(sent, str):
        return profiles_panel(reader)
    if isinstance(sent, Upload):
        with tempfile.TemporaryDirectory(dir=reader.store.folder) as folder:
            (file := Path(folder) / side).write_bytes(sent.file)
            return panel_of(read_rows(file, COLUMNS), f"The {side}")
    return panel_of((Row(n, values) for n, values in enumerate(sent, 1)), f"The {side}")


def profiles_panel(reader: Reader) -> Panel:
    """A visitor's items are written as conditions: `topics=payments`, `country=DE`."""
    tasks = [n for n, x in reader.home.settings.tasks.items() if x.stream == "registrations"]
    taxonomies = {x: reader.taxonomy(x) for x in [TOPIC_TASK, *tasks]}

    def users() -> Iterator[tuple[str, list[str], float]]:
        for (event,) in reader.store.sql.execute("SELECT event FROM profiles WHERE event NOT NULL"):
            if not (profile := read_profile(event)).bot:
                labels = profile.tags | {TOPIC_TASK: tuple(x.id for x in profile.topics)}
                items = [term(ENTITY, x.id) for x in profile.entities]
                for task, taxonomy in taxonomies.items():
                    for label in taxonomy.current(labels.get(task, ())):
                        above = (x.id for x in taxonomy.ancestors(label))
                        items += [term(task, x) for x in (label, *above)]
                yield profile.key, items, 1

    panel = Panel.of(users())
    topics = {term(TOPIC_TASK, x.id): x.name for x in taxonomies[TOPIC_TASK]}
    named = {term(ENTITY, x): name for x, name in reader.store.all("SELECT id, name FROM entities")}
    prefix = term(ENTITY, "")
    entities = {x: frozenset([x.removeprefix(prefix)]) for x in panel.items if x.startswith(prefix)}
    return replace(panel, names=named | topics, entities=entities)
