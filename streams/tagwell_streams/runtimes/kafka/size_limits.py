"""Makes outputs fit a broker whose messages must be smaller than topics.yaml allows."""

import logging
import uuid
from datetime import UTC, datetime

import msgspec

from tagwell_streams import dead_letters, metrics
from tagwell_streams.events import DeadLetter
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.topics import INPUTS, MIB, VIEW_HTML

logger = logging.getLogger(__name__)
FRAMING_BYTES = 1024
"""Kafka's limit covers a batch's header too."""
LETTER_BYTES = 64 * 1024
"""Room for all of a dead letter but the original's key and value."""


def fitted(output: Output, cluster: Cluster) -> Output | None:
    """Return an output if its topic takes it, and else what stands in for it, if anything.

    Only inputs, the HTML that views carry, and dead letters can be this large.
    """
    size = len(output.key or b"") + len(output.value or b"")
    if size < MIB:
        return output
    limit = cluster.max_bytes(output.stream) - FRAMING_BYTES
    if size <= limit:
        return output
    if output.stream == VIEW_HTML:
        metrics.IGNORED.labels("pages", "unreadable").inc()
        return None
    if output.stream == dead_letters.STREAM:
        return _cut_letter(output, limit)
    if output.stream not in INPUTS:
        return output
    cause = f"too large: {size:,} bytes, and kafka.max_message_mib allows {limit:,}"
    logger.warning("A message for %s became a dead letter. It is %s.", output.stream, cause)
    origin = Origin(f"unsent:{uuid.uuid4().hex}", 0, 0)
    message = Message(origin, output.time or datetime.now(UTC), output.key, output.value)
    return fitted(dead_letters.dead_letter(output.stream, message, cause), cluster)


def _cut_letter(output: Output, limit: int) -> Output:
    letter = msgspec.json.decode(output.value or b"", type=DeadLetter)
    # Base64 makes four bytes of three.
    cut = dead_letters.cut_to(letter, (limit - LETTER_BYTES) * 3 // 4)
    return cut.to(dead_letters.STREAM, cut.id)
