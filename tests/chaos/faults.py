"""Each fault is a function of a run. It returns once the fault has happened and is lifted."""

import asyncio
import resource
import shutil
import signal
from contextlib import contextmanager
from functools import partial

from confluent_kafka import ElectionType, TopicPartition
from confluent_kafka.admin import AdminClient

from tagwell_streams.topics import HANDLED
from tests.chaos.deployment import PATIENCE_SECONDS, PROMOTED, promote
from tests.streams import dying_worker

OUTAGE = "a model outage"
TRAPPED = ["page-views", "profiles", "companies", "registrations"]
"""The streams with traffic enough for a worker to reach a step soon."""


@contextmanager
def down(run, *roles, how=signal.SIGKILL):
    with run.deployment.lock:
        for role in roles:
            role.held = True
            role.process.send_signal(how)
    for role in roles:
        role.process.wait(30)
    yield
    with run.deployment.lock:
        for role in roles:
            role.start()
            role.held = False


def end_role(name, how, run):
    with down(run, run.rng.choice([x for x in run.deployment.roles if x.name == name]), how=how):
        pass


def die_within_a_batch(run):
    """The worker kills itself at a step of saving a batch."""
    step = run.rng.choice([x for x in dying_worker.STEPS if x not in dying_worker.IN_TAKEOVER])
    process = _trap(run, run.rng.choice(run.deployment.workers), signal.SIGKILL, step)
    assert process.wait(30) == -signal.SIGKILL


def freeze(step, run):
    """The worker stops at a step, and wakes once the other has gone on with its partitions."""
    deployment = run.deployment
    worker, other = run.rng.sample(deployment.workers, 2)
    process = _trap(run, worker, signal.SIGSTOP, step, other)
    try:
        run.feed()
        # Those inputs can't all be handled until every partition has left the frozen worker.
        deployment.stack.on_log(_all_handled)
    finally:
        process.send_signal(signal.SIGCONT)


async def _all_handled(log):
    async with asyncio.timeout(PATIENCE_SECONDS):
        for stream in HANDLED:
            await log.handled(stream)


def _trap(run, worker, how, step, other=None):
    """Return the worker's process once it has sent itself the signal at this step."""
    home, stream = worker.stack.path, run.rng.choice(TRAPPED)
    if step in dying_worker.IN_INTAKE and stream == "profiles":
        stream = "page-views"
    dying_worker.set_trap(home, how, step, stream)
    if step in dying_worker.IN_TAKEOVER:
        with down(run, other, how=signal.SIGTERM):
            pass
    run.feed_until(lambda: dying_worker.caught(home), f"the worker to get {step} of {stream}")
    return next(x for x in reversed(worker.stack.processes) if x.pid == dying_worker.caught(home))


def rebalance(run):
    """A third worker joins, and leaves."""
    stack = run.deployment.stack
    process = stack.start("worker")
    run.feed_until(lambda: stack.members("internal.page-views") == 3, "the third worker to join")
    run.pause(1)
    process.terminate()
    process.wait(30)


def lose_state(run):
    with down(run, worker := run.rng.choice(run.deployment.workers)):
        shutil.rmtree(worker.stack.path / "state")


def restart_broker(how, run):
    (broker := run.rng.choice(run.deployment.brokers)).process.send_signal(how)
    _bring_back(run, broker)


def change_leaders(run):
    """Leaders leave a broker that stops, and an election brings them back under load."""
    restart_broker(signal.SIGTERM, run)
    before, admin = _partitions(run), _admin(run)
    moved = [TopicPartition(*at) for at, x in before.items() if x.leader != x.replicas[0]]
    assert moved
    run.feed()
    admin.elect_leaders(ElectionType.PREFERRED, moved).result(60)


def fill_disk(name, run):
    """Every write to a file fails, by RLIMIT_FSIZE: a real full disk would need root."""
    choices = [x for x in run.deployment.roles if x.name == name]
    process = (victim := run.rng.choice(choices or run.deployment.brokers)).process
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    run.feed_until(lambda: process.poll() is not None, "it to end for a write that failed")
    if not choices:
        _bring_back(run, victim)


def corrupt_model(run):
    """Zeros in the middle of its weights, which would still load."""
    registry, deployment = run.deployment.stack.home.registry, run.deployment
    path = registry.folder(registry.live(run.rng.choice(list(PROMOTED)))) / "examples.safetensors"
    with down(run, server := run.rng.choice(deployment.servers)):
        # It is a hard link to the cache, which must not be written through.
        whole = path.rename(deployment.stack.path / "whole")
        data, logged = whole.read_bytes(), server.stack.logs().count("is damaged")
        path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    run.feed_until(lambda: server.stack.logs().count("is damaged") > logged, "its refusal")
    whole.replace(path)


def model_outage(run):
    with down(run, *run.deployment.servers):
        run.pause(run.outage_seconds)


def promote_or_roll_back(run):
    deployment, task = run.deployment, run.rng.choice(list(PROMOTED))
    promote(deployment.stack.home, task, 3 - deployment.stack.home.registry.live(task).version)


def _bring_back(run, broker):
    broker.process.wait(60)
    run.feed()
    broker.start()
    run.feed_until(
        lambda: all(len(x.isrs) == len(x.replicas) for x in _partitions(run).values()), "replicas"
    )


def _admin(run):
    return AdminClient({"bootstrap.servers": run.deployment.servers_address, "log_level": 2})


def _partitions(run):
    admin = _admin(run)
    topics = admin.list_topics(timeout=60).topics.values()
    return {(topic.topic, n): x for topic in topics for n, x in topic.partitions.items()}


def _ends(name, weight):
    signals = signal.SIGKILL, signal.SIGTERM
    return {f"{x.name} of {name}": (partial(end_role, name, x), weight) for x in signals}


# Each fault with its weight. A round has one of each table, in this order.
BESIDE = [
    {"a promotion or a rollback": (promote_or_roll_back, 1)},
    _ends("collector", 1),
    _ends("console", 1) | _ends("scheduler", 3),
    _ends("serve", 4) | {"a corrupt model": (corrupt_model, 1), OUTAGE: (model_outage, 0)},
]
ON_WORKERS = _ends("worker", 4) | {"a worker's disk is full": (partial(fill_disk, "worker"), 2)}
ON_KAFKA = {
    **{f"a freeze {step}": (partial(freeze, step), 1) for step in dying_worker.STEPS},
    "death within a batch": (die_within_a_batch, 8),
    "a rebalance": (rebalance, 2),
    "a lost state folder": (lose_state, 3),
    "SIGKILL of a broker": (partial(restart_broker, signal.SIGKILL), 1),
    "a broker's disk is full": (partial(fill_disk, "broker"), 0.3),
    "a change of leaders": (change_leaders, 1),
}
