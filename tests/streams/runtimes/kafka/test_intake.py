"""Intake's loop on a real broker: slow batches, refused commits, and input that is removed."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import partial

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete
from aiokafka.errors import CommitFailedError
from confluent_kafka.admin import AdminClient

from tagwell.config.connections import open_log
from tagwell_streams import loss_log
from tagwell_streams.log import Output
from tagwell_streams.runtimes import intake_slices
from tagwell_streams.runtimes.kafka import log as kafka_log
from tagwell_streams.runtimes.kafka import watchdog
from tagwell_streams.runtimes.kafka.intake import IntakeRunner
from tests.stack import Stack, listens, until, wait_for

STREAM = "companies"


class Recorder:
    """An intake that notes each value, and stops at `gate` until it is opened."""

    batch_bytes = 2**20

    def __init__(self):
        self.seen, self.gate = [], asyncio.Event()

    async def process(self, stream, messages):
        for message in messages:
            self.seen.append(message.value.decode())
            if message.value == b"gate":
                await self.gate.wait()
        return []


@pytest.fixture
def stack(broker, home):
    with Stack(home, broker, kafka={"partitions": 1}) as stack:
        yield stack


@pytest.fixture
async def log(stack):
    async with open_log(stack.home, None) as log:
        yield log


@pytest.fixture
def intake():
    return Recorder()


@asynccontextmanager
async def running(log, intake):
    runner = IntakeRunner(log, intake, STREAM)
    async with asyncio.TaskGroup() as group, asyncio.timeout(90):
        task = group.create_task(runner.run())
        yield runner
        task.cancel()


async def send(log, *values):
    await log.append([Output(STREAM, None, str(value).encode()) for value in values])


async def expire(log, stream, before):
    """Move the partition's beginning, which is all that retention does."""
    part = TopicPartition(log.cluster.topic(stream), 0)
    await log._admin.delete_records({part: RecordsToDelete(before)})


async def lost(log):
    return [(x.stream, x.cause, x.start, x.count) for x in await loss_log.recent(log)]


async def test_a_slow_batch_is_committed_as_it_goes_and_outlasts_no_poll_interval(
    log, intake, monkeypatch
):
    short = partial(AIOKafkaConsumer, max_poll_interval_ms=1000)
    monkeypatch.setattr(kafka_log, "AIOKafkaConsumer", short)
    monkeypatch.setattr(intake_slices, "SLICE_SECONDS", 0)
    await send(log, "a", "b", "gate", "c")
    async with running(log, intake) as runner:
        await until(lambda: "gate" in intake.seen)
        assert await log.waiting(STREAM) == {0: 2}
        await asyncio.sleep(3)
        intake.gate.set()
        await until(lambda: runner.committed == {0: 4})
    assert intake.seen == ["a", "b", "gate", "c"]


async def test_a_refused_commit_is_logged_and_made_later(log, intake, monkeypatch, caplog):
    async def refuse(self, offsets):
        monkeypatch.undo()
        raise CommitFailedError("rebalanced")

    monkeypatch.setattr(AIOKafkaConsumer, "commit", refuse)
    await send(log, "a")
    async with running(log, intake):
        await log.handled(STREAM)
    assert f"Kafka refused a commit on {STREAM}" in caplog.text


async def test_the_watchdog_ends_a_stuck_intake_but_not_one_that_has_a_reason_to_wait(
    broker, log, intake, monkeypatch
):
    monkeypatch.setattr(watchdog, "CHECK_SECONDS", 0.1)
    monkeypatch.setattr(watchdog, "STALL_SECONDS", 1)
    topic = log.cluster.topic(STREAM)

    async def watch(runner, waiting_for_models, seconds):
        async with asyncio.timeout(seconds):
            await watchdog.Watchdog(log, [runner], [], lambda: waiting_for_models).run()

    producer = AIOKafkaProducer(bootstrap_servers=broker.address, transactional_id=topic)
    async with producer:
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"gate")
        async with running(log, intake) as runner:
            await until(lambda: runner.committed and not runner.is_behind({0: 1}))
            with pytest.raises(TimeoutError):
                await watch(runner, waiting_for_models=False, seconds=2)

            await producer.commit_transaction()
            await until(lambda: intake.seen)
            with pytest.raises(TimeoutError):
                await watch(runner, waiting_for_models=True, seconds=2)
            with pytest.raises(RuntimeError, match=f"No progress on {STREAM}"):
                await watch(runner, waiting_for_models=False, seconds=60)


async def test_removing_what_was_read_or_came_before_the_first_start_is_no_loss(log, intake):
    await send(log, "before", "a")
    await expire(log, STREAM, before=1)
    async with running(log, intake):
        await log.handled(STREAM)
    await expire(log, STREAM, before=2)
    await send(log, "b")
    async with running(log, intake):
        await log.handled(STREAM)
    assert (intake.seen, await lost(log)) == (["a", "b"], [])


@pytest.mark.parametrize("offsets_expire", [False, True])
@pytest.mark.parametrize("later", [[], ["later"]])
async def test_input_that_retention_removed_unread_is_reported(
    broker, log, intake, caplog, offsets_expire, later
):
    await send(log, "read")
    async with running(log, intake) as runner:
        await until(lambda: runner._checkpoints._saved == {0: 1})
    await send(log, *range(5), *later)
    await expire(log, STREAM, before=6)
    if offsets_expire:
        admin, group = AdminClient({"bootstrap.servers": broker.address}), log.cluster.group(STREAM)
        admin.delete_consumer_groups([group])[group].result(60)

    async with running(log, intake) as runner:
        await until(lambda: runner.committed == {0: 6 + len(later)})
    assert intake.seen == ["read", *later]
    assert await lost(log) == [(STREAM, "retention", 1, 5)]
    assert "Retention removed up to 5 unread messages of companies" in caplog.text


async def test_a_topic_that_is_made_again_under_a_running_worker_is_read_from_its_start(
    broker, log, intake
):
    topic, values = log.cluster.topic(STREAM), [f"new {n}" for n in range(10)]
    await send(log, "a", "b")
    async with running(log, intake) as runner:
        await until(lambda: runner.committed == {0: 2})
        await send(log, "gate")
        await until(lambda: "gate" in intake.seen)
        # The new topic passes the old position before the worker looks again.
        runner._consumer.pause(TopicPartition(topic, 0))
        await asyncio.sleep(1)
        await log._admin.delete_topics([topic])
        await log._admin.create_topics([NewTopic(topic, 1, 1)])
        async with AIOKafkaProducer(bootstrap_servers=broker.address) as producer:
            for value in values:
                await producer.send_and_wait(topic, value.encode())
        runner._consumer.resume(*runner._consumer.paused())
        intake.gate.set()
        await until(lambda: runner.committed == {0: 10})
    assert set(intake.seen) >= set(values)
    assert await lost(log) == [(STREAM, "reset", 2, None)]


def test_a_loss_is_in_the_status_and_the_metrics_after_the_worker_has_restarted(stack):
    def view(name):
        return {"id": name, "url": "https://a.example/", "visitor": "v"}

    async def lose_on_both_streams(log):
        await log.append([Output("internal.page-views", b"x", b"unread")])
        for stream in ("page-views", "internal.page-views"):
            await expire(log, stream, before=(await log.end_offsets(stream))[0])

    def run_a_worker():
        worker = stack.start("worker")
        stack.send("page-views", view("read"))
        stack.settle()
        worker.terminate()
        worker.wait(30)

    run_a_worker()
    stack.send("page-views", view("unread"), view("unread too"))
    stack.on_log(lose_on_both_streams)
    run_a_worker()
    assert "Retention removed up to 2 unread messages of page-views" in stack.logs()

    stack.start("worker")
    assert "Retention removed up to 2 unread messages of page-views" in stack.run("status").stdout
    status = json.loads(stack.run("status", "--json").stdout)
    assert {x["stream"] for x in status["losses"]} == {"page-views", "internal.page-views"}

    def metric(name):
        return listens(port) and stack.metric(port, f"tagwell_{name}", stream="page-views")

    port = stack.ports["worker"]
    assert wait_for(lambda: metric("last_loss_timestamp_seconds"), what="the metric")
    assert metric("lost_messages") == 2
