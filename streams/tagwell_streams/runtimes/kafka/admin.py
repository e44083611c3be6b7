"""Creates the Kafka topics of topics.yaml, and checks those that exist against it."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from tagwell_core.errors import TagwellError
from tagwell_streams import dead_letters
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.topics import (
    HANDLED,
    STAGE_INPUTS,
    TOMBSTONE_DAYS,
    TOPICS,
    changelog,
)

logger = logging.getLogger(__name__)
DAY_MS = 24 * 3600 * 1000
COMPACTION_LAG = "max.compaction.lag.ms"
OPTIONAL_SETTINGS = ("segment.ms", "delete.retention.ms", COMPACTION_LAG, "min.insync.replicas")
"""A managed broker may refuse these. The topic is then made without them."""
KAFKA_DEFAULTS = {"segment.ms": 7 * DAY_MS, "delete.retention.ms": DAY_MS}
SET_ON_TOPIC = 1
"""The source of a setting that is the topic's own, and not the broker's default."""


class _NotDescribed(TagwellError):
    """Kafka gave no description of some topics."""


@dataclass(frozen=True)
class TopicDescription:
    """The partitions and settings that a topic has on the broker."""

    partitions: int
    config: Mapping[str, str]
    overrides: Mapping[str, str]
    """The part of `config` that is set on the topic itself."""


def topic_config(cluster: Cluster, stream: str) -> dict[str, str]:
    """Return the Kafka settings with which a stream's topic is created."""
    topic = TOPICS[stream]
    config = {
        "cleanup.policy": "compact" if topic.compacted else "delete",
        "max.message.bytes": cluster.max_bytes(stream),
        # Retention and compaction skip the open segment, which a quiet topic rarely closes.
        "segment.ms": DAY_MS,
    }
    if topic.retention_days:
        config["retention.ms"] = topic.retention_days * DAY_MS
    else:
        # A worker that comes back with its old state folder must still see what was deleted.
        config["delete.retention.ms"] = TOMBSTONE_DAYS * DAY_MS
        # Otherwise a deleted value stays until half of the partition has been rewritten.
        config[COMPACTION_LAG] = DAY_MS
    return {name: str(value) for name, value in config.items()}


async def ensure_topics(admin: AIOKafkaAdminClient, cluster: Cluster) -> list[str]:
    """Create the missing topics, and raise if one of Tagwell's own is set up wrongly.

    Returns what Tagwell can't promise with the topics as the broker has allowed them.
    """
    await _create_missing(admin, cluster)
    described = await _describe(admin, cluster)
    faults = []
    for stream, difference in differences(cluster, described):
        if TOPICS[stream].role == "input":
            # The producers may own this one, and intake reads it however it is set up.
            logger.warning("Kafka topic %s %s.", cluster.topic(stream), difference)
        else:
            faults.append((stream, difference))
    if faults:
        raise _mismatch(cluster, faults)
    for stream, risk in retention_risks(described):
        logger.warning("Kafka topic %s %s.", cluster.topic(stream), risk)
    await _limit_compaction_lag(admin, cluster, described)
    return list(unkept_promises(cluster, described))


async def check_own_topics(admin: AIOKafkaAdminClient, cluster: Cluster) -> None:
    """Raise if the settings of one of Tagwell's own topics have gone wrong since the start.

    A broker may create a deleted topic again, with its defaults, as soon as a client asks for it.
    """
    streams = {cluster.topic(name): name for name in TOPICS if TOPICS[name].role != "input"}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in streams]
    faults: list[tuple[str, str]] = []
    for response in await admin.describe_configs(resources):
        for code, _, _, name, entries in response.resources:
            if code == 0:
                config = {key: value for key, value, *_ in entries}
                faults += _config_differences(cluster, streams[name], config)
    if faults:
        raise _mismatch(cluster, faults)


def _mismatch(cluster: Cluster, faults: Sequence[tuple[str, str]]) -> TagwellError:
    """Make the error that lists each stream's differences, and the commands that mend them."""
    lines = ["Existing topics don't match topics.yaml:"]
    lines += [f"  Kafka topic {cluster.topic(stream)} {fault}" for stream, fault in faults]
    lines.append(
        "If the broker allows no larger messages, set kafka.max_message_mib. "
        "If they are not Tagwell's, set kafka.prefix to use topics of new names. "
        "Otherwise these commands mend their settings, though not their partitions:"
    )
    for stream in dict(faults):
        config = ",".join(map("=".join, topic_config(cluster, stream).items()))
        lines.append(
            f"  kafka-configs --bootstrap-server {cluster.servers} --alter "
            f"--topic {cluster.topic(stream)} --add-config {config}"
        )
    return TagwellError("\n".join(lines))


def differences(
    cluster: Cluster, described: Mapping[str, TopicDescription]
) -> Iterator[tuple[str, str]]:
    """Yield each stream whose settings could lose events or keep personal data, and why."""
    for stream, actual in described.items():
        yield from _config_differences(cluster, stream, actual.config)
    for stream in STAGE_INPUTS:
        inputs = described[stream].partitions
        states = described[changelog(stream)].partitions
        if inputs != states:
            yield stream, f"has {inputs} partitions, but its state has {states}"


def _config_differences(
    cluster: Cluster, stream: str, config: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    topic = TOPICS[stream]
    policy = config["cleanup.policy"]
    wanted_policy = topic_config(cluster, stream)["cleanup.policy"]
    if policy != wanted_policy:
        yield stream, f"has cleanup.policy={policy}, not {wanted_policy}"
    size = int(config["max.message.bytes"])
    if size < cluster.max_bytes(stream):
        yield stream, f"has max.message.bytes={size}, less than {cluster.max_bytes(stream)}"
    if topic.retention_days and int(config["retention.ms"]) < 0:
        yield stream, "has retention.ms=-1, so it would keep personal data for ever"


def retention_risks(described: Mapping[str, TopicDescription]) -> Iterator[tuple[str, str]]:
    """Yield the settings under which unread messages go sooner than topics.yaml says."""
    for stream in HANDLED:
        config = described[stream].config
        if "delete" not in config["cleanup.policy"]:
            continue
        days = TOPICS[stream].retention_days or 0
        retention = int(config["retention.ms"])
        if 0 <= retention < days * DAY_MS:
            yield (
                stream,
                f"has retention.ms={retention}, less than {days} days, "
                "so messages are lost if the workers are down or behind for that long",
            )
        size = int(config.get("retention.bytes", -1))
        if size >= 0:
            yield stream, f"has retention.bytes={size}, so a larger backlog loses messages"


def unkept_promises(cluster: Cluster, described: Mapping[str, TopicDescription]) -> Iterator[str]:
    """Yield a sentence for each promise that the broker's limits weaken."""

    def days(setting: str, compacted: bool) -> list[float]:
        # A broker that hides a setting most likely has Kafka's default.
        return [
            int(actual.config.get(setting, KAFKA_DEFAULTS[setting])) / DAY_MS
            for stream, actual in described.items()
            if TOPICS[stream].role != "input" and TOPICS[stream].compacted == compacted
        ]

    if cluster.max_bytes(dead_letters.STREAM) < TOPICS[dead_letters.STREAM].max_bytes:
        mib = cluster.settings.max_message_mib
        yield (
            f"kafka.max_message_mib is {mib}, so the dead letter of an input of over about "
            f"{mib * 3 / 4:g} MiB is cut short, and can't be replayed."
        )
    segment_days = max(days("segment.ms", compacted=False))
    if segment_days > 1:
        yield (
            f"segment.ms is {segment_days:g} days, so a quiet topic can keep a message, and a "
            "forgotten person's too, for that much longer than its retention."
        )
    compacted = (actual for stream, actual in described.items() if TOPICS[stream].compacted)
    # Where the broker shows the setting, `_limit_compaction_lag` sets it or says that it can't.
    if any(COMPACTION_LAG not in actual.config for actual in compacted):
        yield (
            f"the broker has no {COMPACTION_LAG}, so deleted and forgotten values can stay in "
            "compacted topics for months."
        )
    tombstone_days = min(days("delete.retention.ms", compacted=True))
    if tombstone_days < TOMBSTONE_DAYS:
        yield (
            f"delete.retention.ms keeps deletes for {tombstone_days:g} days only. Before a worker "
            "or a console that was down for longer starts, delete state/ and audience/ in its "
            "home folder, or deleted records come back."
        )


async def _limit_compaction_lag(
    admin: AIOKafkaAdminClient, cluster: Cluster, described: Mapping[str, TopicDescription]
) -> None:
    """Set the limit on the compacted topics that were made without it."""
    resources = [
        # This request replaces all of a topic's own settings, so it repeats the others.
        ConfigResource(
            ConfigResourceType.TOPIC,
            cluster.topic(stream),
            {**actual.overrides, COMPACTION_LAG: str(DAY_MS)},
        )
        for stream, actual in described.items()
        if TOPICS[stream].compacted and int(actual.config.get(COMPACTION_LAG, 0)) > DAY_MS
    ]
    if not resources:
        return
    refused = {
        name: detail or for_code(code).__name__
        for response in await admin.alter_configs(resources)
        for code, detail, _, name in response.resources
        if code
    }
    if refused:
        logger.warning(
            "Kafka refused to set %s on %s: %s Until it is set, deleted and forgotten values can "
            "stay there for months. Give this user AlterConfigs on those topics, or run for each: "
            "kafka-configs --bootstrap-server %s --alter --topic NAME --add-config %s=%d",
            COMPACTION_LAG,
            ", ".join(sorted(refused)),
            " ".join(sorted(set(refused.values()))),
            cluster.servers,
            COMPACTION_LAG,
            DAY_MS,
        )


async def _create_missing(admin: AIOKafkaAdminClient, cluster: Cluster) -> None:
    existing = set(await admin.list_topics())
    missing = [stream for stream in TOPICS if cluster.topic(stream) not in existing]
    if not missing:
        return
    brokers = len((await admin.describe_cluster())["brokers"])
    replicas = cluster.settings.replicas or min(3, brokers)
    safety = {"min.insync.replicas": str(max(1, replicas - 1))}

    def new_topic(stream: str, without: Collection[str] = ()) -> NewTopic:
        count = TOPICS[stream].partitions
        config = topic_config(cluster, stream) | safety
        return NewTopic(
            cluster.topic(stream),
            1 if count == 1 else cluster.settings.partitions or count,
            replicas,
            topic_configs={name: config[name] for name in config if name not in without},
        )

    refusals = await _create(admin, [new_topic(stream) for stream in missing])
    refused = [stream for stream in missing if cluster.topic(stream) in refusals]
    if refused:
        # A compacted topic has every optional setting.
        sample = max(refused, key=lambda stream: TOPICS[stream].compacted)
        forbidden = []
        for setting in OPTIONAL_SETTINGS:
            others = set(OPTIONAL_SETTINGS) - {setting}
            if await _create(admin, [new_topic(sample, others)], validate_only=True):
                forbidden.append(setting)
        # A topic that is refused whatever it leaves out says nothing about these settings.
        if not await _create(admin, [new_topic(sample, forbidden)], validate_only=True):
            refusals = await _create(admin, [new_topic(stream, forbidden) for stream in refused])
    for name, cause in refusals.items():
        raise TagwellError(
            f"Kafka refused to create the topic {name}: {cause} "
            "If the broker limits the size of messages, set kafka.max_message_mib to its limit."
        )


async def _create(
    admin: AIOKafkaAdminClient, topics: Sequence[NewTopic], *, validate_only: bool = False
) -> dict[str, str]:
    """Create topics, and return the cause for each that Kafka refuses."""
    response = await admin.create_topics(topics, validate_only=validate_only)
    return {
        name: next(filter(None, detail), for_code(code).__name__)
        for name, code, *detail in response.topic_errors
        if code not in (0, TopicAlreadyExistsError.errno)
    }


async def _describe(admin: AIOKafkaAdminClient, cluster: Cluster) -> dict[str, TopicDescription]:
    """Describe every stream's topic, waiting for those that were just created."""
    # A broker learns of a new topic a moment after the controller has made it.
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(_NotDescribed),
        stop=stop_after_attempt(60),
        wait=wait_fixed(0.25),
        reraise=True,
    )
    return await retrying(_describe_once, admin, cluster)


async def _describe_once(
    admin: AIOKafkaAdminClient, cluster: Cluster
) -> dict[str, TopicDescription]:
    streams = {cluster.topic(stream): stream for stream in TOPICS}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in streams]
    partitions = {
        topic["topic"]: len(topic["partitions"])
        for topic in await admin.describe_topics(list(streams))
    }
    described = {
        streams[name]: TopicDescription(
            partitions[name],
            config={key: value for key, value, *_ in entries},
            overrides={
                key: value for key, value, _, source, *_ in entries if source == SET_ON_TOPIC
            },
        )
        for response in await admin.describe_configs(resources)
        for code, _, _, name, entries in response.resources
        if code == 0 and partitions[name]
    }
    unseen = ", ".join(name for name, stream in streams.items() if stream not in described)
    if unseen:
        raise _NotDescribed(
            f"Kafka would not describe {unseen}. Does this user have DescribeConfigs?"
        )
    return described
