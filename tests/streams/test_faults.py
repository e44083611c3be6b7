"""Nothing is lost or counted twice when processes die."""

import asyncio
import json
import os
import re
import shutil
import signal
from collections import defaultdict

import pytest
from aiokafka import AIOKafkaConsumer

from tests.chaos.checker import ISOLATIONS, read_kafka
from tests.stack import Broker, Stack, distinct, listens, wait_for
from tests.streams import dying_worker

A = "Card payment processing for shops in Germany."
B = "Road freight and parcel delivery across France."


def history(keys):
    """Each company goes A → B → A, and a bad row follows each round."""
    rounds = [[{"id": key, "name": key, "description": text} for key in keys] for text in (A, B, A)]
    return [row for rows in rounds for row in [*rows, b"{broken"]]


def check_whole(stack, keys, bad_rows):
    revisions = defaultdict(list)
    enriched = distinct(stack.events("companies.enriched"))
    for event in enriched:
        revisions[event["key"]].append((event["rev"], event["record"]["description"]))
    assert revisions == {key: [(1, A), (2, B), (3, A)] for key in keys}
    assert len(distinct(stack.events("dead-letters"))) == bad_rows

    folded = set()
    for event in distinct(stack.events("events.entities")):
        change = folded.add if event["change"] == "gained" else folded.remove
        change((event["key"], event["entity"]["id"]))
    final = [event for event in enriched if event["rev"] == 3]
    assert folded == {(e["key"], entity["id"]) for e in final for entity in e["entities"]}
    assert folded


def published(stack):
    return len(stack.events("companies.enriched"))


def wait_for_progress(stack):
    before = published(stack)
    wait_for(lambda: published(stack) > before, what="more enriched companies")


def own_server(stack, served):
    """A server that the test may kill, with the models that are already built."""
    shutil.copytree(served.path / "models", stack.path / "models", copy_function=os.link)
    return stack.serve()


def test_killing_the_worker_and_the_model_server_under_load_loses_nothing(broker, served, home):
    keys = [f"company-{n}" for n in range(200)]
    with Stack(home, broker) as stack:
        server = own_server(stack, served)
        worker = stack.start("worker")
        stack.send("companies", *history(keys))

        wait_for_progress(stack)
        worker.kill()
        worker.wait()
        assert published(stack) < 3 * len(keys)
        stack.start("worker")
        wait_for_progress(stack)
        server.kill()
        stack.send("companies", *history(["late"]))
        wait_for(lambda: "Waiting for the model server" in stack.logs(), what="the outage")
        # It joins while the first is stuck in a batch, which must not hold up the rebalance.
        second = stack.start("worker")
        wait_for(lambda: stack.logs().count("Waiting for the model server") >= 2)
        stack.serve()

        stack.settle(300)
        check_whole(stack, [*keys, "late"], bad_rows=6)
        assert second.poll() is None


def test_a_worker_killed_at_each_point_of_a_batch_publishes_the_same_events(broker, served, home):
    with Stack(
        home, broker, model_server_url=served.url, kafka={"session_timeout_seconds": 6}
    ) as stack:
        keys = []
        for step in dying_worker.WRITES:
            keys += [f"{step} {n}" for n in range(5)]
            stack.send("companies", *history(keys[-5:]))
            dying_worker.set_trap(home, signal.SIGKILL, step, "companies")
            worker = stack.start("worker", program=dying_worker.PROGRAM)
            assert worker.wait(120) == -signal.SIGKILL
        shutil.rmtree(home / "state")
        stack.start("worker")

        stack.settle()
        check_whole(stack, keys, bad_rows=3 * len(dying_worker.WRITES))
        events = stack.events("companies.enriched")
        assert len(events) > len(distinct(events))
        committed = read_kafka(broker.address, stack.prefix)["companies.enriched"]
        assert len(committed) == len(distinct(events))


def test_a_worker_frozen_at_each_point_of_a_batch_brings_nothing_back(broker, served, home):
    def company(key, text):
        return {"id": key, "name": key, "description": text}

    def wait_for_both_workers():
        wait_for(lambda: stack.members("internal.companies") == 2, what="both workers")

    kafka = {"session_timeout_seconds": 6, "partitions": 1}
    steps = dying_worker.WRITES
    with Stack(home, broker, model_server_url=served.url, kafka=kafka) as stack:
        workers = [stack.start("worker", program=dying_worker.PROGRAM) for _ in range(2)]
        for step in steps:
            wait_for_both_workers()
            dying_worker.set_trap(home, signal.SIGSTOP, step, "companies")
            stack.send("companies", company(f"x {step}", A), company(f"y {step}", A))
            frozen = wait_for(lambda: dying_worker.caught(home), what=step)
            stack.send("companies", {"id": f"x {step}", "deleted": True}, company(f"y {step}", B))
            stack.settle()
            os.kill(frozen, signal.SIGCONT)
        wait_for_both_workers()

        # The changelog must be right too, so the last revisions come from it alone.
        for worker in workers:
            worker.terminate()
        assert [worker.wait(60) for worker in workers] == [0, 0]
        before = [read_kafka(broker.address, stack.prefix, x) for x in ISOLATIONS]
        shutil.rmtree(home / "state")
        stack.start("worker")
        stack.send("companies", *(company(f"y {step}", A) for step in steps))
        stack.settle()

        for streams in before:
            last = {key.decode(): x for key, x in dict(streams["companies.enriched"]).items() if x}
            assert {key: json.loads(x)["rev"] for key, x in last.items()} == {
                f"y {step}": 2 for step in steps
            }
        events = distinct(x for x in stack.events("companies.enriched") if "id" in x)
        for step in steps:
            own = [
                (x["rev"], x["record"]["description"]) for x in events if x["key"] == f"y {step}"
            ]
            assert own == [(1, A), (2, B), (3, A)]


def test_a_worker_that_is_left_with_no_partition_waits_for_one(broker, served, home):
    async def take_the_partition(log):
        # Partitions go to the members in the order of their client ids.
        group = {"group_id": log.cluster.group("companies"), "client_id": "a"}
        topic = log.cluster.topic("companies")
        rival = AIOKafkaConsumer(
            topic, bootstrap_servers=broker.address, enable_auto_commit=False, **group
        )
        async with rival:
            assert rival.assignment()
            await asyncio.sleep(3)

    with Stack(home, broker, model_server_url=served.url, kafka={"partitions": 1}) as stack:
        worker = stack.start("worker")
        stack.send("companies", *history(["before"]))
        stack.settle()
        stack.on_log(take_the_partition)
        stack.send("companies", *history(["after"]))

        stack.settle()
        assert worker.poll() is None
        check_whole(stack, ["before", "after"], bad_rows=6)


@pytest.mark.kafka
def test_up_restarts_what_dies_and_goes_on_after_the_broker_restarts(needs, served, tmp_path):
    needs("java", "mvn")
    with Broker(tmp_path / "kafka") as broker, Stack(tmp_path / "home", broker) as stack:
        shutil.copytree(served.path / "models", stack.path / "models", copy_function=os.link)
        up = stack.start("up")
        stack.send("companies", *history(["before"]))
        stack.settle()

        for process in re.findall(r"Started \w+ as process (\d+)", stack.logs()):
            os.kill(int(process), signal.SIGKILL)
        stack.send("companies", *history(["between"]))
        stack.settle()
        broker.kill()
        broker.start()
        stack.send("companies", *history(["after"]))
        stack.settle(200)

        check_whole(stack, ["before", "between", "after"], bad_rows=9)
        assert (
            stack.metric(stack.ports["console"], "tagwell_model_texts_total", model="sector") >= 6
        )
        up.kill()
        wait_for(lambda: not listens(stack.ports["model_server"]), 30, "the roles to end with up")


def test_a_second_embedded_worker_is_refused(home):
    with Stack(home) as stack:
        first = stack.start("worker")
        stack.send("companies", b"{")
        stack.settle()
        assert "already runs" in stack.run("worker", check=False).stderr
        first.terminate()
        assert first.wait(30) == 0
