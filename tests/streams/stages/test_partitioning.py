"""A stage's state, once split, must be what its partitions would have built by themselves."""

import json
import zlib

import pytest

from tagwell_models.tasks import Task
from tagwell_streams.events import Contact
from tagwell_streams.messages import Forget, PageChange, Read, Update, View, Visit
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages.partitioning import Partitioner
from tagwell_streams.stages.pipeline import STATE_LAYOUTS
from tagwell_streams.stages.profiles.stage import ProfileStage
from tagwell_streams.stages.tagging.stage import TaggingStage
from tagwell_streams.stages.view_join import ViewJoin
from tagwell_streams.topics import STAGE_INPUTS
from tests.streams.fakes import NOW, Partition, WordModels, next_order

PARTITIONER = Partitioner(3, lambda key: zlib.crc32(key) % 3)
KEYS = [f"site/{number}" for number in range(12)]
TASKS = {"sector": Task("", "companies", "{name}"), "role": Task("", "registrations", "{message}")}
CONTACT = Contact(("marker",), None, NOW)
COPIED = (b"seen/", b"timers/", b"standing")


def test_every_stage_has_a_layout():
    assert sorted(STATE_LAYOUTS) == sorted(STAGE_INPUTS)


@pytest.mark.parametrize(
    ("stage", "messages"),
    [
        (
            TaggingStage("companies", TASKS, WordModels()),
            [Update(key, next_order(), {"name": "Acme"}, partial=True) for key in KEYS],
        ),
        (
            TaggingStage("registrations", TASKS, WordModels()),
            [Update(key, next_order(), {"message": "hi"}, contact=CONTACT) for key in KEYS],
        ),
        (
            ViewJoin(page_wait_seconds=60),
            [PageChange(key, 1, None) for key in KEYS[:6]]
            + [View(key, key, NOW, {"visitor": "v"}) for key in KEYS],
        ),
        (ProfileStage(AudienceSettings()), [Visit(key, Read(NOW, "url")) for key in KEYS]),
    ],
    ids=["companies", "registrations", "views", "profiles"],
)
async def test_each_key_goes_to_the_partition_of_its_messages(stage, messages):
    everywhere = [] if stage.input == "internal.companies" else [Forget("someone")]
    whole = Partition(stage)
    await whole.run(*messages, *everywhere)
    placed = list(STATE_LAYOUTS[stage.input].split(whole.store.items(), PARTITIONER))

    for number in range(PARTITIONER.count):
        own = [each for each in messages if PARTITIONER.partition_of(each.key.encode()) == number]
        expected = Partition(stage)
        await expected.run(*own, *everywhere)
        split = {entry.key: entry.value for entry in placed if entry.partition == number}
        assert own
        assert split.keys() >= set(expected.store)
        assert without_copies(split) == without_copies(expected.store)
        if isinstance(stage, TaggingStage):
            sweep = json.loads(split[b"standing"])
            assert (sweep["records"], sweep["stale"]) == (len(own), 0)


def without_copies(state):
    return {key: value for key, value in state.items() if not key.startswith(COPIED)}
