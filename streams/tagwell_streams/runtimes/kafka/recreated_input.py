"""Detects that a stage's input topic no longer holds the messages that its state was built from.

A topic that is deleted and created again starts at offset 0, so a stage that resumed at its old
offset would skip new messages. Each batch therefore stores the hash of its last message.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from tagwell_streams.log import Message
from tagwell_streams.runtimes.kafka.log import KafkaLog, read_between, to_message
from tagwell_streams.stages.base import Changes, Store

KEY = b"last-input"
OVERLAP = timedelta(hours=1)
"""How far before its last message a stage resumes. That is the start of a new topic, but repeats
little of one that was only truncated."""


class LastInput(msgspec.Struct, frozen=True):
    offset: int
    time: datetime
    hash: str


def remember(message: Message) -> Changes:
    """Return the state change that makes this message its partition's last input."""
    return {
        KEY: msgspec.json.encode(LastInput(message.origin.offset, message.time, message.hash()))
    }


def load(store: Store) -> LastInput | None:
    value = store.get(KEY)
    return None if value is None else msgspec.json.decode(value, type=LastInput)


async def restart_offsets(
    log: KafkaLog, stream: str, positions: Mapping[int, int], last: Mapping[int, LastInput | None]
) -> dict[int, int]:
    """Return the offset to resume at, for each partition whose position is no longer valid."""
    if not any(positions.values()):
        return {}
    firsts = await log.first_offsets(stream)
    ends = await log.end_offsets(stream)
    restarts = {}
    async with log.consumer(committed_only=False) as consumer:
        for partition, position in positions.items():
            part = TopicPartition(log.cluster.topic(stream), partition)
            last_input = last[partition]
            valid = position <= ends[partition]
            # A message that retention has removed can't be compared.
            if valid and last_input and last_input.offset >= firsts[partition]:
                valid = await _still_holds(consumer, part, last_input)
            if valid:
                continue
            restarts[partition] = firsts[partition]
            if last_input:
                since = round((last_input.time - OVERLAP).timestamp() * 1000)
                found = (await consumer.offsets_for_times({part: since}))[part]
                restarts[partition] = found.offset if found else ends[partition]
    return restarts


async def _still_holds(consumer: AIOKafkaConsumer, part: TopicPartition, last: LastInput) -> bool:
    consumer.assign([part])
    read = read_between(consumer, {part: last.offset}, {part: last.offset + 1})
    hashes = [to_message(record).hash() async for records in read for record in records]
    return hashes == [last.hash]
