"""Drives traffic through a deployment while faults strike it.

python -m tests.chaos.run [--embedded | --own-homes] [--seed N] [--events N] [--faults N]
"""

import argparse
import math
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, product, starmap
from pathlib import Path

from tests.chaos import faults, own_homes
from tests.chaos.checker import Outcome
from tests.chaos.deployment import PATIENCE_SECONDS, PROMOTED, Deployment, build_models, promote
from tests.chaos.traffic import make_traffic
from tests.stack import wait_for

TRICKLE = 30
"""Inputs at a time, while it waits for something."""


class Run:
    def __init__(self, deployment, traffic, seed, outage_seconds=0):
        self.deployment, self.traffic, self.rng = deployment, traffic, random.Random(seed)
        self.outage_seconds, self.sent = outage_seconds, 0
        self._unforgotten = list(traffic.forgotten)

    def strike(self, rounds, minutes=math.inf):
        """A round's faults overlap, and meet fresh traffic. Then every worker must recover.

        Returns the rounds that began within `minutes`.
        """
        end = time.monotonic() + 60 * minutes
        self.feed(len(self.traffic.rows) // 50)
        self._recover()
        for n, planned in enumerate(rounds):
            if time.monotonic() > end:
                return rounds[:n]
            left = len(rounds) - n
            print(f"{time.strftime('%X')} {left} to go: {', '.join(planned)}", file=sys.stderr)
            for fault in planned.values():
                self.feed((len(self.traffic.rows) - self.sent) // (len(planned) * (left + 3)))
                time.sleep(self.rng.uniform(0, 0.3))
                fault(self)
            if len(self._unforgotten) / len(self.traffic.forgotten) > left / len(rounds):
                self._forget()
            self._recover()
        return rounds

    def finish(self):
        """The outcome, the same for every consumer. From here on, no role may stall or end."""
        deployment, home = self.deployment, self.deployment.stack.home
        while self.sent < len(self.traffic.rows):
            self.feed(5000)
        deployment.wait_for_servers()
        for task in PROMOTED:
            promote(home, task, 2)
        while self._unforgotten:
            self._forget()
        restarts = deployment.restarts.total()
        deployment.settle(PATIENCE_SECONDS + len(self.traffic.rows) / 100)
        deployment.send(self.traffic.after_forgetting())
        deployment.settle(PATIENCE_SECONDS)
        *others, (_, outcome) = [
            (reader, Outcome(streams, self.traffic))
            for reader, streams in deployment.streams().items()
        ]
        for reader, other in others:
            outcome.faults += [f"{reader}: {x}" for x in other.differences(outcome)]
        if deployment.restarts.total() > restarts:
            outcome.faults.append("a role ended after the last fault")
        if any("No progress on" in stack.logs() for stack in deployment.stacks):
            outcome.faults.append("a worker was stuck until its watchdog ended it")
        if "console" in deployment.others:
            count = outcome.count_people()
            wait_for(
                lambda: (deployment.ask("console", "/api/visitors") or {}).get("total") == count,
                PATIENCE_SECONDS,
                f"the console to count {count} people",
            )
        return outcome

    def feed(self, count=TRICKLE):
        end = self.sent + count
        # The crowd's views wait for their page, so trickled in they would look like a stall.
        while end < len(self.traffic.rows) and b'"id": "crowd-' in self.traffic.rows[end][1]:
            end += 1
        rows = self.traffic.rows[self.sent : end]
        self.sent += len(rows)
        assert rows, "the traffic ran out before the faults did"
        self.deployment.send(rows)

    def feed_until(self, condition, what):
        wait_for(lambda: condition() or self.feed() or time.sleep(1), PATIENCE_SECONDS, what)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.feed()
            time.sleep(seconds / 10)

    def _recover(self):
        """Until each worker has finished more views and profiles: none is alive but stuck."""
        deployment = self.deployment
        watched = list(product(deployment.workers, ("internal.page-views", "internal.profiles")))
        for (worker, stream), before in zip(
            watched, list(starmap(deployment.handled, watched)), strict=True
        ):
            self.feed_until(
                lambda w=worker, x=stream, was=before: deployment.handled(w, x) not in (0, was),
                f"{worker.stack.path.name}'s worker to go on with {stream}",
            )

    def _forget(self):
        who = self._unforgotten.pop()

        def stored():
            done = self.deployment.stack.run("forget", who, "--wait", 1, check=False)
            return not done.returncode or "The request is stored" in done.stderr

        wait_for(stored, PATIENCE_SECONDS, "forget")


def plan(seed, count, kafka):
    """Rounds with `count` faults in all. Every kind comes once before any comes by its weight."""
    rng, tables = random.Random(seed), [*faults.BESIDE, faults.ON_WORKERS]
    tables[-1] = tables[-1] | (faults.ON_KAFKA if kafka else {})
    size, columns = -(-count // len(tables)), []
    for table in tables:
        names = rng.sample(list(table), len(table))
        names += rng.choices(names, [table[x][1] for x in names], k=size)
        columns.append([(name, table[name][0]) for name in names[:size]])
    return [dict(planned) for planned in zip(*columns, strict=True)]


def undisturbed(folder, models, traffic):
    """On the embedded runtime, so the two runtimes are compared too."""
    with Deployment(folder, models, brokers=0, roles=()) as deployment:
        outcome = Run(deployment, traffic, 0).finish()
        assert not outcome.faults, outcome.faults
        assert not deployment.restarts
        return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 0, "events": 200_000, "faults": 250, "outage": 310}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no later round")
    parser.add_argument("--embedded", action="store_true", help="in place of three brokers")
    parser.add_argument("--own-homes", action="store_true", help="and a store on S3, with faults")
    parser.add_argument("--folder", type=Path, help="keep the logs and the data here")
    options = parser.parse_args()
    traffic = make_traffic(options.seed, options.events)
    rounds = plan(options.seed, options.faults, kafka=not options.embedded)
    deploy = own_homes.OwnHomes if options.own_homes else Deployment
    if options.own_homes:
        rounds = own_homes.with_store_faults(rounds, options.seed)
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.folder or Path(temporary)).resolve()
        folder.mkdir(exist_ok=True)
        models = build_models(folder / "models")
        brokers = 0 if options.embedded else 3
        with (
            deploy(folder / "disturbed", models, brokers) as deployment,
            ThreadPoolExecutor() as beside,
        ):
            expected = beside.submit(undisturbed, folder / "undisturbed", models, traffic)
            run = Run(deployment, traffic, options.seed, options.outage)
            rounds = run.strike(rounds, options.minutes)
            print(f"{run.sent:,} inputs were sent before the last fault ended.", flush=True)
            outcome = run.finish()
    differences, struck = outcome.differences(expected.result()), Counter(chain(*rounds))
    print(f"{len(traffic.rows):,} inputs, {struck.total()} faults: {dict(struck)}")
    print(f"Roles that ended by themselves: {dict(deployment.restarts)}")
    print(f"Exact repeats: {outcome.repeats:,}. Differences: {len(differences)}.")
    sys.exit("\n".join(differences) or 0)


if __name__ == "__main__":
    main()
