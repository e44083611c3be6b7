from datetime import timedelta

import pytest

from tagwell_streams.events import ViewedPage
from tagwell_streams.messages import PageChange, View
from tagwell_streams.stages.view_join import ViewJoin
from tests.streams.fakes import NOW, Partition


@pytest.fixture
def partition():
    return Partition(ViewJoin(page_wait_seconds=60))


def view(identity, url="page"):
    return View(url, identity, NOW, {"visitor": "v"})


def page(rev, url="page"):
    return PageChange(url, rev, ViewedPage(url, rev, None, None, {}, ()))


async def test_a_parked_view_leaves_once_with_its_page(partition):
    assert await partition.run(view("1"), view("2", "other")) == []
    [joined] = await partition.run(page(1))
    [expired] = await partition.run(now=NOW + timedelta(seconds=60))
    assert (joined["key"], joined["page"]["rev"]) == ("1", 1)
    assert (expired["key"], expired["page"]) == ("2", None)


async def test_a_view_waits_for_the_whole_wait(partition):
    await partition.run(view("1"))
    assert await partition.run(now=NOW + timedelta(seconds=59)) == []


async def test_a_repeat_of_an_older_page_changes_nothing(partition):
    [joined] = await partition.run(page(1), page(2), page(1), view("1"))
    assert joined["page"]["rev"] == 2


async def test_a_view_of_a_deleted_page_leaves_at_once(partition):
    [joined] = await partition.run(page(1), PageChange("page", 2, None), view("1"))
    assert joined["page"] is None


async def test_repeats_count_once_for_a_day_and_then_take_no_room(partition):
    await partition.run(page(1), view("1"))
    assert await partition.run(view("1"), now=NOW + timedelta(hours=23)) == []
    await partition.run(now=NOW + timedelta(hours=24))
    assert sorted(partition.store) == [b"page/page", b"timers/seen"]
