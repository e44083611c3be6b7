"""The waiting requests, run in batches that fit a token budget."""

import asyncio
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tagwell_models.predictors import Predictor, predict_safely
from tagwell_models.results import Failure, Result
from tagwell_models.serving import metrics

BATCH_TOKENS = 2048
GPU_BATCH_TOKENS = 16_384
"""These are small, because a waiting request gets its turn only when a batch ends."""
QUEUE_TOKENS = 250_000
"""Each model has this much, so that a backlog of pages never has a form value refused."""
NICENESS = 15
"""On a shared machine, a page view must not wait for a core that a model has."""
TOKENS_PER_RUN = 16
"""What starting a run costs, even for an empty text."""


class QueueFull(Exception):
    """The model's queue has no room for this request."""


@dataclass
class QueuedRequest:
    predictor: Predictor
    waiting: deque[tuple[int, str]]
    """Each text with its position."""
    size: int
    caller_left: Callable[[], bool]
    answer: asyncio.Future[list[Result]]
    results: dict[int, Result] = field(default_factory=dict)


@dataclass
class ModelLane:
    jobs: list[QueuedRequest] = field(default_factory=list)
    seconds: float = 0
    """The time that this model has had. The waiting model that has had the least goes next."""

    @property
    def waiting(self) -> list[QueuedRequest]:
        return [job for job in self.jobs if job.waiting]


class RequestQueue:
    def __init__(self, max_tokens: int, batch_tokens: int) -> None:
        # On Linux it holds for these threads and those that they start, so loading stays quick.
        self._threads = ThreadPoolExecutor(initializer=os.nice, initargs=(NICENESS,))
        self._max_tokens = max_tokens
        self._batch_tokens = batch_tokens
        self._lanes: dict[str, ModelLane] = defaultdict(ModelLane)
        self._arrived = asyncio.Event()
        self._clock = 0.0

    async def infer(
        self, name: str, predictor: Predictor, texts: list[str], caller_left: Callable[[], bool]
    ) -> list[Result]:
        """Queue the texts and wait for their results. An empty queue takes any request."""
        if not texts:
            return []
        lane = self._lanes[name]
        queued = sum(self._price(text) for job in lane.jobs for _, text in job.waiting)
        if queued and queued + sum(map(self._price, texts)) > QUEUE_TOKENS:
            raise QueueFull
        answer = asyncio.get_running_loop().create_future()
        job = QueuedRequest(predictor, deque(enumerate(texts)), len(texts), caller_left, answer)
        # A model earns no credit while idle, or it could later shut the others out.
        lane.seconds = max(lane.seconds, self._clock)
        lane.jobs.append(job)
        self._drop_finished(name)
        self._arrived.set()
        return await job.answer

    async def run(self) -> None:
        """Run batches until cancelled. Safe to start several times."""
        while True:
            for name in self._lanes:
                self._drop_finished(name)
            if busy := [name for name, lane in self._lanes.items() if lane.waiting]:
                await self._run_batch(min(busy, key=lambda name: self._lanes[name].seconds))
            else:
                self._arrived.clear()
                await self._arrived.wait()

    def _drop_finished(self, name: str) -> None:
        lane = self._lanes[name]
        for job in lane.jobs:
            if job.answer.cancelled() or (job.caller_left() and job.answer.cancel()):
                metrics.ABANDONED.labels(name).inc()
        lane.jobs = [job for job in lane.jobs if not job.answer.done()]
        metrics.QUEUED.labels(name).set(sum(len(job.waiting) for job in lane.jobs))

    async def _run_batch(self, name: str) -> None:
        lane = self._lanes[name]
        predictor = lane.waiting[0].predictor
        owners, texts = self._take([job for job in lane.jobs if job.predictor is predictor])
        self._clock, started = lane.seconds, time.monotonic()
        try:
            results = await asyncio.wrap_future(
                self._threads.submit(predict_safely, predictor, texts)
            )
        except Exception as fault:
            for job, _ in owners:
                if not job.answer.done():
                    job.answer.set_exception(fault)
            return
        finally:
            lane.seconds += time.monotonic() - started
        metrics.TEXTS.labels(name).inc(len(texts))
        metrics.BATCH_SIZE.labels(name).observe(len(texts))
        metrics.FAILURES.labels(name).inc(sum(isinstance(r, Failure) for r in results))
        for (job, position), result in zip(owners, results, strict=True):
            job.results[position] = result
            if len(job.results) == job.size and not job.answer.done():
                job.answer.set_result([job.results[n] for n in range(job.size)])

    def _take(self, jobs: list[QueuedRequest]) -> tuple[list[tuple[QueuedRequest, int]], list[str]]:
        """Take the oldest texts that fit the budget, at least one, with their places."""
        owners: list[tuple[QueuedRequest, int]] = []
        texts: list[str] = []
        budget = self._batch_tokens
        for job in jobs:
            while job.waiting:
                budget -= self._price(job.waiting[0][1])
                if texts and budget < 0:
                    return owners, texts
                position, text = job.waiting.popleft()
                owners.append((job, position))
                texts.append(text)
        return owners, texts

    def _price(self, text: str) -> int:
        # This is an estimate, at 4 characters a token. The backend sees to the padding.
        return TOKENS_PER_RUN + min(len(text) // 4, self._max_tokens)
