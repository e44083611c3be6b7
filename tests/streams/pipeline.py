"""Intake and the stages in memory, on several partitions, with any interleaving of them."""

import json
import random
from collections import defaultdict, deque
from datetime import timedelta
from itertools import count
from zlib import crc32

from tagwell_models.tasks import Task
from tagwell_streams import messages
from tagwell_streams.intake.inputs import PUBLIC_SEGMENT, SEGMENT
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Origin, Route
from tagwell_streams.settings import AudienceSettings, DriftSettings, StreamSettings
from tagwell_streams.stages import erasure
from tagwell_streams.stages.partitioning import Partitioner
from tagwell_streams.stages.pipeline import STATE_LAYOUTS, stages
from tagwell_streams.topics import TOPICS
from tests.streams.fakes import NOW, Partition, WordModels

TASKS = {"topics": Task("", "pages"), "role": Task("", "registrations", "{job_title}")}
KEYS = {None: None, "secret": SEGMENT, "public": PUBLIC_SEGMENT}


def at(minute):
    """A time before the pipeline's clock."""
    return (NOW - timedelta(days=1) + timedelta(minutes=minute)).isoformat()


class Pipeline:
    def __init__(self, seed=0, state=None, **audience):
        settings = AudienceSettings(**audience)
        self.models = WordModels()
        self.intake = Intake(
            TASKS, StreamSettings(), self.models, contact_fields=settings.contact_fields
        )
        self.partitions = {}
        for stage in stages(TASKS, StreamSettings(), DriftSettings(), settings, self.models):
            size = min(3, TOPICS[stage.input].partitions)
            own = self.partitions[stage.input] = [Partition(stage) for _ in range(size)]
            partitioner = Partitioner(size, lambda key, size=size: crc32(key) % size)
            entries = (state or {}).get(stage.input, {}).items()
            for entry in STATE_LAYOUTS[stage.input].split(entries, partitioner):
                own[entry.partition].store[entry.key] = entry.value
        del self.partitions["internal.drift"]
        self.published = defaultdict(list)
        self.now = NOW
        self._queues = defaultdict(deque)
        self._offsets = count()
        self._random = random.Random(seed)

    async def accept(self, stream, row, key=None, sent=None):
        """Run intake alone. `key` is the write key of a Segment call."""
        self.now += timedelta(milliseconds=1)
        origin = Origin(stream, 0, next(self._offsets))
        message = Message(origin, sent or self.now, KEYS[key], json.dumps(row).encode())
        self._route(await self.intake.accept(stream, message), None)

    async def send(self, stream, *rows, **options):
        for row in rows:
            await self.accept(stream, row, **options)
        await self.settle()

    async def register(self, key=None, **row):
        await self.send("registrations", row, key=key)

    async def view(self, visitor, page="a", key=None, **row):
        url = f"https://news.example/{page}"
        await self.send("pages", {"url": url, "text": f"about {page}"})
        await self.send("page-views", {"url": url, "visitor": visitor} | row, key=key)

    async def forget(self, who):
        self.now += timedelta(seconds=1)
        self._route(erasure.forget(who), None)
        await self.settle()

    async def wait(self, **duration):
        """Let time pass, and give each partition a tick."""
        self.now += timedelta(**duration)
        for stream, partitions in self.partitions.items():
            for number in range(len(partitions)):
                await self._run(stream, number, [])
        await self.settle()

    async def settle(self):
        while waiting := [place for place, queue in self._queues.items() if queue]:
            place = self._random.choice(waiting)
            queue = self._queues[place]
            size = self._random.randint(1, len(queue))
            await self._run(*place, [queue.popleft() for _ in range(size)])

    def latest(self, stream):
        """What compaction would leave."""
        return {key: event for key, event in dict(self.published[stream]).items() if event}

    @property
    def people(self):
        return self.latest("people")

    @property
    def profiles(self):
        return self.latest("profiles")

    @property
    def contacts(self):
        details = self.latest("internal.contacts").items()
        return {key: x["fields"] for key, x in details if x["fields"] or x["markers"]}

    @property
    def groups(self):
        """Each person as their visitors and the ids of their registrations, in one string."""
        members = (
            [*person["visitors"], *(each["id"] or "?" for each in person["registrations"])]
            for person in self.people.values()
        )
        return sorted(" ".join(sorted(own)) for own in members)

    def reads(self, visitor):
        reads = self.profiles[visitor]["reads"] if visitor in self.profiles else []
        return [read["url"].rpartition("/")[2] for read in reads]

    @property
    def state(self):
        stores = (each.store for own in self.partitions.values() for each in own)
        return b" ".join(part for store in stores for item in store.items() for part in item)

    async def _run(self, stream, number, batch):
        partition = self.partitions[stream][number]
        await partition.run(*batch, now=self.now)
        partition.queued.clear()
        self._route(partition.outputs, number)

    def _route(self, outputs, source):
        for output in outputs:
            partitions = self.partitions.get(output.stream)
            if partitions is None:
                event = json.loads(output.value or "null")
                self.published[output.stream].append((output.key.decode(), event))
                continue
            numbers = {
                Route.BY_KEY: [crc32(output.key) % len(partitions)],
                Route.SAME_PARTITION: [source],
                Route.EVERY_PARTITION: range(len(partitions)),
            }
            for number in numbers[output.route]:
                self._queues[output.stream, number].append(messages.decode(output.value))
