"""Short runs. `make chaos` is the long one."""

import copy
import json
import re
import signal
import sys
from collections import ChainMap

import pytest

from tests.chaos import faults
from tests.chaos.checker import Outcome
from tests.chaos.deployment import Deployment, build_models
from tests.chaos.run import Run, plan, undisturbed
from tests.chaos.traffic import make_traffic
from tests.streams import dying_worker

TRAFFIC = make_traffic(seed=1, size=8000)
ON_KAFKA = [
    ["SIGKILL of serve", "SIGKILL of worker"],
    ["a promotion or a rollback", "death within a batch"],
    ["a lost state folder", "a change of leaders"],
]
KINDS = ChainMap(*faults.BESIDE, faults.ON_WORKERS, faults.ON_KAFKA)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return build_models(tmp_path_factory.mktemp("chaos") / "models")


@pytest.fixture(scope="module")
def expected(models):
    return undisturbed(models.parent / "undisturbed", models, TRAFFIC)


def test_faults_on_three_brokers_change_nothing(needs, models, expected, tmp_path):
    needs("java", "mvn")
    with Deployment(tmp_path / "run", models, brokers=3, roles=()) as deployment:
        run = Run(deployment, TRAFFIC, seed=1)
        run.strike([{name: KINDS[name][0] for name in names} for names in ON_KAFKA])
        assert run.finish().differences(expected) == []


def test_faults_on_the_embedded_runtime_change_nothing(models, expected, tmp_path):
    with Deployment(tmp_path / "run", models, brokers=0) as deployment:
        run = Run(deployment, TRAFFIC, seed=1, outage_seconds=2)
        run.strike(plan(1, 16, kafka=False))
        assert run.finish().differences(expected) == []


@pytest.mark.parametrize("order", dying_worker.WRONG_ORDERS)
def test_the_checker_fails_a_commit_before_the_output(needs, models, tmp_path, order):
    needs("java", "mvn")
    traffic = make_traffic(seed=1, size=3000)
    with Deployment(tmp_path / "run", models, brokers=1, roles=()) as deployment:
        run = Run(deployment, traffic, seed=1)
        with faults.down(run, *deployment.workers):
            run.feed(1500)
            stack, program = deployment.stack, [sys.executable, dying_worker.__file__]
            assert stack.start("worker", order, program=program).wait(120) == -signal.SIGKILL
        assert any(re.search("as last sent|lack their|letters", x) for x in run.finish().faults)


@pytest.mark.parametrize("stream", ["page-views.enriched", "events.topics", "dead-letters"])
def test_the_checker_misses_no_single_event(expected, stream):
    streams = copy.copy(expected.streams)
    # A forgotten visitor's views may be missing.
    lost = next(x for x in reversed(streams[stream]) if x[0] not in (b"v0", b"v1"))
    streams[stream] = [x for x in streams[stream] if x != lost]
    assert Outcome(streams, TRAFFIC).differences(expected)

    streams[stream] = [*expected.streams[stream], lost]
    assert not Outcome(streams, TRAFFIC).differences(expected)

    altered = json.dumps(json.loads(lost[1]) | {"at": "2000-01-01T00:00:00Z"}).encode()
    streams[stream] = [*expected.streams[stream], (lost[0], altered)]
    assert Outcome(streams, TRAFFIC).differences(expected)
