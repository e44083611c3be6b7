"""The model server's metrics."""

import os

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

TEXTS = Counter("tagwell_model_texts", "Texts inferred.", ["model"])
FAILURES = Counter("tagwell_model_failures", "Texts that made a model fail.", ["model"])
ABANDONED = Counter("tagwell_model_abandoned", "Requests dropped as their caller left.", ["model"])
REFUSALS = Counter("tagwell_model_refusals", "Requests refused, by HTTP status.", ["status"])
BATCH_SIZE = Histogram(
    "tagwell_model_batch_size", "Texts in a batch.", ["model"], buckets=[2**i for i in range(10)]
)
LATENCY = Histogram(
    "tagwell_model_request_seconds",
    "From a request's arrival to its results, with its time in the queue.",
    ["model"],
    buckets=[0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60],
)
# The most recent value, so that a killed server's last depth is not added to its successor's.
QUEUED = Gauge(
    "tagwell_model_queued_texts", "Texts waiting.", ["model"], multiprocess_mode="livemostrecent"
)


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
