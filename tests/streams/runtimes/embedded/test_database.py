import sqlite3
import time
from contextlib import closing

import pytest

from tagwell_core.errors import TagwellError
from tagwell_streams.log import Output
from tagwell_streams.runtimes.embedded.database import DAY, Database


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "streams.db")) as opened:
        yield opened


async def values(database, stream):
    return [message.value async for message in database.read(stream)]


async def test_a_batch_that_fails_part_way_leaves_nothing(database):
    await database.append([Output("pages", None, b"in")])
    batch = database.unhandled("pages", 10, 1000)
    outputs = [Output("events.topics", None, b"out"), Output("events.topics", None, object())]
    with pytest.raises(sqlite3.Error):
        database.finish("pages", batch, {b"key": b"value"}, outputs)

    assert database.unhandled("pages", 10, 1000) == batch
    assert database.store("pages").get(b"key") is None
    assert await values(database, "events.topics") == []


async def test_old_events_expire_unless_they_are_unhandled_or_the_last_of_their_key(database):
    await database.append(
        [Output("registrations", None, b"done"), Output("dead-letters", b"", b"x")]
    )
    database.finish("registrations", database.unhandled("registrations", 10, 1000), {}, [])
    await database.append([Output("registrations", None, b"waiting")])
    await database.append([Output("pages.enriched", b"url", value) for value in (b"old", b"new")])

    database.expire(time.time())
    assert await values(database, "registrations") == [b"done", b"waiting"]
    database.expire(time.time() + 15 * DAY)
    assert await values(database, "registrations") == [b"waiting"]
    assert await values(database, "dead-letters") == []
    assert await values(database, "pages.enriched") == [b"new"]


def test_a_file_of_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer.db")) as sql:
        sql.execute("PRAGMA user_version = 2")
    with pytest.raises(TagwellError, match="format 2"):
        Database(tmp_path / "newer.db")
