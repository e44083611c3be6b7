"""A deleted value leaves a compacted topic in time, on a real broker that checks ACLs."""

import asyncio
import time
import uuid

import pytest
from aiokafka.admin import NewTopic
from confluent_kafka import admin as kafka

from tagwell_streams import messages
from tagwell_streams.log import Output
from tagwell_streams.runtimes.kafka import admin
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.compaction import touch_quiet_partitions
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.settings import KafkaSettings
from tagwell_streams.topics import TOPICS
from tests.stack import Broker
from tests.streams.runtimes.kafka.test_cluster import create

pytestmark = pytest.mark.kafka


SETTINGS = [
    "log.cleaner.backoff.ms=200",
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found=true",
]


@pytest.fixture(scope="module")
def strict(needs, tmp_path_factory):
    needs("java", "mvn")
    options = [word for setting in SETTINGS for word in ("--set", setting)]
    with Broker(tmp_path_factory.mktemp("kafka"), *options) as broker:
        yield broker


@pytest.fixture
def cluster(strict):
    return Cluster(strict.address, KafkaSettings(prefix=f"{uuid.uuid4().hex[:6]}.", partitions=1))


async def create_as_released(broker, cluster, **more):
    config = admin.topic_config(Cluster(broker.address, KafkaSettings()), "profiles") | more
    del config[admin.COMPACTION_LAG]
    await create(broker, NewTopic(cluster.topic("profiles"), 1, 1, topic_configs=config))
    return config


async def test_an_existing_topic_gains_the_limit_and_keeps_its_other_settings(strict, cluster):
    config = await create_as_released(strict, cluster, **{"compression.type": "zstd"})
    async with KafkaLog.open(cluster) as log, asyncio.timeout(30):
        while True:
            found = await admin._describe(log._admin, cluster)
            if found["profiles"].overrides != config:
                break
    assert found["profiles"].overrides == config | {admin.COMPACTION_LAG: "86400000"}
    for stream in (name for name, topic in TOPICS.items() if topic.compacted):
        assert found[stream].config[admin.COMPACTION_LAG] == "86400000"


async def test_without_the_acl_a_warning_gives_the_command(strict, cluster, caplog):
    await create_as_released(strict, cluster)
    client = kafka.AdminClient({"bootstrap.servers": strict.address})
    topic = kafka.ResourceType.TOPIC, cluster.topic("profiles"), kafka.ResourcePatternType.LITERAL
    rules = [
        (kafka.AclOperation.ALL, kafka.AclPermissionType.ALLOW),
        (kafka.AclOperation.ALTER_CONFIGS, kafka.AclPermissionType.DENY),
    ]
    acls = [kafka.AclBinding(*topic, "User:ANONYMOUS", "*", *rule) for rule in rules]
    for created in client.create_acls(acls).values():
        created.result(60)

    async with KafkaLog.open(cluster):
        pass
    assert f"refused to set max.compaction.lag.ms on {cluster.topic('profiles')}:" in caplog.text
    assert "AlterConfigs" in caplog.text
    assert "--add-config max.compaction.lag.ms=86400000" in caplog.text


async def test_a_deleted_value_leaves_a_topic_that_nobody_writes_to(cluster, monkeypatch):
    async def values():
        return [message.value async for message in log.read("profiles")]

    # A day lasts a second for the compacted topics.
    wanted = admin.topic_config
    quick = {"segment.ms": "1000", admin.COMPACTION_LAG: "1000", "min.cleanable.dirty.ratio": "1"}
    monkeypatch.setattr(
        admin, "topic_config", lambda on, x: wanted(on, x) | (quick if TOPICS[x].compacted else {})
    )
    async with KafkaLog.open(cluster) as log:
        await log.append([Output("profiles", b"ada", b"secret"), Output("profiles", b"ada", None)])
        await log.append([Output("internal.profiles.state", b"key", b"value")])
        await touch_quiet_partitions(log, since=time.time() - 600)
        await asyncio.sleep(3)
        assert await values() == [b"secret", None], "Kafka now compacts a quiet topic by itself"
        assert not (await log.backlog("internal.profiles")).written

        await touch_quiet_partitions(log, since=time.time())
        async with asyncio.timeout(60):
            while await values() != [None]:  # noqa: ASYNC110
                await asyncio.sleep(0.2)
        [wake] = [messages.decode(x.value) async for x in log.read("internal.profiles")]
        assert isinstance(wake, messages.Wake)
