from datetime import timedelta

import pytest

from tagwell_streams.events import ViewedPage
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.messages import Forget, PageChange, View
from tagwell_streams.stages.view_join import ViewJoin
from tagwell_streams.topics import MIB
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


def large_page(title_bytes=20_000):
    return PageChange("page", 1, ViewedPage("page", 1, "x" * title_bytes, None, {}, ()))


async def drain(partition, *batch, now=NOW):
    """Run a batch and those that it wakes, each of bounded size. Returns all their views."""
    joined = []
    while True:
        joined += await partition.run(*batch, now=now)
        assert sum(len(output.value) for output in partition.outputs) < 8 * MIB
        assert len(partition.outputs) <= 2 * (len(batch) + 2000) + 1
        if not partition.queued:
            return joined
        batch, partition.queued = partition.queued, []


def assert_each_once(joined, count, partition):
    assert sorted(int(event["key"]) for event in joined) == list(range(count))
    assert not [key for key in partition.store if key.startswith(b"parked/")]


@pytest.mark.parametrize(("count", "change"), [(7000, page(1)), (1500, large_page())])
async def test_a_flood_of_parked_views_leaves_in_bounded_batches(partition, count, change):
    await partition.run(*(view(str(n)) for n in range(count)))
    joined = await drain(partition, change)
    assert await drain(partition, now=NOW + timedelta(seconds=60)) == []
    assert_each_once(joined, count, partition)
    assert all(event["page"] for event in joined)


async def test_a_flood_of_views_that_time_out_leaves_in_bounded_batches(partition):
    await partition.run(*(view(str(n)) for n in range(7000)))
    assert_each_once(await drain(partition, now=NOW + timedelta(seconds=60)), 7000, partition)


async def test_a_view_that_times_out_while_its_page_is_being_released_has_the_page(partition):
    await partition.run(*(view(str(n)) for n in range(7000)))
    joined = await drain(partition, page(1), now=NOW + timedelta(seconds=60))
    assert_each_once(joined, 7000, partition)
    assert all(event["page"] for event in joined)


async def test_live_views_of_a_large_page_leave_in_bounded_batches(partition):
    joined = await drain(partition, large_page(), *(view(str(n)) for n in range(1500)))
    assert_each_once(joined, 1500, partition)


async def test_a_live_view_does_not_wait_behind_a_flood(partition):
    await partition.run(page(1, "other"), *(view(str(n)) for n in range(7000)))
    assert "live" in [event["key"] for event in await partition.run(page(1), view("live", "other"))]


async def test_a_forgotten_visitor_has_no_parked_view_left_and_gets_no_new_one(partition):
    def of_ada(identity):
        return View("page", identity, NOW, {"visitor": "ada"})

    await partition.run(view("kept"), *(of_ada(str(n)) for n in range(2500)))
    await partition.run(Forget(marker("ada")))
    await partition.run(of_ada("later"))
    assert not [value for value in partition.store.values() if b'"ada"' in value]
    assert [event["key"] for event in await partition.run(page(1))] == ["kept"]


async def test_a_view_that_release_1_counted_by_its_origin_is_a_repeat(partition):
    def with_no_id(origin):
        return View("page", f"{origin}/hash", NOW, {"visitor": "v"}, origin=origin)

    await partition.run(page(1), view("views/0/7"))
    [joined] = await partition.run(with_no_id("views/0/7"), with_no_id("views/0/8"))
    assert joined["key"] == "views/0/8/hash"
