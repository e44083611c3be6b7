"""Opens the read store of a log, and brings it up to date."""

import asyncio
import time
from pathlib import Path

from tagwell.audience.indexer import STREAMS, Indexer
from tagwell.audience.store import ReadStore, StoreRebuilt
from tagwell.config.home import Home
from tagwell_core.hashing import digest
from tagwell_streams.log import Log, batches
from tagwell_streams.topics import MIB

BATCH_BYTES = 4 * MIB


async def store_folder(home: Home, log: Log) -> Path:
    return home.path / "audience" / digest(await log.name())[:12]


async def catch_up(home: Home, store: ReadStore, log: Log) -> None:
    half_life = home.settings.audience.half_life_days
    recipe = digest(home.settings.models.encoder, str(float(half_life)))
    if store.read_up_to and store.fact("recipe") != recipe:
        raise StoreRebuilt
    await asyncio.to_thread(store.start_again_unless, recipe)
    filing, began = Indexer(store, half_life, home.settings.tasks), time.time()
    generation = store.version[0]
    for stream in STREAMS:
        positions, written = store.positions(stream), (await log.backlog(stream)).written
        if written in (sum(positions.values()), store.read_up_to.get((generation, stream))):
            store.read_up_to[generation, stream] = written
            continue
        async for batch in batches(log.read(stream, start=positions), BATCH_BYTES):
            await asyncio.to_thread(filing.file, stream, batch)
        store.read_up_to[generation, stream] = written
    if began - store.fact("read") > 3600:
        await asyncio.to_thread(store.note, "read", began)
