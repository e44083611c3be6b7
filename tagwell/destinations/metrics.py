"""The Prometheus metrics of the destinations. Their labels are names from the settings."""

from prometheus_client import Counter, Gauge

from tagwell.destinations.positions import Position

LABELS = ["destination", "stream"]


def _gauge(name: str, meaning: str) -> Gauge:
    return Gauge(f"tagwell_destination_{name}", meaning, LABELS, multiprocess_mode="livemostrecent")


EVENTS = Counter("tagwell_destination_events", "Events handled.", [*LABELS, "outcome"])
FAILURES = Counter("tagwell_destination_failures", "Attempts that failed.", LABELS)
LAG = _gauge("lag", "Offsets that wait for delivery.")
FAILING = _gauge("failing", "Whether the latest attempt failed.")
CAUGHT_UP = _gauge("caught_up_timestamp_seconds", "All that was published before it is delivered.")
LAST_LOSS = _gauge("last_loss_timestamp_seconds", "When undelivered events were last found gone.")


def show(position: Position, waiting: int) -> None:
    labels = position.destination, position.stream
    LAG.labels(*labels).set(waiting)
    FAILING.labels(*labels).set(position.failure is not None)
    CAUGHT_UP.labels(*labels).set(position.caught_up_at.timestamp())
    LAST_LOSS.labels(*labels).set(max((loss.at.timestamp() for loss in position.missed), default=0))


def stand_by(position: Position) -> None:
    """Clear the gauges that would keep an alert firing after another process has taken over."""
    for gauge in (LAG, FAILING):
        gauge.labels(position.destination, position.stream).set(0)
