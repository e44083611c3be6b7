import asyncio
import re

import pytest
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tagwell_core.errors import TagwellError
from tagwell_streams.runtimes.kafka import watchdog
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.settings import KafkaSettings


async def test_a_topic_that_comes_back_wrong_ends_the_worker_and_the_error_mends_it(
    broker, monkeypatch
):
    monkeypatch.setattr(watchdog, "CHECK_SECONDS", 0.05)
    cluster = Cluster(broker.address, KafkaSettings(prefix="remade.", partitions=1))
    topic = cluster.topic("companies.enriched")
    async with KafkaLog.open(cluster) as log, asyncio.timeout(60):
        await log.check_topics()
        await log._admin.delete_topics([topic])
        await log._admin.create_topics([NewTopic(topic, 1, 1)])
        with pytest.raises(TagwellError, match=f"{topic} has cleanup.policy=delete") as error:
            await watchdog.Watchdog(log, [], [], lambda: False).run()

        [settings] = re.findall(rf"--topic {topic} --add-config (\S+)", str(error.value))
        config = dict(setting.split("=") for setting in settings.split(","))
        await log._admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, config)])
        while await is_refused(log):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def is_refused(log):
    try:
        await log.check_topics()
    except TagwellError:
        return True
    return False
