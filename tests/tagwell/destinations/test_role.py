import asyncio

import pytest
import yaml
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from tagwell.config.settings import read_settings
from tagwell.destinations.role import run_destinations
from tagwell.services.move import move_to_cluster
from tagwell_core.errors import TagwellError
from tests.chaos import destinations as chaos
from tests.receiver import STREAM, registration

HOOK = {"name": "one", "streams": [STREAM], "webhook": "https://a.example/hunter2"}
LAKE = {"name": "lake", "streams": [STREAM], "parquet": "lake"}


@pytest.mark.parametrize(
    ("destinations", "error"),
    [
        ([HOOK | {"streams": ["internal.contacts"]}], "not an output stream"),
        ([HOOK | {"streams": ["registrations"]}], "not an output stream"),
        ([HOOK | {"streams": [STREAM, STREAM]}], "listed twice"),
        ([HOOK | {"parquet": "lake"}], "either `webhook` or `parquet`"),
        ([HOOK | {"webhook": "a.example/hunter2"}], "must be an http"),
        ([HOOK | {"name": "../up"}], "name"),
        ([HOOK | {"secret_env": "whsec_hunter2"}], "secret_env"),
        ([HOOK, HOOK], "Two destinations are named"),
        ([LAKE, LAKE | {"name": "two"}], "the same Parquet folder"),
        ([LAKE, LAKE | {"name": "two", "parquet": "./lake/"}], "the same Parquet folder"),
        ([LAKE | {"format": "slack"}], "only to a webhook"),
        ([LAKE | {"parquet": "s3://key:hunter2@bucket"}], "AWS_ACCESS_KEY_ID"),
        ([LAKE | {"parquet": "https://a.example/hunter2"}], "must be a folder"),
    ],
)
def test_a_wrong_destination_is_refused_without_its_address(tmp_path, destinations, error):
    path = tmp_path / "tagwell.yaml"
    path.write_text(yaml.safe_dump({"destinations": destinations}))
    with pytest.raises(TagwellError, match=error) as raised:
        read_settings(path)
    assert "hunter2" not in str(raised.value)


@pytest.mark.chaos
def test_every_event_arrives_through_20_kills_and_a_receiver_that_fails_half(home):
    sent, failed, repeats = chaos.run(home, kills=20)
    assert failed > sent / 2
    assert repeats <= 20


async def test_of_two_copies_one_delivers_and_the_other_takes_over(deploy, receiver, runtime):
    role = await deploy({"webhook": receiver.url}, broker=runtime)
    names = [f"e{n}" for n in range(20)]
    await role.log.append([registration(name, key="k") for name in names[:1]])
    role.task = asyncio.create_task(run_destinations(role.home, None))
    await role.drained()
    second = asyncio.create_task(run_destinations(role.home, None))
    try:
        if runtime:
            await role.until(lambda _: role.stack.members("internal.destinations") == 2)
        await role.log.append([registration(name, key="k") for name in names[1:10]])
        await role.drained()
        await role.stop()
    finally:
        role.task = second
    await role.log.append([registration(name, key="k") for name in names[10:]])
    await role.drained()
    assert receiver.ids == names


async def test_on_kafka_aborted_events_are_left_out_and_expired_ones_are_reported(
    deploy, receiver, broker
):
    role = await deploy({"webhook": receiver.url}, broker=broker, kafka={"partitions": 1})
    topic = role.stack.prefix + STREAM
    await role.log.append([registration("expired")])
    config = {"bootstrap.servers": broker.address, "log_level": 2}
    admin = AdminClient(config)
    [deleted] = admin.delete_records([TopicPartition(topic, 0, 1)]).values()
    deleted.result(60)
    producer = Producer(config | {"transactional.id": topic})
    producer.init_transactions(60)
    for finish in (producer.abort_transaction, producer.commit_transaction):
        producer.begin_transaction()
        producer.produce(topic, registration("once").value, b"once")
        producer.flush(60)
        finish(60)
    role.start()
    [state] = await role.until(lambda states: states[0].delivered and not states[0].waiting)
    assert receiver.ids == ["once"]
    assert [(x.cause, x.start, x.count) for x in state.missed] == [("retention", 0, 1)]


async def test_after_a_move_to_kafka_nothing_is_sent_again_or_missed(deploy, receiver, broker):
    destination = {"webhook": receiver.url, "start": "beginning"}
    before = await deploy(destination)
    await before.log.append([registration("embedded")])
    after = await deploy(destination, broker=broker, kafka={"partitions": 1})
    with pytest.raises(TagwellError, match="wait for the destination one"):
        await move_to_cluster(before.home, after.log.cluster)
    before.start()
    await before.drained()
    await before.stop()

    await move_to_cluster(before.home, after.log.cluster)
    await after.log.append([registration("kafka")])
    after.start()
    await after.drained()
    assert receiver.ids == ["embedded", "kafka"]
