"""Real processes for tests and benchmarks: a broker, a model server and workers, on loopback."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from confluent_kafka import ConsumerGroupState, KafkaException
from confluent_kafka.admin import AdminClient
from filelock import FileLock
from prometheus_client.parser import text_string_to_metric_families

from tagwell.config.connections import open_log
from tagwell.config.home import Home
from tagwell.config.settings import Ports
from tagwell_streams.log import Output
from tagwell_streams.topics import HANDLED

ROOT = Path(__file__).parent.parent
TAGWELL = [sys.executable, "-m", "tagwell"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120, what="a condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)
    return result


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def environment(home, **extra):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TAGWELL_")}
    cache = {"TAGWELL_CACHE": os.environ["TAGWELL_CACHE"]} if "TAGWELL_CACHE" in os.environ else {}
    return {**clean, **cache, "TAGWELL_HOME": str(home), **extra}


def run_tagwell(home, *arguments, check=True, input=None, **extra):
    done = subprocess.run(
        [*TAGWELL, *map(str, arguments)],
        env=environment(home, **extra),
        input=input,
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Broker:
    def __init__(self, folder, *options):
        self.folder, self.port, self.controller_port = folder, free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.options = ["--controller-port", str(self.controller_port), *options]

    def start(self, wait=True):
        self.folder.mkdir(exist_ok=True)
        command = [sys.executable, ROOT / "deploy/kafka/broker.py"]
        # The first start fetches Kafka into a folder that all share.
        with FileLock(Path(tempfile.gettempdir()) / f"tagwell-broker-{os.getuid()}.lock"):
            subprocess.run([*command, "--fetch"], check=True)
        options = ["--port", str(self.port), "--data", self.folder, *self.options]
        with (self.folder / "broker.log").open("ab") as log:
            self.process = subprocess.Popen([*command, *options], stdout=log, stderr=log)
        if wait:
            self.wait()

    def wait(self):
        wait_for(lambda: self.process.poll() is not None or listens(self.port), 500, "Kafka")
        assert self.process.poll() is None, (self.folder / "broker.log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Stack:
    """A home folder and the roles started on it. On Kafka it has topics of its own."""

    def __init__(self, path, broker=None, **settings):
        self.path, self.processes, self.kafka = path, [], None
        self.ports = {name: free_port() for name in Ports.__struct_fields__}
        kafka = broker and {
            "servers": broker.address,
            "prefix": f"{uuid.uuid4().hex[:6]}.",
            "partitions": 3,
            "session_timeout_seconds": 10,
            **settings.pop("kafka", {}),
        }
        path.mkdir(exist_ok=True)
        written = {"ports": self.ports, "kafka": kafka, **settings}
        (path / "tagwell.yaml").write_text(yaml.safe_dump(written))
        self.home = Home.open(path)
        self.prefix = self.home.settings.kafka.prefix

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.stop()
        # Only pytest hides what a run that went well has printed.
        if failure or "PYTEST_CURRENT_TEST" in os.environ:
            print(self.logs()[-20_000:], file=sys.stderr)

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def start(self, *arguments, program=TAGWELL, **extra):
        with (self.path / "roles.log").open("ab") as log:
            env = environment(self.path, **extra)
            process = subprocess.Popen([*program, *arguments], env=env, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def serve(self):
        process, port = self.start("serve"), self.ports["model_server"]
        wait_for(lambda: process.poll() is not None or listens(port), 500, "the model server")
        assert process.poll() is None, self.logs()
        return process

    def logs(self):
        log = self.path / "roles.log"
        return log.read_text() if log.exists() else ""

    def run(self, *arguments, **options):
        return run_tagwell(self.path, *arguments, **options)

    def on_log(self, work):
        async def run():
            async with open_log(self.home, self.kafka) as log:
                return await work(log)

        # Playwright keeps an event loop running on this thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, run()).result()

    def send(self, stream, *rows, key=None):
        """Rows are dicts, raw bytes, or None for a tombstone. They share one partition."""
        values = [json.dumps(row).encode() if isinstance(row, dict) else row for row in rows]
        outputs = [Output(stream, (key or "any key").encode(), value) for value in values]
        self.on_log(lambda log: log.append(outputs))

    def events(self, stream, key=None):
        """The stream's events, a tombstone as its key and `deleted`."""

        async def read(log):
            return [
                json.loads(m.value) if m.value else {"key": m.key.decode(), "deleted": True}
                async for m in log.read(stream)
            ]

        return [event for event in self.on_log(read) if key in (None, event.get("key"))]

    def settle(self, seconds=120):
        """Wait until the workers have finished all that was sent, and all that it caused."""

        async def drained(log):
            before, deadline = None, time.monotonic() + seconds
            while True:
                now = {stream: await log.backlog(stream) for stream in HANDLED}
                if now == before and not any(backlog.waiting for backlog in now.values()):
                    return
                assert any(process.poll() is None for process in self.processes)
                assert time.monotonic() < deadline, f"from {before} only to {now}"
                before = now
                await asyncio.sleep(0.2)

        self.on_log(drained)

    def members(self, stream):
        """How many workers are in the stream's consumer group, or None while it rebalances."""
        admin = AdminClient({"bootstrap.servers": self.home.settings.kafka.servers, "log_level": 2})
        name = f"{self.prefix}tagwell.{stream}"
        with suppress(KafkaException):
            group = admin.describe_consumer_groups([name])[name].result(60)
            return len(group.members) if group.state == ConsumerGroupState.STABLE else None

    def metric(self, port, name, **labels):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            families = list(text_string_to_metric_families(response.read().decode()))
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )


def distinct(events):
    """Each event once, having checked that a repeat has the same content."""
    first = {}
    for event in events:
        assert first.setdefault(event["id"], event) == event
    return list(first.values())


@contextmanager
def stopped(process):
    """Freeze a process, as a long pause of its machine would."""
    process.send_signal(signal.SIGSTOP)
    try:
        # On a busy machine its threads run on for a moment.
        os.waitpid(process.pid, os.WUNTRACED)
        yield
    finally:
        process.send_signal(signal.SIGCONT)
