"""Sends public data through a real Kafka broker, kills roles under load, and checks every event."""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.datasets import Row, as_lines, data_folder, load
from tagwell_streams.intake.urls import canonical_url
from tests.stack import Broker, Stack, distinct, wait_for

MODEL_INPUT = ("name", "description", "tags")
NOT_INPUT = ("label", "group", "split", "new", "changed")
failures: list[str] = []


def report(name: str, figure: object, holds: bool) -> None:
    print(f"{'ok  ' if holds else 'FAIL'}  {name}: {figure}", flush=True)
    if not holds:
        failures.append(name)


def companies(data: Path, *names: str) -> list[Row]:
    rows = [row for name in names for row in load(data, f"companies/{name}")]
    return [{field: value for field, value in r.items() if field not in NOT_INPUT} for r in rows]


def send(stack: Stack, broker: Broker, stream: str, rows: list[Row]) -> None:
    """Half by `tagwell send`, and half by kcat with no key."""
    file = stack.path / "rows.jsonl"
    file.write_text(as_lines(rows[::2]))
    stack.run("send", stream, file)
    kcat = ["kcat", "-P", "-b", broker.address, "-t", stack.prefix + stream]
    large = ["-X", "message.max.bytes=20000000"]
    subprocess.run([*kcat, *large], input=as_lines(rows[1::2]).encode(), check=True)


def written(stack: Stack) -> int:
    return int(stack.on_log(lambda log: log.backlog("companies.enriched")).written)


def texts_inferred(stack: Stack) -> int:
    return int(stack.metric(stack.ports["model_server"], "tagwell_model_texts_total"))


def under_faults(stack: Stack, broker: Broker, data: Path) -> None:
    inputs = {
        "pages": [{"url": row["url"], "html": row["html"]} for row in load(data, "html/test")],
        "companies": companies(data, "train", "test"),
        "registrations": [
            {"id": f"{field}-{n}", field: row["text"]}
            for field, name in (("job_title", "titles/test"), ("country", "countries/test"))
            for n, row in enumerate(load(data, name))
        ],
    }
    for stream, rows in inputs.items():
        send(stack, broker, stream, rows)
    stack.send("companies", b"{broken")

    def reach(share: float) -> None:
        wait_for(lambda: written(stack) >= share * len(inputs["companies"]), 3600)

    server, worker = stack.serve(), stack.start("worker")
    reach(0.05)
    worker.kill()
    first = stack.start("worker")
    reach(0.2)
    server.kill()
    server.wait()
    stack.serve()
    reach(0.4)
    second = stack.start("worker")
    stack.settle(3600)
    running = sum(worker.poll() is None for worker in (first, second))
    report("workers still running, of 2", running, running == 2)

    for stream, rows in inputs.items():
        events = stack.events(f"{stream}.enriched")
        keys = Counter(event["key"] for event in distinct(events))
        sent = Counter(canonical_url(r["url"]) if stream == "pages" else r["id"] for r in rows)
        figure = f"{len(rows)} in, {keys.total()} out, {len(events) - keys.total()} exact repeats"
        report(stream, figure, keys == sent)
    for stream in ("events.topics", "events.entities"):
        report(stream, f"{len(events := distinct(stack.events(stream)))} out", bool(events))
    letters = distinct(stack.events("dead-letters"))
    report("dead letters, of 1 broken row", len(letters), len(letters) == 1)


def again_and_updated(stack: Stack, broker: Broker, data: Path) -> None:
    first, before, count = companies(data, "train", "test"), texts_inferred(stack), written(stack)
    send(stack, broker, "companies", first)
    stack.settle(3600)
    calls, events = texts_inferred(stack) - before, written(stack) - count
    report("companies again", f"{calls} model calls, {events} events", calls == events == 0)

    old = {event["id"] for event in stack.events("companies.enriched")}
    known = {row["id"]: [row[field] for field in MODEL_INPUT] for row in first}
    updates = companies(data, "updates")
    changed = {r["id"] for r in updates if known.get(r["id"]) != [r[f] for f in MODEL_INPUT]}
    send(stack, broker, "companies", updates)
    stack.settle(3600)
    new = [
        event for event in distinct(stack.events("companies.enriched")) if event["id"] not in old
    ]
    inferred = {event["key"] for event in new if event["inferred"]}
    figure = (
        f"{len(updates)} in, {len(new)} out, {len(inferred)} inferred of {len(changed)} with a new "
        f"name, description or tags, {texts_inferred(stack) - before} texts sent to the models"
    )
    report("updates", figure, bool(inferred) and inferred <= changed)


def main() -> None:
    data = data_folder(__doc__)
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Stack(Path(folder) / "home", broker, kafka={"partitions": None}) as stack,
    ):
        under_faults(stack, broker, data)
        again_and_updated(stack, broker, data)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
