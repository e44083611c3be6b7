"""Answers a question on the command line, from a store that is first brought up to date."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import msgspec

from tagwell.audience.reader import Reader, Rows
from tagwell.audience.store import ReadStore
from tagwell.audience.sync import catch_up, store_folder
from tagwell.cli.terminal import emit, progress_bars, say
from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.readers.exports import CsvWriter

ROW_BATCH_SIZE = 5000


class _Alone(Reader):
    """With no console to embed pages as they come, the first question that needs them does."""

    def need_vectors(self) -> None:
        store = self.store
        if waiting := store.one("SELECT count(*) FROM pages WHERE text IS NOT NULL"):
            store.sql.execute("COMMIT")
            with progress_bars() as progress:
                bar = progress.add_task("Indexing pages", total=waiting)
                while done := self.embed.embed_some(store):
                    progress.advance(bar, done)
            store.sql.execute("BEGIN")


@contextmanager
def reading(kafka: str | None) -> Iterator[Reader]:
    home = Home.open()

    async def open_store() -> ReadStore:
        async with open_log(home, kafka) as log:
            await catch_up(home, store := ReadStore(await store_folder(home, log)), log)
            return store

    with closing(asyncio.run(open_store())) as store, store.transaction("DEFERRED"):
        yield _Alone(home, store)


def print_rows(rows: Rows[Any], as_csv: bool, limit: int | None = None) -> None:
    total = rows.total if limit is None else min(rows.total, limit)
    encode: Callable[[list[Any]], bytes] = msgspec.json.Encoder().encode_lines
    if as_csv:
        encode = CsvWriter().encode
    for start in range(0, total, ROW_BATCH_SIZE):
        sys.stdout.buffer.write(
            encode(list(rows.between(start, min(total, start + ROW_BATCH_SIZE))))
        )
    sys.stdout.buffer.flush()
    if not rows.total:
        say("There are none.")


def print_one(answer: object) -> None:
    emit(msgspec.json.encode(answer))
