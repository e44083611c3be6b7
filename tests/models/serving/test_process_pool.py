import multiprocessing
import subprocess
import sys
from unittest.mock import Mock

import msgspec
import psutil
import pytest

from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.countries import country_taxonomy
from tagwell_models.registry import Registry
from tagwell_models.serving import process_pool
from tagwell_models.serving.model_cache import ModelCache
from tagwell_models.serving.process_pool import ProcessPool
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tests.stack import wait_for

BACKLOG = ["Deutschland", "Republic of Korea"] * 600


@pytest.fixture
def registry(tmp_path):
    registry = Registry(tmp_path)
    task = Task("", matcher="country")
    ensure_task_model(registry, "country", task, country_taxonomy(), ModelSettings())
    return registry


def labels(results):
    return [result.tag.labels[0].id for result in results]


async def test_only_large_batches_leave_the_process_and_none_is_lost_with_one(
    registry, caplog, monkeypatch
):
    monkeypatch.setattr(process_pool, "PAUSE_SECONDS", 0)
    pool = ProcessPool(registry, ModelSettings(), processes=1)
    predictor = await ModelCache(registry, ModelSettings(), pool).get(registry.live("country"))
    others = set(multiprocessing.active_children())
    assert labels(predictor.predict(BACKLOG[:2])) == ["DE", "KR"]
    assert set(multiprocessing.active_children()) == others

    for attempt in range(2):
        caplog.clear()
        assert labels(predictor.predict(BACKLOG)) == ["DE", "KR"] * 600
        assert "runs here" not in caplog.text, f"attempt {attempt}"
        [process] = set(multiprocessing.active_children()) - others
        process.kill()
        assert labels(predictor.predict(BACKLOG)) == ["DE", "KR"] * 600
        assert "runs here" in caplog.text
        process.join()
    pool.close()


def test_a_version_that_fails_in_the_pool_is_not_sent_there_again_at_once():
    pool = Mock(**{"predict.side_effect": MemoryError})
    predictor = process_pool.PooledPredictor(Mock(predict=len), None, pool)
    assert [predictor.predict(BACKLOG) for _ in range(3)] == [len(BACKLOG)] * 3
    assert pool.predict.call_count == 1


def test_a_process_keeps_the_two_latest_versions_of_a_model(registry, monkeypatch):
    load = Mock()
    monkeypatch.setattr(process_pool, "load_predictor", load)
    monkeypatch.setattr(process_pool, "gc", Mock())
    monkeypatch.setitem(process_pool._loaded, "country", process_pool._loaded.default_factory())
    for version in (1, 2, 1, 2, 1, 3, 1, 2):
        manifest = msgspec.structs.replace(registry.live("country"), version=version)
        process_pool._predict(registry, manifest, ModelSettings(), BACKLOG)
    assert [call.args[1].version for call in load.call_args_list] == [1, 2, 3, 2]


def test_the_pool_ends_with_a_killed_server(registry):
    code = (
        "import pathlib, sys, tagwell_models.serving.process_pool as p\n"
        "registry = p.Registry(pathlib.Path(sys.argv[1]))\n"
        "pool = p.ProcessPool(registry, p.ModelSettings(), 1)\n"
        "print(len(pool.predict(registry.live('country'), ['Peru'])), flush=True)\n"
        "sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, registry.root], **pipes) as server:
        assert server.stdout.readline() == b"1\n"
        children = psutil.Process(server.pid).children()
        server.kill()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    wait_for(lambda: all(map(has_ended, children)))
