"""Short runs. `make chaos` is the long one."""

import copy
import json
import signal
from collections import ChainMap

import pytest

from tests.chaos import faults
from tests.chaos.checker import Outcome, read_kafka
from tests.chaos.deployment import Deployment, build_models
from tests.chaos.run import Run, plan, undisturbed
from tests.chaos.traffic import Traffic, make_traffic
from tests.stack import Stack
from tests.streams import dying_worker

pytestmark = pytest.mark.chaos


TRAFFIC = make_traffic(seed=1, size=8000)
ON_KAFKA = [
    ["SIGKILL of serve", "SIGKILL of worker"],
    ["a promotion or a rollback", "a freeze within the outputs"],
    ["a lost state folder", "a change of leaders"],
]
EMBEDDED = [
    ["a promotion or a rollback", "SIGKILL of collector", "SIGKILL of worker"],
    ["a corrupt model", "a worker's disk is full"],
]
KINDS = ChainMap(*faults.BESIDE, faults.ON_WORKERS, faults.ON_KAFKA)


def rounds(planned):
    return [{name: KINDS[name][0] for name in names} for names in planned]


def test_a_long_run_has_every_kind_of_fault():
    planned = plan(seed=0, count=250, kafka=True)
    assert (sum(map(len, planned)), set().union(*planned)) == (250, set(KINDS))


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
        run.strike(rounds(ON_KAFKA))
        assert run.finish().differences(expected) == []


def test_faults_on_the_embedded_runtime_change_nothing(models, expected, tmp_path):
    with Deployment(tmp_path / "run", models, brokers=0, roles=["collector"]) as deployment:
        run = Run(deployment, TRAFFIC, seed=1)
        run.strike(rounds(EMBEDDED))
        assert run.finish().differences(expected) == []


@pytest.mark.parametrize("order", dying_worker.WRONG_ORDERS)
def test_the_checker_fails_a_commit_before_the_output(broker, served, home, order):
    firms = [{"id": f"firm-{n}", "name": "Firm", "description": "Ships to Oslo"} for n in range(30)]
    traffic = Traffic([("companies", json.dumps(firm).encode()) for firm in firms])
    kafka = {"session_timeout_seconds": 6}
    with Stack(home, broker, model_server_url=served.url, kafka=kafka) as stack:
        stack.send("companies", *firms)
        dying_worker.set_trap(home, signal.SIGKILL, order, "companies")
        mutant = stack.start("worker", program=dying_worker.PROGRAM)
        assert mutant.wait(120) == -signal.SIGKILL
        stack.start("worker")
        stack.settle()
        outcome = Outcome(read_kafka(broker.address, stack.prefix), traffic)
    assert any("companies are not as last sent" in fault for fault in outcome.faults)


@pytest.mark.parametrize("stream", ["page-views.enriched", "events.topics", "dead-letters"])
def test_the_checker_misses_no_single_event(expected, stream):
    streams = copy.copy(expected.streams)
    # A forgotten visitor's views may be missing.
    lost = next(x for x in reversed(streams[stream]) if x[0].decode() not in TRAFFIC.gone)
    streams[stream] = [x for x in streams[stream] if x != lost]
    assert Outcome(streams, TRAFFIC).differences(expected)

    streams[stream] = [*expected.streams[stream], lost]
    assert not Outcome(streams, TRAFFIC).differences(expected)

    altered = json.dumps(json.loads(lost[1]) | {"at": "2000-01-01T00:00:00Z"}).encode()
    streams[stream] = [*expected.streams[stream], (lost[0], altered)]
    assert Outcome(streams, TRAFFIC).differences(expected)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"visitors": ["tablet0"]}, "tablet0 is still a person"),
        ({"visitors": []}, "users have other visitors"),
        ({"visitors": ["stranger"]}, "is another's visitor"),
        ({"consent": {"analytics": None, "marketing": True}}, "consent is not the latest choice"),
    ],
)
def test_the_checker_sees_a_wrong_person(expected, change, fault):
    key, person = next(
        (key, person)
        for key, person in expected.people.items()
        if len(person["visitors"]) == 2 and key in person["visitors"]
        if person["consent"]["marketing"] is False
    )
    wrong = key.encode(), json.dumps(person | {"id": "wrong"} | change).encode()
    streams = expected.streams | {"people": [*expected.streams["people"], wrong]}
    assert any(fault in found for found in Outcome(streams, TRAFFIC).faults)
