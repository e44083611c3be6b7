"""Draws a sample of a task's live records, and says what a version would change on it."""

import asyncio

import msgspec

from tagwell.config.connections import embedded_file, find_cluster, open_log
from tagwell.config.home import Home
from tagwell.reporting import Reporter, printable
from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.registry import Manifest
from tagwell_models.tasks import Task
from tagwell_streams.events import ENRICHED
from tagwell_streams.log import Log
from tagwell_trainers.evaluation.preview import Preview, preview_versions

SAMPLE_SIZE = 200


async def live_texts(log: Log, name: str, task: Task) -> list[str]:
    """Return the texts of the records whose keys have the lowest hashes.

    A corrected record is left out, since no model would change it. The stream's end would not do
    as a sample: after a sweep it holds only the most confident records.
    """
    if task.stream is None:
        return []
    decoder = msgspec.json.Decoder(ENRICHED[task.stream])
    highest_hash = None
    texts: dict[str, str] = {}
    async for message in log.read(f"{task.stream}.enriched"):
        key_hash = digest(message.key or b"")
        if highest_hash and key_hash > highest_hash:
            continue
        texts.pop(key_hash, None)
        event = decoder.decode(message.value) if message.value else None
        if event and name in event.tags and event.tags[name].decision != "corrected":
            text = task.render(event.record)
            if text:
                texts[key_hash] = text
        # Twice as many are kept, since a later message may delete or correct one.
        if len(texts) > 2 * SAMPLE_SIZE:
            highest_hash = max(texts)
            del texts[highest_hash]
    return [texts[key_hash] for key_hash in sorted(texts)[:SAMPLE_SIZE]]


def sample_live_texts(
    home: Home, name: str, task: Task, kafka: str | None, reporter: Reporter
) -> list[str]:
    """Return a sample of the task's texts. It is empty if the streams are down or never ran."""

    async def read() -> list[str]:
        async with open_log(home, kafka) as log:
            return await live_texts(log, name, task)

    if not task.stream or not (find_cluster(home, kafka) or embedded_file(home).exists()):
        return []
    try:
        return asyncio.run(read())
    except (TagwellError, ConnectionError) as error:
        reporter.notice(f"No live records to preview the change on: {error}")
        return []


def preview_version(
    home: Home, version: Manifest, kafka: str | None, reporter: Reporter
) -> Preview | None:
    """Compare a version with the live one. Returns None with no live version or no records."""
    registry = home.registry
    task = home.settings.tasks.get(version.name)
    live = registry.live(version.name)
    if not task or not live:
        return None
    texts = sample_live_texts(home, version.name, task, kafka, reporter)
    if not texts:
        return None
    return preview_versions(registry, live, version, home.settings.models, texts)


def describe_preview(result: Preview, *, with_texts: bool = True) -> str:
    """Return a preview as a sentence, followed by a line for each example."""
    lines = [
        f"Of {result.records:,} live records, {result.changed / result.records:.0%} would change "
        f"label. Of the {result.labelled:,} that have one, {result.lost:,} would lose it, "
        "for another or for none."
    ]
    for change in result.examples:
        before = ", ".join(change.before) or "none"
        after = ", ".join(change.after) or "none"
        text = f": {change.text[:70]}" if with_texts else ""
        lines.append(printable(f"  {before} → {after}{text}"))
    return "\n".join(lines)
