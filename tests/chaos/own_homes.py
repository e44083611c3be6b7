"""A deployment in which processes share only Kafka and a store on S3, and the faults of that."""

import asyncio
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest.mock import patch

from tagwell.config.home import Home
from tagwell.services.move_store import move_to_store
from tests.chaos import faults
from tests.chaos.deployment import PROMOTED, SETTINGS, Deployment, promote
from tests.seaweed import s3_behind_a_relay
from tests.stack import TAGWELL, Stack

MAX_OUTAGE_SECONDS = 45
"""Longer than a lock's lease."""


class Nodes(Stack):
    """Its own folder is the worker's home. Each other role, and the commands, have another."""

    def __init__(self, path, broker, **settings):
        super().__init__(path, broker, **settings)
        self.home = Home.open(self.home_of("harness"))
        self.variables = {}

    def home_of(self, name):
        if name == "worker":
            return self.path
        home = self.path.with_name(f"{self.path.name}-{name}")
        if not home.exists():
            home.mkdir()
            shutil.copyfile(self.path / "tagwell.yaml", home / "tagwell.yaml")
        return home

    def start(self, name, program=TAGWELL, **extra):
        variables = {"TAGWELL_HOME": str(self.home_of(name)), **self.variables, **extra}
        return super().start(name, program=program, **variables)

    def run(self, *arguments, **options):
        return super().run(*arguments, TAGWELL_HOME=str(self.home_of("commands")), **options)


class OwnHomes(Deployment):
    def _start_brokers(self, folder, count):
        assert count, "homes of their own need Kafka"
        self.s3 = self.exits.enter_context(s3_behind_a_relay(folder / "s3"))
        self.exits.enter_context(patch.dict(os.environ, self.s3.variables))
        self.exits.callback(self.s3.disconnect_stores)
        self.url = self.s3.new_url()
        super()._start_brokers(folder, count)

    def _stack(self, folder, models, number):
        if not number:
            first = folder / "moved"
            shutil.copytree(models / "models", first / "models", copy_function=os.link)
            shutil.copytree(models / "taxonomies", first / "taxonomies")
            asyncio.run(move_to_store(Home.open(first), self.url, None))
        kafka = {"servers": self.servers_address, "prefix": "chaos.", "session_timeout_seconds": 6}
        settings = {**SETTINGS, "kafka": kafka, "store": self.url}
        stack = Nodes(folder / f"home-{number}", self.brokers[0], **settings)
        self.exits.callback(stack.stop)
        return stack

    def _connect_workers(self):
        """Each worker spreads its requests over both model servers."""
        urls = [f"http://127.0.0.1:{stack.ports['model_server']}" for stack in self.stacks]
        for stack in self.stacks:
            stack.variables["TAGWELL_MODEL_SERVER_URL"] = ",".join(urls)


def wipe(role):
    for path in role.stack.home_of(role.name).iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in ("tagwell.yaml", "roles.log"):
            path.unlink()


def wipe_node(run):
    with faults.down(run, role := run.rng.choice(run.deployment.roles)):
        wipe(role)


def delete_caches(run):
    """Under the running roles."""
    for role in run.deployment.roles:
        shutil.rmtree(role.stack.home_of(role.name) / "store-cache", ignore_errors=True)


def store_outage(run):
    """Meanwhile a promotion waits, and a model server and a worker start with empty homes."""
    deployment = run.deployment
    home, task = deployment.stack.home, run.rng.choice(list(PROMOTED))
    deployment.wait_for_servers()
    version = 3 - home.registry.live(task).version
    roles = [run.rng.choice(deployment.servers), run.rng.choice(deployment.workers)]
    with ThreadPoolExecutor(1) as thread:
        with deployment.s3.outage():
            promotion = thread.submit(promote, home, task, version)
            with faults.down(run, *roles):
                for role in roles:
                    wipe(role)
            run.pause(run.rng.uniform(0.3, 1) * min(run.outage_seconds, MAX_OUTAGE_SECONDS))
            assert not promotion.done()
        promotion.result()
    assert home.registry.live(task).version == version


def damage_cache(run):
    """Zeros in a model server's copies of weights. It must fetch them again by itself."""
    deployment = run.deployment
    with faults.down(run, server := run.rng.choice(deployment.servers)):
        for path in server.stack.home_of("serve").glob("store-cache/**/examples.safetensors"):
            with suppress(FileNotFoundError):
                path.write_bytes(bytes(path.stat().st_size))
    run.feed_until(lambda: deployment.is_ready(server), "the server to load its models")


# Each fault with its weight.
FAULTS = {
    "a store outage": (store_outage, 1),
    "a wiped node": (wipe_node, 2),
    "deleted caches": (delete_caches, 1),
}


def with_store_faults(rounds, seed):
    """Adds one of these faults to each round. Every kind comes once before any by its weight."""
    weights = [weight for _, weight in FAULTS.values()]
    names = [*FAULTS, *random.Random(seed).choices(list(FAULTS), weights, k=len(rounds))]
    replaced = {"a corrupt model": damage_cache}
    return [
        {kind: replaced.get(kind, fault) for kind, fault in planned.items()}
        | {name: FAULTS[name][0]}
        for planned, name in zip(rounds, names, strict=False)
    ]
