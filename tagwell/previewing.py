"""Draws a sample of a task's live records, and says what a version would change on it."""

import asyncio
from textwrap import shorten

import msgspec

from models.errors import TagwellError
from models.predictors import load_predictor
from models.registry import Manifest
from models.tasks import Task
from models.text import digest
from streams.events import ENRICHED
from streams.log import Log
from tagwell.connections import embedded_file, find_cluster, open_log
from tagwell.home import Home
from tagwell.terminal import printable, say
from trainers.preview import Preview, preview

LATEST = 2000
SAMPLE = 200


async def live_texts(log: Log, name: str, task: Task) -> list[str]:
    """Of the latest records. A corrected one is left out, since no model would change it."""
    if task.stream is None:
        return []
    decoder, texts = msgspec.json.Decoder(ENRICHED[task.stream]), {}
    async for message in log.read(f"{task.stream}.enriched", last=LATEST):
        event = decoder.decode(message.value) if message.value else None
        usable = event and name in event.tags and event.tags[name].decision != "corrected"
        texts[message.key or b""] = task.render(event.record) if event and usable else None
    return [text for key in sorted(texts, key=digest) if (text := texts[key])][:SAMPLE]


def sample_if_any(home: Home, name: str, task: Task, kafka: str | None) -> list[str]:
    """For a command that must work with the streams down, or never started."""

    async def read() -> list[str]:
        async with open_log(home, kafka) as log:
            return await live_texts(log, name, task)

    if not task.stream or not (find_cluster(home, kafka) or embedded_file(home).exists()):
        return []
    try:
        return asyncio.run(read())
    except (TagwellError, ConnectionError) as error:
        say(f"No live records to preview the change on: {error}")
        return []


def preview_version(home: Home, version: Manifest, kafka: str | None) -> Preview | None:
    """None if there are no live records, or nothing to compare with."""
    registry, task = home.registry, home.settings.tasks.get(version.name)
    live = registry.live(version.name)
    if not task or not live or not (texts := sample_if_any(home, version.name, task, kafka)):
        return None
    old, new = (load_predictor(registry, x, home.settings.models) for x in (live, version))
    return preview(old, new, texts, registry.taxonomy(version))


def say_preview(found: Preview) -> None:
    say(
        f"Of {found.records:,} live records, {found.changed / found.records:.0%} would change "
        f"label. Of the {found.labelled:,} that have one, {found.lost:,} would lose it."
    )
    for change in found.examples:
        before, after = (", ".join(labels) or "none" for labels in (change.before, change.after))
        say(printable(f"  {before} → {after}: {shorten(change.text[:200], 70, placeholder='…')}"))
