"""Finds the read store of a log, and brings it up to date."""

import asyncio
import time
from pathlib import Path

from tagwell.audience.former_members import erase_forgotten_members
from tagwell.audience.indexer import STREAMS, Indexer
from tagwell.audience.joined_accounts import catch_up_links
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.audience.write_ahead_log import purge_erased
from tagwell.config.home import Home
from tagwell_core.hashing import digest
from tagwell_streams.log import Log, batches
from tagwell_streams.topics import MIB

BATCH_BYTES = 4 * MIB
HEARTBEAT_SECONDS = 3600
"""How often the store records that it has caught up, which keeps it from going stale."""


async def store_folder(home: Home, log: Log) -> Path:
    return home.path / "audience" / digest(await log.name())[:12]


async def catch_up(home: Home, store: ReadStore, log: Log) -> None:
    """Index every message that the store lacks, after emptying it if it is stale."""
    fingerprint = home.settings.models.embedding_space
    if store.read_up_to and store.get_fact("recipe") != fingerprint:
        raise StoreRebuilt
    await asyncio.to_thread(store.reset_if_stale, fingerprint)
    indexer = Indexer(home, store)
    if not store.read_up_to:
        await asyncio.to_thread(indexer.apply_settings)
    elif not indexer.has_same_settings:
        raise StoreRebuilt
    await asyncio.to_thread(indexer.follow_taxonomy)
    started = time.time()
    generation = store.version.generation
    await catch_up_links(store, log)
    for stream in STREAMS:
        positions = store.positions(stream)
        written = (await log.backlog(stream)).written
        if written not in (sum(positions.values()), store.read_up_to.get((generation, stream))):
            async for batch in batches(log.read(stream, start=positions), BATCH_BYTES):
                await asyncio.to_thread(indexer.index, stream, batch)
        store.read_up_to[generation, stream] = written
    await erase_forgotten_members(store, log)
    await asyncio.to_thread(purge_erased, store)
    if not store.is_live:
        await asyncio.to_thread(store.mark_live, generation)
    if started - store.get_fact("read") > HEARTBEAT_SECONDS:
        await asyncio.to_thread(indexer.remove_expired)
        await asyncio.to_thread(store.set_fact, "read", started)
