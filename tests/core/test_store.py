"""What a store promises, in a folder and on a real S3 server."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagwell_core.errors import TagwellError
from tagwell_core.store import lease, local_copies
from tagwell_core.store import s3 as s3_store
from tagwell_core.store.base import LockBusy, LockLost, StoreUnavailable
from tagwell_core.store.exclusive import run_exclusively
from tagwell_core.store.locations import normalize_url, open_store
from tests.stack import wait_for


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def stores(request, tmp_path):
    """One store, as two machines see it."""
    is_folder = request.param == "folder"
    url = (tmp_path / "store").as_uri() if is_folder else request.getfixturevalue("s3").url
    return [open_store(url, tmp_path / machine) for machine in "ab"]


@pytest.fixture
def on_s3(s3, tmp_path):
    return [open_store(s3.url, tmp_path / machine) for machine in "ab"]


def draft(store, **files):
    folder = store.work_folder / "draft"
    folder.mkdir(parents=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_racing_updates_lose_nothing_and_agree_on_a_secret(stores):
    def work(number):
        stores[number % 2].append("runs", b"%d," % number)
        return stores[number % 2].secret("key", lambda: f"secret-{number}")

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(work, range(12)))) == 1
    stores[0].refresh()
    assert sorted(map(int, stores[0].read("runs").split(b",")[:-1])) == list(range(12))


def test_a_lock_has_one_holder_who_sees_what_the_last_one_wrote(stores):
    here, there = stores
    with here.lock("task/.lock"):
        for store in stores:
            with pytest.raises(LockBusy):
                store.lock("task/.lock", wait=False)
        here.add_folder("models/a/1", draft(here, weights=b"1", old=b"", same=b"1"))
        here.add_folder("models/a/1", draft(here, weights=b"2", same=b"1", empty=b""))
    with there.lock("task/.lock", wait=False):
        assert contents(there.folder("models/a/1")) == {"weights": b"2", "same": b"1", "empty": b""}
        assert there.glob("models/*/[0-9]/w*") == ["models/a/1/weights"]
        there.delete("models/a/1")
    here.refresh()
    assert (here.keys("models"), here.read("models/a/1/same")) == ([], None)


def test_a_holder_that_fell_silent_is_replaced_and_can_write_nothing(on_s3, monkeypatch):
    here, there = on_s3
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 3600)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1)
    with here.lock("lock") as first, there.lock("lock"):
        there.write("live", b"theirs")
        with pytest.raises(LockLost):
            here.write("live", b"stale")
        assert not first.is_held
    assert here.read("live") == b"theirs"


async def test_work_stops_when_its_lock_is_lost_and_another_takes_over(s3, on_s3, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.2)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 2)
    started = asyncio.Queue()
    stopped = asyncio.Event()

    async def work():
        started.put_nowait(None)
        try:
            await asyncio.Future()
        finally:
            stopped.set()

    tasks = [asyncio.create_task(run_exclusively(store, "lock", work, 0.1)) for store in on_s3]
    async with asyncio.timeout(120):
        await started.get()
        with s3.outage():
            await stopped.wait()
        await started.get()
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


def test_a_write_whose_answer_is_lost_is_made_once(s3, on_s3):
    here, _ = on_s3
    here.write("runs", b"a")
    s3.unanswered_request = f"PUT /{s3.url.removeprefix('s3://')}/index.json".encode()
    here.append("runs", b"b")
    assert (s3.unanswered_request, here.read("runs")) == (None, b"ab")
    assert len([name for name in s3.objects(s3.url) if name.startswith("objects/")]) == 1


def test_in_an_outage_readers_keep_what_they_have_and_the_rest_waits(s3, on_s3):
    here, there = on_s3
    here.write("seen", b"1")
    here.write("unseen", b"2")
    there.refresh()
    there.read("seen")

    async def read_on_a_loop():
        return there.read("unseen")

    with ThreadPoolExecutor() as pool:
        with s3.outage():
            refused = s3.refused
            waiting = [pool.submit(here.append, "seen", b"1"), pool.submit(there.read, "unseen")]
            wait_for(lambda: s3.refused > refused + 10)
            assert there.read("seen") == b"1"
            with pytest.raises(StoreUnavailable):
                asyncio.run(read_on_a_loop())
            assert not any(future.done() for future in waiting)
        assert [future.result(120) for future in waiting] == [None, b"2"]
    wait_for(lambda: there.read("seen") == b"11")


def test_a_machines_copies_may_be_deleted_and_follow_what_is_erased(s3, on_s3, monkeypatch):
    monkeypatch.setattr(local_copies, "GRACE_SECONDS", 0)
    here, there = on_s3
    here.write("training/a/examples", b"Ada, Bo")
    there.refresh()
    there.folder("training/a")
    drafted = draft(there, weights=b"1")
    shutil.rmtree(there.work_folder / s3_store.CACHE)
    assert contents(drafted) == {"weights": b"1"}
    assert contents(there.folder("training/a")) == {"examples": b"Ada, Bo"}
    # This is what a writer leaves that is killed before its commit.
    here._bucket.put("objects/training/a/examples.0123", b"Ada")

    with here.editing("training/a") as folder:
        (folder / "examples").write_bytes(b"Bo")
    here.purge("training/a/")

    assert not any(b"Ada" in read() for read in s3.objects(s3.url).values())
    assert b"Ada, Bo" not in contents(here.work_folder).values()
    wait_for(lambda: not any(there.work_folder.rglob("examples")))
    wait_for(lambda: not any(there.work_folder.rglob("contents/*")))


def test_a_running_process_follows_a_store_that_was_restored(on_s3):
    here, _ = on_s3
    here.write("runs", b"a")
    backup, _ = here._bucket.get("index.json")
    here.write("later", b"1")
    here._bucket.put("index.json", backup)
    here.refresh()
    assert here.read("later") is None
    here.append("runs", b"b")
    assert here.read("runs") == b"ab"


def test_a_store_that_is_misnamed_says_why(s3, tmp_path, monkeypatch):
    for url in ("bucket/path", "file://relative/path", "s3://", "gs://bucket"):
        with pytest.raises(TagwellError, match="s3://BUCKET/PREFIX"):
            normalize_url(url)
    monkeypatch.setattr(s3_store, "FIRST_CONTACT_SECONDS", 0)
    with s3.outage(), pytest.raises(StoreUnavailable, match="its endpoint and region"):
        open_store(s3.url, tmp_path)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-typo")
    with pytest.raises(TagwellError, match="refuses access"):
        open_store(s3.url, tmp_path)
    monkeypatch.setenv("TAGWELL_STORE_SECRET_ACCESS_KEY", s3.variables["AWS_SECRET_ACCESS_KEY"])
    monkeypatch.setenv("TAGWELL_STORE_ENDPOINT", s3.variables["AWS_ENDPOINT_URL"])
    monkeypatch.setenv("AWS_ALLOW_HTTP", "false")
    assert open_store(s3.url, tmp_path).keys("models") == []
