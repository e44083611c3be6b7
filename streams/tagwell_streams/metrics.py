"""A worker's Prometheus metrics. Their labels come from the settings, never from events."""

from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import product
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from tagwell_streams.events import Cause
from tagwell_streams.log import Output
from tagwell_streams.loss_log import Loss
from tagwell_streams.topics import HANDLED, INPUTS, INTAKE_INPUTS, PUBLIC

EVENTS_IN = Counter("tagwell_events_in", "Messages handled.", ["stream"])
EVENTS_OUT = Counter("tagwell_events_out", "Events published.", ["stream"])
IGNORED = Counter("tagwell_events_ignored", "Inputs that changed nothing.", ["stream", "reason"])
DEAD_LETTERS = Counter("tagwell_dead_letters", "Inputs that became dead letters.", ["stream"])
INFERENCES = Counter("tagwell_inferences", "Inferences run or skipped.", ["task", "outcome"])
DECISIONS = Counter("tagwell_decisions", "Tags published.", ["task", "decision"])
SWEPT = Counter("tagwell_swept", "Records brought to the live models.", ["stream"])
DRIFT = Counter("tagwell_drift_events", "Drift events published.", ["task", "cause"])
MODEL_SERVER_UP = Gauge(
    "tagwell_model_server_up",
    "Whether the model server answers.",
    multiprocess_mode="livemostrecent",
)
LAG = Gauge(
    "tagwell_lag",
    "Messages that no worker has finished. Every worker reports the same figure.",
    ["stream"],
    multiprocess_mode="livemostrecent",
)
LOST = Gauge(
    "tagwell_lost_messages",
    "Messages that retention removed unread, in the last 30 days. The same on every worker.",
    ["stream"],
    multiprocess_mode="livemostrecent",
)
LAST_LOSS = Gauge(
    "tagwell_last_loss_timestamp_seconds",
    "When a worker last noticed that unread messages were gone, or 0.",
    ["stream"],
    multiprocess_mode="livemostrecent",
)
SCHEMA_REGISTRY_FAILURES = Counter(
    "tagwell_schema_registry_failures", "Requests that the schema registry did not answer."
)
FAILED_COMMITS = Counter("tagwell_failed_commits", "Intake's refused commits.", ["stream"])
BATCH_SIZE = Histogram(
    "tagwell_batch_size", "Messages in a batch.", ["stream"], buckets=[1, 4, 16, 64, 256, 1024]
)
LATENCY = Histogram(
    "tagwell_latency_seconds",
    "From the time of a batch's oldest message until its outputs are acknowledged.",
    ["stream"],
    buckets=[0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600],
)


def start_counters(tasks: Iterable[str]) -> None:
    """Create the counters at 0, since Prometheus sees no increase in one that appears at 1."""
    for stream in HANDLED:
        EVENTS_IN.labels(stream)
    for stream in INPUTS:
        DEAD_LETTERS.labels(stream)
    for stream in INTAKE_INPUTS:
        FAILED_COMMITS.labels(stream)
    for task, cause in product(tasks, get_args(Cause)):
        DRIFT.labels(task, cause)


def show_losses(losses: Sequence[Loss]) -> None:
    """Set the gauges of lost messages.

    They are not counters, because a loss is noticed as a worker starts, before any scrape.
    """
    for stream in HANDLED:
        stream_losses = [loss for loss in losses if loss.stream == stream]
        LOST.labels(stream).set(sum(loss.count or 0 for loss in stream_losses))
        LAST_LOSS.labels(stream).set(
            max((loss.at.timestamp() for loss in stream_losses), default=0)
        )


def count_batch(stream: str, times: Sequence[datetime], outputs: Iterable[Output]) -> None:
    """Record a finished batch. `times` holds the time of each of its messages."""
    if times:
        EVENTS_IN.labels(stream).inc(len(times))
        BATCH_SIZE.labels(stream).observe(len(times))
        LATENCY.labels(stream).observe(max(0, (datetime.now(UTC) - min(times)).total_seconds()))
    for name, count in Tally(output.stream for output in outputs).items():
        if name in PUBLIC:
            EVENTS_OUT.labels(name).inc(count)
