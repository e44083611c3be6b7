"""Homes that share only a store work as one."""

import asyncio
import gzip
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import yaml

from tagwell.config import connections
from tagwell.config.cluster_store import WrongStore, check_store, claim_if_free
from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.reporting import Reporter
from tagwell.roles import scheduler
from tagwell.services import promote, run_log
from tagwell.services.bootstrap_models import ensure_model
from tagwell_core.errors import TagwellError
from tagwell_core.store import s3 as s3_store
from tagwell_core.store.base import LockLost, StoreUnavailable
from tests.stack import Stack, json_lines, listens, wait_for
from tests.trainers import tiny

COUNTRY = {"taxonomy": "taxonomies/country.yaml", "matcher": "country"}


@pytest.fixture
def machine(tmp_path):
    """Makes a home whose settings are read-only, and checks at the end that they are unchanged."""
    written = {}

    def make(name, **settings):
        path = tmp_path / name / "tagwell.yaml"
        path.parent.mkdir()
        path.write_text(written.setdefault(path, yaml.safe_dump(settings)))
        path.chmod(0o444)
        return path.parent

    yield make
    assert {path: path.read_text() for path in written} == written


@pytest.fixture
def run_in(run, monkeypatch):
    def invoke(home, *arguments):
        monkeypatch.setenv("TAGWELL_HOME", str(home))
        return run(*arguments)

    return invoke


def test_an_edit_of_a_homes_taxonomy_is_shared_but_an_old_copy_is_not(machine, tmp_path, caplog):
    settings = {"store": (tmp_path / "store").as_uri(), "tasks": {"diet": {"taxonomy": "d.yaml"}}}
    here, there = (machine(name, **settings) for name in ("here", "there"))

    def write(home, text):
        (home / "d.yaml").write_text(text)
        return [label.id for label in Home.open(home).taxonomy("diet")]

    assert write(here, "[{id: vegan}]") == ["vegan"]
    assert write(here, "[{id: vegan}, {id: halal}]") == ["vegan", "halal"]
    assert write(there, "[{id: vegan}]") == ["vegan", "halal"]
    assert write(here, "[{id: vegan}, {id: hal") == ["vegan", "halal"]
    assert write(here, "[{id: vegan}]") == ["vegan"]

    Home.open(there).store.write("d.yaml", b"[{id: vegan}, {id: accepted}]")
    assert write(here, "[{id: vegan}, {id: kosher}]") == ["vegan", "accepted"]
    assert "a command has changed the store's copy" in caplog.text


def test_a_cluster_has_one_store_until_that_is_moved(broker, machine, run_in, tmp_path):
    kafka = {"servers": broker.address, "prefix": "one-store.", "partitions": 1}
    settings = {"kafka": kafka, "tasks": {"country": COUNTRY}}
    first, other = (machine(name, **settings) for name in ("first", "other"))
    url = (tmp_path / "store").as_uri()

    async def start_worker(path):
        async with open_log(home := Home.open(path), None) as log:
            await claim_if_free(home, log)

    # As on a cluster of the first release, no worker has named its store yet.
    run_in(other, "tasks", "list")
    asyncio.run(start_worker(first))
    with pytest.raises(WrongStore, match=f"{first.as_uri()} on .* another, {other.as_uri()}"):
        asyncio.run(start_worker(other))
    for command in (["catalog", "import", [{"name": "Acme"}]], ["move", "--store", url]):
        with pytest.raises(WrongStore):
            run_in(other, *command)
    assert "NO" in run_in(other, "predict", "country", [{"text": "Norway"}]).stdout

    run_in(first, "predict", "country", [{"text": "Norway"}])
    left_behind = shutil.copytree(first, tmp_path / "copy")
    run_in(first, "move", "--store", url)
    for home in (first, machine("new", **settings, store=url)):
        asyncio.run(start_worker(home))
    with pytest.raises(WrongStore):
        asyncio.run(start_worker(left_behind))

    run_in(other, "move", "--store", other.as_uri())
    asyncio.run(start_worker(other))
    with pytest.raises(TagwellError, match="has models already"):
        run_in(other, "move", "--store", url)


async def test_a_role_that_starts_with_the_first_worker_is_not_refused(s3, machine, monkeypatch):
    monkeypatch.setattr(s3_store, "POLL_SECONDS", 3600)
    worker, console = (Home.open(machine(name, store=s3.url)) for name in "ab")
    async with open_log(worker, None) as log:
        await claim_if_free(worker, log)
        await check_store(console, log)


async def test_a_role_starts_again_after_an_outage_in_any_of_its_tasks(monkeypatch):
    monkeypatch.setattr(connections, "RESTART_SECONDS", 0)
    errors = [StoreUnavailable(), ExceptionGroup("", [LockLost()]), WrongStore()]

    async def role():
        raise errors.pop(0)

    with pytest.raises(WrongStore):
        await connections.when_store_answers(role)


def test_a_server_that_starts_within_a_rollback_does_not_undo_it(machine, run_in, monkeypatch):
    path = machine("home", tasks={"country": COUNTRY})
    run_in(path, "taxonomy", "rename", "NO", "Norge", "--task", "country")
    home = Home.open(path)
    builds = []

    def interrupted(*arguments, sync=promote.sync_task, **options):
        builds.append(thread.submit(ensure_model, home, "country"))
        wait(builds, timeout=1)
        sync(*arguments, **options)

    monkeypatch.setattr(promote, "sync_task", interrupted)
    with ThreadPoolExecutor(1) as thread:
        promote.rollback(home, "country", Reporter())
    builds[0].result()
    assert (home.registry.live("country").version, home.registry.versions("country")) == (1, [1, 2])


async def test_racing_schedulers_run_a_job_once(s3, machine, monkeypatch, tmp_path):
    monkeypatch.setattr(scheduler, "POLL_SECONDS", 0.05)
    yearly = {"schedule": "0 0 1 1 *", "discovery_schedule": None, "entities_schedule": None}
    settings = {"store": s3.url, "refresh": yearly, "tasks": {"country": COUNTRY}}
    homes = [Home.open(machine(name, **settings)) for name in "abc"]
    (tmp_path / "long-ago").touch()
    os.utime(tmp_path / "long-ago", (0, 0))
    homes[0].store.copy_in({".scheduled": tmp_path / "long-ago"})
    commands = []

    def counted(*arguments, start=scheduler._run_command):
        commands.append(arguments)
        return start(*arguments)

    monkeypatch.setattr(scheduler, "_run_command", counted)
    tasks = [asyncio.create_task(scheduler.run_scheduler(home, None)) for home in homes]
    await asyncio.to_thread(wait_for, lambda: all(map(run_log.read, homes)))
    lock = await asyncio.to_thread(homes[0].store.lock, "scheduler.lock")
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    lock.release()

    assert all(task.cancelled() for task in tasks)
    assert (len(commands), len(run_log.read(homes[1]))) == (1, 1)
    assert homes[2].registry.pointer("country").epoch == 1


@pytest.mark.models
def test_what_is_done_in_one_home_is_seen_in_all(s3, broker, machine, run_in, tmp_path):
    def last(key):
        events = stack.events("registrations.enriched", key)
        return events[-1] if events else {"tags": {}}

    def model():
        return last("a")["tags"].get("asks", {}).get("model")

    def private_copies(home):
        copies = home.rglob("examples-*.json.gz")
        return [x for x in copies if private.encode() in gzip.decompress(x.read_bytes())]

    settings = {
        "store": s3.url,
        "models": {"multilingual_encoder": None},
        "tasks": {"country": COUNTRY | {"stream": "registrations", "template": "{country}"}},
    }
    with Stack(tmp_path / "worker", broker, kafka={"partitions": 1}, **settings) as stack:
        settings = yaml.safe_load(stack.home.settings_file.read_text())
        server, laptop, desk = (machine(name, **settings) for name in ("server", "laptop", "desk"))
        stack.start("serve", TAGWELL_HOME=str(server))
        stack.start("worker")
        wait_for(lambda: listens(stack.ports["model_server"]), 500, "the model server")

        rows = [{"message": x.text, "label": x.labels[0]} for x in tiny.examples(each=30)]
        labels = [{"id": label} for label in tiny.SUBJECTS]
        options = "--stream", "registrations", "--template", "{message}"
        run_in(laptop, "tasks", "add", "asks", "--taxonomy", labels, *options)
        private = "Ada Quill needs the lunch sent up"
        registration = {"email": "ada@a.example", "visitor": "ada", "company": "Zorblax"}
        stack.send("registrations", {"id": "a", "message": private, **registration})
        wait_for(lambda: model() == "asks@1", what="the new task")

        run_in(laptop, "catalog", "import", [{"id": "zorblax-1", "name": "Zorblax"}])
        wait_for(lambda: "zorblax-1" in json.dumps(last("a")), what="the catalogue")

        shutil.rmtree(server / "store-cache")
        run_in(laptop, "train", "asks", rows, "--method", "fast")
        wait_for(lambda: model() == "asks@2", what="the trained model")

        stack.send("labels", {"task": "asks", "key": "a", "label": "food"})
        wait_for(lambda: stack.events("training-examples"), what="the correction")
        [refreshed] = json_lines(run_in(desk, "refresh", "asks").stdout)
        assert (refreshed["outcome"], refreshed["model"]) == ("promoted", "asks@3")
        wait_for(lambda: model() == "asks@3", what="the refreshed model")

        run_in(laptop, "models", "rollback", "asks")
        wait_for(lambda: model() == "asks@2", what="the rollback")
        run_in(laptop, "segments", "save", "eaters", "asks=food")
        assert "eaters" in run_in(desk, "segments", "list").stdout

        Home.open(desk).training_folder("asks")
        on_desk = private_copies(desk)
        assert on_desk
        run_in(laptop, "forget", "ada@a.example")
        stored = [
            read()
            for name, read in s3.objects(s3.url).items()
            if "examples-" in name and ".gz" in name
        ]
        assert stored
        assert not any(private.encode() in gzip.decompress(data) for data in stored)
        assert not private_copies(laptop)
        wait_for(lambda: not any(x.exists() for x in on_desk), what="the copies to go")
        assert not private_copies(desk)
