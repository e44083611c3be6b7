"""Faults that users of Faust and aiokafka have reported, each under its issue's number."""

import json
import sys
import time

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from tagwell_streams.log import Output
from tagwell_streams.stages.base import BATCH_MESSAGES
from tests.stack import Broker, Stack, distinct, stopped, wait_for

SHORT_POLL = """
from tagwell_streams.runtimes.kafka import log
from functools import partial
log.AIOKafkaConsumer = partial(log.AIOKafkaConsumer, max_poll_interval_ms=3000)
"""
CRASH_IN_REBALANCE = """
from tagwell_streams.runtimes.kafka.runner import Runner
async def crash(self):
    if self.positions:
        raise RuntimeError("in a rebalance")
Runner._drop_batch = crash
"""


def patched(code):
    return [sys.executable, "-c", f"{code}\nfrom tagwell.cli.app import main\nmain()"]


def forms(name, count=1):
    return [{"id": f"{name}-{n}", "country": "Peru"} for n in range(count)]


def enriched(stack):
    return {event["key"] for event in distinct(stack.events("registrations.enriched"))}


def waiting(stack, stream):
    return stack.on_log(lambda log: log.backlog(stream)).waiting


@pytest.fixture(scope="module")
def stack(broker, served, tmp_path_factory):
    home, kafka = tmp_path_factory.mktemp("reports"), {"session_timeout_seconds": 6}
    with Stack(home, broker, model_server_url=served.url, kafka=kafka) as stack:
        stack.worker = stack.start("worker", program=patched(SHORT_POLL))
        stack.send("registrations", *forms("first"))
        stack.settle()
        yield stack


def test_586_a_message_that_does_not_decode_ends_no_stream(stack):
    stack.send("registrations", b"\xff\xfe", *forms("after an input"))
    stack.on_log(lambda log: log.append([Output("internal.registrations", b"x", b"\xff{")]))
    stack.send("registrations", *forms("after a stranger's", 20))
    stack.settle()
    assert enriched(stack) >= {"after an input-0", *(f"after a stranger's-{n}" for n in range(20))}
    assert {x["stream"] for x in stack.events("dead-letters")} == {
        "registrations",
        "internal.registrations",
    }


def test_88_138_175_a_full_buffer_and_a_long_wait_drop_nothing_and_hang_nothing(stack, served):
    rows = forms("flood", 4 * BATCH_MESSAGES)
    with stopped(served.server):
        stack.send("registrations", *rows)
        # Intake itself waits for this task's taxonomy, past its poll interval.
        stack.send("labels", {"task": "sector", "text": "Hello there", "labels": []})
        time.sleep(8)
        assert waiting(stack, "labels")
        assert waiting(stack, "internal.registrations") > 2 * BATCH_MESSAGES
    stack.settle()
    assert enriched(stack) >= {row["id"] for row in rows}
    assert distinct(stack.events("training-examples"))
    assert stack.worker.poll() is None


def test_604_606_no_commit_passes_an_unfinished_event(stack, served):
    with stopped(served.server):
        stack.send("registrations", {"id": "slow", "job_title": "Keeper of Bees"})
        wait_for(lambda: not waiting(stack, "registrations"))
        # These need no model, and queue behind it.
        stack.send("registrations", *({"id": f"quick-{n}", "form": "f"} for n in range(30)))
        time.sleep(3)
        stack.worker.kill()
        assert "slow" not in enriched(stack)
    stack.worker = stack.start("worker")
    stack.settle()
    assert enriched(stack) >= {"slow", *(f"quick-{n}" for n in range(30))}


def test_684_a_crash_during_a_rebalance_ends_the_process(broker, served, home):
    with Stack(home, broker, model_server_url=served.url) as stack:
        first = stack.start("worker", program=patched(CRASH_IN_REBALANCE))
        stack.send("registrations", *forms("before"))
        stack.settle()
        stack.start("worker")
        assert first.wait(60) == 1


@pytest.mark.kafka
def test_378_523_1017_a_compacted_input_is_committed_and_flows_after_a_restart(
    needs, served, tmp_path
):
    needs("java", "mvn")
    with (
        Broker(tmp_path / "kafka", "--set", "log.cleaner.backoff.ms=200") as broker,
        Stack(tmp_path / "home", broker, model_server_url=served.url) as stack,
    ):
        options, topic = {"bootstrap.servers": broker.address}, stack.prefix + "registrations"
        eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
        admin, producer = AdminClient(options), Producer(options)
        admin.create_topics([NewTopic(topic, 2, 1, config=eager)])[topic].result(60)

        def send_and_count(rows):
            for row in rows:
                producer.produce(topic, json.dumps(row), row["id"])
            assert not producer.flush(60)
            time.sleep(0.2)
            return len(stack.events("registrations"))

        send_and_count(forms("kept", 5) + forms("often", 5) * 100)
        wait_for(lambda: send_and_count(forms("often", 5)) < 200, what="compaction")
        worker = stack.start("worker")
        stack.settle()
        assert len(enriched(stack)) == 10

        broker.kill()
        broker.start()
        send_and_count(forms("later", 5))

        def flows():
            nonlocal worker
            worker = worker if worker.poll() is None else stack.start("worker")
            return len(enriched(stack)) == 15

        wait_for(flows, what="events after the restart")
