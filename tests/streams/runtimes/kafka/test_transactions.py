"""Fencing, its ACLs, and Tagwell's own readers among transaction markers and aborted writes."""

import asyncio
import uuid
from contextlib import aclosing

import pytest
from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import CommitFailedError, ProducerFenced
from confluent_kafka.admin import AclBinding, AdminClient

from tagwell_streams import loss_log
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Wake
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.faust_app import commit_as_member
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.runtimes.kafka.transactions import TransactionalWriter, fence
from tagwell_streams.settings import KafkaSettings
from tests.stack import Broker, Stack, wait_for

STATE = "internal.companies.state"


def cluster_on(broker):
    return Cluster(broker.address, KafkaSettings(prefix=f"{uuid.uuid4().hex[:6]}.", partitions=1))


async def started_writer(cluster):
    writer = TransactionalWriter(cluster, "internal.companies")
    await writer.start()
    return writer


async def leave_open(writer, outputs):
    await writer._producer.begin_transaction()
    await writer._writer.write({0: outputs})


async def test_recovery_skips_what_a_fenced_writer_had_not_committed(broker):
    async with KafkaLog.open(cluster := cluster_on(broker)) as log:
        writer = await started_writer(cluster)
        await writer.write({0: [Output(STATE, b"key", b"committed", Route.SAME_PARTITION)]})
        await leave_open(writer, [Output(STATE, b"key", b"aborted", Route.SAME_PARTITION)])

        await fence(cluster, writer.id)

        with pytest.raises(ProducerFenced):
            await writer._writer.write({0: [Output(STATE, b"key", b"late", Route.SAME_PARTITION)]})
        await writer.close()
        recovered = [x async for x in log.read_changelog(STATE, {0: 0})]
        assert recovered == [(0, {b"key": b"committed"}, 0)]
        assert [x.value async for x in log.read(STATE)] == [b"committed", b"aborted"]


async def test_a_dropped_member_cannot_replace_the_owners_id_while_the_group_is_empty(broker):
    class Saving(ConsumerRebalanceListener):
        """As a runner does during a save, it keeps its consumer from joining again."""

        async def on_partitions_revoked(self, revoked):
            if revoked:
                await saved.wait()

        def on_partitions_assigned(self, assigned):
            joined.set()

    joined, saved, stream = asyncio.Event(), asyncio.Event(), "internal.companies"
    async with (
        KafkaLog.open(cluster := cluster_on(broker)) as log,
        log.consumer(group_id=cluster.group(stream)) as consumer,
    ):
        consumer.subscribe([cluster.topic(stream)], listener=Saving())
        await joined.wait()
        [part] = consumer.assignment()
        await commit_as_member(consumer, {part: (0, "owner")})
        await consumer._coordinator._maybe_leave_group()

        with pytest.raises(CommitFailedError):
            await commit_as_member(consumer, {part: (0, "dropped")})
        assert (await log.committed(stream))[0].metadata == "owner"
        # The broker itself would have taken it.
        del consumer._coordinator._do_commit_offsets
        await consumer.commit({part: (0, "dropped")})
        assert (await log.committed(stream))[0].metadata == "dropped"
        saved.set()


async def test_the_last_messages_are_found_between_markers_and_past_an_open_transaction(broker):
    def profile(n):
        return [Output("profiles", b"ada", b"%d" % n)]

    async with KafkaLog.open(cluster := cluster_on(broker)) as log:
        writer = await started_writer(cluster)
        for n in range(6):
            await writer.write({0: profile(n)})
        await leave_open(writer, profile(6))
        await log.append(profile(7))

        assert [int(x.value) async for x in log.read("profiles")] == list(range(8))
        assert [int(x.value) async for x in log.read("profiles", last=5)] == [3, 4, 5, 6, 7]
        async with aclosing(log.read("profiles", last=1, follow=True)) as followed:
            assert (await anext(followed)).value == b"7"
            await log.append(profile(8))
            assert (await anext(followed)).value == b"8"
        await writer.close()


def test_a_stage_reports_expired_messages_but_no_expired_markers(broker, served, home):
    async def send(log, stream):
        writer = await started_writer(log.cluster)
        await writer.write({0: [Wake("test").to(stream)]})
        await writer.close()
        # It returns once the marker is written.
        await fence(log.cluster, writer.id)

    async def expire(log):
        for stream in ("internal.pages", "internal.companies"):
            end = RecordsToDelete((await log.end_offsets(stream))[0])
            await log._admin.delete_records({TopicPartition(log.cluster.topic(stream), 0): end})

    with Stack(home, broker, model_server_url=served.url, kafka={"partitions": 1}) as stack:
        worker = stack.start("worker")
        stack.on_log(lambda log: send(log, "pages"))
        stack.settle()
        worker.terminate()
        worker.wait(60)
        stack.on_log(lambda log: send(log, "companies"))
        stack.on_log(expire)

        stack.start("worker")
        stack.send("pages", {"url": "https://news.example/a", "text": "Road freight."})
        [loss] = wait_for(lambda: stack.on_log(loss_log.recent), what="the loss")
        stack.settle()
        assert (loss.stream, loss.start) == ("internal.companies", 0)
        assert stack.on_log(loss_log.recent) == [loss]


@pytest.mark.kafka
def test_a_worker_names_the_acl_that_it_lacks_and_runs_with_it(needs, served, tmp_path):
    def allow(user):
        place = "TRANSACTIONAL_ID", f"{stack.prefix}tagwell.", "PREFIXED"
        acls = [AclBinding(*place, f"User:{user}", "*", x, "ALLOW") for x in ("WRITE", "DESCRIBE")]
        admin = AdminClient({"bootstrap.servers": broker.address})
        for created in admin.create_acls(acls).values():
            created.result(60)

    needs("java", "mvn")
    options = [
        "--set=authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "--set=allow.everyone.if.no.acl.found=true",
    ]
    kafka = {"partitions": 1, "session_timeout_seconds": 6}
    with (
        Broker(tmp_path / "kafka", *options) as broker,
        Stack(tmp_path / "home", broker, model_server_url=served.url, kafka=kafka) as stack,
    ):
        allow("someone-else")
        refused = stack.run("worker", check=False)
        assert f"transactional ids that start with '{stack.prefix}tagwell.'" in refused.stderr
        assert "Traceback" not in refused.stderr

        allow("ANONYMOUS")
        stack.start("worker")
        stack.send("registrations", {"id": "ada", "country": "Peru"})
        stack.settle()
        assert stack.events("registrations.enriched", "ada")
