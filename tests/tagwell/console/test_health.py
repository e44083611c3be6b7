"""What Health is built on: the watch for hung workers, the open letters, and plain messages."""

from contextlib import closing
from pathlib import Path

import msgspec

from tagwell.console.stalls import STALL_SECONDS, Stall, StallWatch
from tagwell.console.wording import plain_words
from tagwell.services.dead_letters import OpenLetters, dismiss, short_id
from tagwell_streams.dead_letters import dead_letter, open_letters
from tagwell_streams.log import Backlog, Message, Origin
from tagwell_streams.runtimes.embedded.database import Database
from tests.streams.fakes import NOW


def test_a_stream_stalls_only_while_messages_wait_and_none_is_finished():
    now = 0
    watch = StallWatch(clock=lambda: now)
    for backlog, stalls in (
        (Backlog(5, 0), []),
        (Backlog(5, 0), []),
        (Backlog(7, 2), []),
        (Backlog(9, 4), [Stall("pages", 4, STALL_SECONDS)]),
        (Backlog(20, 14), []),
    ):
        now += STALL_SECONDS
        watch.observe("pages", backlog)
        assert watch.found() == stalls


async def test_a_letter_is_decoded_once_and_a_dismissed_one_is_closed(tmp_path, monkeypatch):
    decoded = []
    decode = msgspec.json.decode
    monkeypatch.setattr(msgspec.json, "decode", lambda x, **y: decoded.append(x) or decode(x, **y))
    letters = OpenLetters()
    with closing(Database(tmp_path / "streams.db")) as log:
        for offset in range(3):
            message = Message(Origin("pages", 0, offset), NOW, None, b"x" * 1000)
            await log.append([dead_letter("pages", message, "bad")])
            await letters.catch_up(log)
            await letters.catch_up(log)
        first, *others = letters.by_id.values()
        await dismiss(log, letters.named([short_id(first)]))
        await letters.catch_up(log)
        assert len(decoded) == 3
        assert (
            list(letters.by_id) == [x.id for x in others] == [x.id async for x in open_letters(log)]
        )


def test_an_error_loses_its_paths_and_its_advice_on_commands():
    message = "/srv/home/a.yaml has no label '--x'. `tagwell taxonomy` lists them. Or add --all."
    assert plain_words(message, Path("/srv/home")) == "a.yaml has no label '--x'."
