"""Brokers and roles on loopback, each restarted when it ends, as a supervisor would."""

import asyncio
import json
import os
import shutil
import threading
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack, closing, suppress

from confluent_kafka import Producer

from tagwell.reporting import Reporter
from tagwell.services import promote as promotion
from tagwell_streams.log import Output
from tagwell_streams.runtimes.embedded.database import Database
from tests.chaos import checker
from tests.stack import TAGWELL, Broker, Stack, run_tagwell, wait_for
from tests.streams import dying_worker

PROMOTED = {"job_title": "marketing", "sector": "payments"}
"""The tasks that have a second version, and the label that it renames."""
PATIENCE_SECONDS = 300
WRITE_KEY = "a-key-for-the-chaos-run"
SETTINGS = {
    "streams": {"page_wait_seconds": 36_000},
    "refresh": {"schedule": None, "discovery_schedule": None, "on_drift": False},
}
QUICK_FAILOVER = [
    "broker.heartbeat.interval.ms=500",
    "broker.session.timeout.ms=3000",
]


def build_models(path):
    """A home with version 1 of every model live, and a version 2 of some."""
    with Stack(path, **SETTINGS) as stack:
        stack.serve().kill()
        for task, label in PROMOTED.items():
            run_tagwell(path, "taxonomy", "rename", label, f"All of {label}", "--task", task)
            promote(stack.home, task, 1)
    return path


def promote(home, task, version):
    """What `tagwell models promote` does, less its preview."""
    manifest = home.registry.manifest(task, version)
    promotion.promote(home, manifest, promotion.PromotionCause("promote"), Reporter())


class Role:
    def __init__(self, stack, name):
        self.stack, self.name, self.held = stack, name, False
        self.start()

    def start(self):
        program = dying_worker.PROGRAM if self.name == "worker" else TAGWELL
        self.process = self.stack.start(self.name, program=program, TAGWELL_WRITE_KEY=WRITE_KEY)


class Deployment:
    """With no brokers it is the embedded runtime, which has one worker and one model server."""

    def __init__(self, folder, models, brokers, roles=("scheduler", "collector", "console")):
        self.exits, self.brokers, self.restarts = ExitStack(), [], Counter()
        self.lock, self._ended = threading.RLock(), threading.Event()
        self._arguments = folder, models, brokers, roles

    def __enter__(self):
        folder, models, brokers, roles = self._arguments
        folder.mkdir(parents=True)
        with self.exits:
            self._start_brokers(folder, brokers)
            self.stacks = [self._stack(folder, models, n) for n in range(2 if brokers else 1)]
            self.stack = self.stacks[0]
            self.stack.on_log(lambda log: log.name())
            self.servers = [Role(stack, "serve") for stack in self.stacks]
            self._connect_workers()
            self.workers = [Role(stack, "worker") for stack in self.stacks]
            self.others = {name: Role(self.stack, name) for name in roles}
            self.roles = [*self.servers, *self.workers, *self.others.values()]
            self._producer = brokers and Producer(
                {"bootstrap.servers": self.servers_address, "enable.idempotence": True}
                | {"log_level": 2, "message.timeout.ms": 0}
            )
            (supervisor := threading.Thread(target=self._supervise)).start()
            self.exits.callback(supervisor.join)
            self.exits.callback(self._ended.set)
            self.exits = self.exits.pop_all()
        return self

    def __exit__(self, *_):
        self.exits.close()

    def _start_brokers(self, folder, count):
        self.brokers = [Broker(folder / f"kafka-{n}") for n in range(1, count + 1)]
        voters = ",".join(f"{n}@127.0.0.1:{x.controller_port}" for n, x in enumerate(self.brokers))
        shared = [
            *QUICK_FAILOVER,
            f"offsets.topic.replication.factor={count}",
            f"transaction.state.log.replication.factor={count}",
            f"transaction.state.log.min.isr={max(1, count - 1)}",
        ]
        for n, broker in enumerate(self.brokers):
            broker.options += ["--cluster-id", "TagwellChaosRunClusteg"]
            for setting in [f"node.id={n}", f"controller.quorum.voters={voters}", *shared]:
                broker.options += ["--set", setting]
            # None listens until two of them have met.
            broker.start(wait=False)
            self.exits.callback(broker.kill)
        for broker in self.brokers:
            broker.wait()
        self.servers_address = ",".join(broker.address for broker in self.brokers)

    def _stack(self, folder, models, number):
        path, first = folder / f"home-{number}", folder / "home-0"
        path.mkdir()
        for name in ("models", "taxonomies"):
            if number:
                (path / name).symlink_to(first / name)
            else:
                copy = os.link if name == "models" else shutil.copy
                shutil.copytree(models / name, path / name, copy_function=copy)
        kafka = {"servers": self.servers_address, "prefix": "chaos.", "session_timeout_seconds": 6}
        broker = self.brokers[0] if self.brokers else None
        stack = Stack(path, broker, **SETTINGS, **({"kafka": kafka} if broker else {}))
        self.exits.callback(stack.stop)
        return stack

    def _connect_workers(self):
        """Each worker has the model server of its own stack."""

    def _supervise(self):
        while not self._ended.wait(0.2):
            with self.lock:
                for role in self.roles:
                    if not role.held and role.process.poll() is not None:
                        self.restarts[role.name] += 1
                        role.start()

    def send(self, rows):
        """A tenth of the views go through the collector. The rest have librdkafka's partitioner."""
        collected = {x for x in rows[::10] if x[0] == "page-views" and b"broken" not in x[1]}
        if collected and "collector" in self.others:
            body = b"\n".join(value for _, value in collected)
            wait_for(lambda: self.ask("collector", "/v1/streams/page-views", body), 180)
            rows = [row for row in rows if row not in collected]
        if self.brokers:
            for stream, value in rows:
                self._producer.produce(self.stack.prefix + stream, value, value[-12:])
            assert not self._producer.flush(180), "Kafka did not take the inputs"
        else:
            with closing(Database(self.stack.path / "streams.db")) as log:
                asyncio.run(log.append([Output(stream, None, value) for stream, value in rows]))

    def ask(self, role, path, body=None, stack=None):
        """The JSON of its answer, or None if it is down or refuses."""
        url = f"http://127.0.0.1:{(stack or self.stack).ports[role]}{path}"
        request = urllib.request.Request(url, body, {"Authorization": f"Bearer {WRITE_KEY}"})
        with suppress(OSError), urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)

    def handled(self, role, stream):
        """Messages of a stream that this worker has finished since its start."""
        with suppress(OSError):
            port = role.stack.ports["worker"]
            return role.stack.metric(port, "tagwell_events_in_total", stream=stream)
        return 0

    def settle(self, seconds):
        # A worker looks for a promotion once a second, and trusts what it heard for another.
        self.wait_for_servers(seconds)
        time.sleep(3)
        self.stack.settle(seconds)

    def wait_for_servers(self, seconds=PATIENCE_SECONDS):
        wait_for(lambda: all(map(self.is_ready, self.servers)), seconds, "the model servers")

    def is_ready(self, server):
        return self.ask("model_server", "/v2/health/ready", stack=server.stack)

    def streams(self):
        """The public streams as each kind of consumer reads them."""
        if not self.brokers:
            return {"embedded": checker.read_embedded(self.stack.path / "streams.db")}
        place = self.servers_address, self.stack.prefix
        return {x: checker.read_kafka(*place, isolation=x) for x in checker.ISOLATIONS}
