"""Kills `tagwell destinations` while a receiver fails half its requests, and checks what arrived.

python -m tests.chaos.destinations [--kafka] [--kills N] [--copies N]
"""

import argparse
import multiprocessing
import os
import random
import signal
import tempfile
import time
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path

import duckdb
from standardwebhooks import Webhook

from tagwell.cli import roles
from tagwell.destinations.state import list_destinations
from tests.receiver import SECRET, STREAM, Receiver, registration
from tests.stack import Broker, Stack, wait_for

EVENTS_PER_KILL = 6
KEYS = 5


def run_role(home):
    os.environ.update(TAGWELL_HOME=str(home), TAGWELL_WEBHOOK_SECRET=SECRET)
    roles.destinations()


def run(folder, broker=None, kills=20, copies=1, seed=0):
    """Returns how many events were sent, how many requests failed, and how many were repeats."""
    # Forks of a process that has imported the role start in milliseconds.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tagwell.destinations.role", "tagwell.destinations.parquet"])
    answers = random.Random(seed)
    pauses = random.Random(seed)
    receiver = Receiver(lambda _: answers.choice([200, 503]))
    common = {"streams": [STREAM], "start": "beginning"}
    destinations = [
        {"name": "hook", "webhook": receiver.url, **common},
        {"name": "lake", "parquet": "lake", "flush_seconds": 0, **common},
    ]
    kafka = {"kafka": {"session_timeout_seconds": 6}} if broker else {}
    stack = Stack(folder, broker, destinations=destinations, **kafka)
    sent = []
    running = []

    def start():
        running.append(context.Process(target=run_role, args=[folder]))
        running[-1].start()

    def kill_all():
        while running:
            process = running.pop()
            process.kill()
            process.join()
            assert process.exitcode == -signal.SIGKILL

    def finished():
        states = stack.on_log(lambda log: list_destinations(log, stack.home.settings.destinations))
        return all(state.state == "ok" and not state.waiting for state in states)

    with receiver:
        try:
            for _ in range(kills):
                numbers = range(len(sent), len(sent) + EVENTS_PER_KILL)
                outputs = [registration(f"e{n}", f"k{n % KEYS}", rev=n) for n in numbers]
                stack.on_log(lambda log, outputs=outputs: log.append(outputs))
                sent += [f"e{n}" for n in numbers]
                before = len(receiver.requests)
                for _ in range(copies):
                    start()
                while len(receiver.requests) == before:
                    assert all(process.is_alive() for process in running)
                    time.sleep(0.005)
                time.sleep(pauses.choice([0, 0.01, 0.05, 0.3]) * pauses.random())
                kill_all()
            for _ in range(copies):
                start()
            wait_for(finished, 400, "the deliveries")
        finally:
            kill_all()

    for request in receiver.requests:
        Webhook(SECRET).verify(request.body, request.headers)
    assert set(receiver.ids) == set(sent)
    for key in range(KEYS):
        revs = [event["rev"] for event in receiver.events if event["key"] == f"k{key}"]
        # Only the event that was in flight comes again.
        assert [rev for rev, _ in groupby(revs)] == list(range(key, len(sent), KEYS))
    rows = duckdb.sql(f"SELECT id FROM '{folder}/lake/{STREAM}/*/*.parquet'").fetchall()
    assert sorted(name for (name,) in rows) == sorted(sent)
    return len(sent), len(receiver.requests) - len(receiver.ids), len(receiver.ids) - len(sent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kafka", action="store_true")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--copies", type=int, default=1, help="of the role, side by side")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder, "kafka")) if options.kafka else nullcontext() as broker,
    ):
        sent, failed, repeats = run(Path(folder, "home"), broker, options.kills, options.copies)
    print(f"All {sent} events arrived. {failed} requests failed, and {repeats} were repeats.")


if __name__ == "__main__":
    main()
