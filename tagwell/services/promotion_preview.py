"""Draws a sample of a task's live records, and says what a version would change on it."""

import asyncio

import msgspec

from tagwell.cli.terminal import printable, say
from tagwell.config.connections import embedded_file, find_cluster, open_log
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED
from tagwell_streams.log import Log
from tagwell_trainers.evaluation.preview import Preview, preview

SAMPLE = 200


async def live_texts(log: Log, name: str, task: Task) -> list[str]:
    """By the hash of the key. A corrected record is left out, since no model would change it.

    The stream's end would not do: after a sweep it holds only the most confident records.
    """
    if task.stream is None:
        return []
    decoder, cutoff = msgspec.json.Decoder(ENRICHED[task.stream]), None
    texts: dict[str, str] = {}
    async for message in log.read(f"{task.stream}.enriched"):
        key = digest(message.key or b"")
        if cutoff and key > cutoff:
            continue
        texts.pop(key, None)
        event = decoder.decode(message.value) if message.value else None
        usable = event and name in event.tags and event.tags[name].decision != "corrected"
        if event and usable and (text := task.render(event.record)):
            texts[key] = text
        if len(texts) > 2 * SAMPLE:
            del texts[cutoff := max(texts)]
    return [texts[key] for key in sorted(texts)[:SAMPLE]]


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


def say_preview(found: Preview, with_texts: bool = True) -> None:
    say(
        f"Of {found.records:,} live records, {found.changed / found.records:.0%} would change "
        f"label. Of the {found.labelled:,} that have one, {found.lost:,} would lose it, "
        "for another or for none."
    )
    for change in found.examples:
        before, after = (", ".join(labels) or "none" for labels in (change.before, change.after))
        text = f": {change.text[:70]}" if with_texts else ""
        say(printable(f"  {before} → {after}{text}"))
