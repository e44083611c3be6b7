"""Opens the audience store for a command, and prints the rows that a query gives."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import msgspec

from tagwell.audience.embeddings import embed_next_batch
from tagwell.audience.reader import ROW_BATCH_SIZE, AudienceReader, Rows
from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up, store_folder
from tagwell.cli.terminal import TERMINAL, say
from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.writers.csv_rows import CsvWriter


class _SelfIndexingReader(AudienceReader):
    """Embeds the waiting pages when a query first needs them, since no console may be running."""

    def ensure_vectors(self) -> None:
        store = self.store
        waiting = store.one("SELECT count(*) FROM pages WHERE text IS NOT NULL")
        if waiting:
            store.sql.execute("COMMIT")
            with TERMINAL.progress_bars() as progress:
                bar = progress.add_task("Indexing pages", total=waiting)
                while done := embed_next_batch(store, self.embed):
                    progress.advance(bar, done)
            store.sql.execute("BEGIN")


@contextmanager
def open_reader(kafka: str | None) -> Iterator[AudienceReader]:
    """Bring the store up to date with the streams, and yield a reader of it."""
    home = Home.open()

    async def open_store() -> ReadStore:
        async with open_log(home, kafka) as log:
            store = ReadStore(await store_folder(home, log))
            await catch_up(home, store, log)
            return store

    with closing(asyncio.run(open_store())) as store, store.transaction("DEFERRED"):
        yield _SelfIndexingReader(home, store)


def print_rows(rows: Rows[Any], as_csv: bool, limit: int | None = None) -> None:
    """Print the rows as JSON Lines or CSV, a batch at a time."""
    total = rows.total if limit is None else min(rows.total, limit)
    encode: Callable[[list[Any]], bytes] = msgspec.json.Encoder().encode_lines
    if as_csv:
        encode = CsvWriter().encode
    for start in range(0, total, ROW_BATCH_SIZE):
        end = min(total, start + ROW_BATCH_SIZE)
        sys.stdout.buffer.write(encode(list(rows.between(start, end))))
    sys.stdout.buffer.flush()
    if not rows.total:
        say("There are none.")
