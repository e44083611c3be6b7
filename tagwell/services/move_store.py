"""Copies all that roles share to another store, which the home and its cluster then use."""

import asyncio
from pathlib import Path, PurePosixPath

from tagwell.config import cluster_store
from tagwell.config.connections import find_cluster
from tagwell.config.home import MOVED_TO, Home, starter_tasks
from tagwell.config.task_store import FILE, read_stored_tasks, store_tasks
from tagwell.config.taxonomy_files import SOURCES
from tagwell_core.atomic import write_atomically
from tagwell_core.errors import TagwellError
from tagwell_core.store.base import Store
from tagwell_core.store.locations import normalize_url
from tagwell_streams.runtimes.kafka.log import KafkaLog

FOLDERS = ("taxonomies", "models", "training", "discovery", "reports", "audits", "webhook-secrets")
FILES = (
    FILE,
    SOURCES,
    "catalog.json",
    "segments.json",
    "runs.jsonl",
    "logouts.json",
    "write-key",
    ".scheduled",
)
UNFINISHED = ".moving-from"
"""In the new store until the move is complete, so that an interrupted one can be run again."""


async def move_to_store(home: Home, url: str, kafka: str | None) -> int:
    """Move the home's store to a URL, and return how many files were copied.

    If the home has that store already, the cluster is only told so.
    """
    target = home.with_store(normalize_url(url))
    source = await asyncio.to_thread(_source, home, target)
    cluster = find_cluster(home, kafka)
    if cluster is None:
        copied = await asyncio.to_thread(_copy, source, target)
    else:
        async with KafkaLog.open(cluster) as log:
            is_resumed = target.store.modified_at(UNFINISHED) is not None
            if source and not is_resumed:
                await cluster_store.check_store(source, log)
            copied = await asyncio.to_thread(_copy, source, target)
            await cluster_store.replace_claim(target, log)
    if source:
        write_atomically(home.path / MOVED_TO, f"{target.store.url}\n".encode())
        await asyncio.to_thread(target.store.delete, UNFINISHED)
        await asyncio.to_thread(target.share_taxonomy_edits)
    return copied


def _source(home: Home, target: Home) -> Home | None:
    """Return the home with the store to copy from, or None if there is nothing to copy."""
    if home.store.url != target.store.url:
        return home
    # The new store may have been named in the settings before the move.
    own = home.with_store(None)
    is_new = not target.registry.names() or target.store.modified_at(UNFINISHED) is not None
    if is_new and own.store.url != target.store.url and own.store.keys("taxonomies"):
        return own.with_current_tasks()
    return None


def _copy(source: Home | None, target: Home) -> int:
    if source is None:
        return 0
    old = source.store
    new = target.store
    origin = cluster_store.ensure_id(old).encode()
    if target.registry.names() and new.read(UNFINISHED) != origin:
        raise TagwellError(
            f"{new.url} has models already, which a move would mix with these. "
            "Name an empty store, or set TAGWELL_STORE to use that one as it is."
        )
    files: dict[str, Path] = {key: old.file(key) for key in _shared_keys(old)}
    for task in source.settings.tasks.values():
        path = source.taxonomy_file(task)
        if path.is_file():
            files[target.taxonomy_key(task)] = path
    new.write(UNFINISHED, origin)
    new.copy_in(files)
    _store_listed_tasks(source, new)
    return len(files)


def _shared_keys(store: Store) -> list[str]:
    """Return the keys of all but locks, drafts, checkpoints and the store's id."""
    keys = [key for key in FILES if store.modified_at(key) is not None]
    for folder in FOLDERS:
        for key in store.keys(folder):
            parts = PurePosixPath(key).parts
            is_hidden = any(part.startswith(".") for part in parts[:3])
            is_scratch = folder == "training" and len(parts) > 3
            if not is_hidden and not is_scratch:
                keys.append(key)
    return keys


def _store_listed_tasks(source: Home, store: Store) -> None:
    """Store the tasks that only these settings list, as the first release's `train` left them."""
    starter = starter_tasks()
    own = {name: task for name, task in source.settings.tasks.items() if name not in starter}
    amended = read_stored_tasks(store).amendments
    tasks = {name: task for name, task in own.items() if name not in amended}
    if tasks:
        store_tasks(store, tasks, listed={})
