"""Chooses among several model servers: the least busy of those that have not just failed."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

AVOID_SECONDS = 10.0


class ServerPool:
    def __init__(self, urls: str) -> None:
        """Take one address, or several with commas."""
        self.urls = [url.strip().rstrip("/") for url in urls.split(",") if url.strip()] or [urls]
        self._requests: Counter[str] = Counter()
        self._avoid_until: dict[str, float] = {}

    def in_order(self) -> list[str]:
        """Return the servers, the best first. Ties are shuffled, so that clients spread out."""
        now = time.monotonic()

        def rank(url: str) -> tuple[float, int, float]:
            avoid_until = max(self._avoid_until.get(url, now), now)
            return avoid_until, self._requests[url], random.random()

        return sorted(self.urls, key=rank)

    @contextmanager
    def using(self, url: str) -> Iterator[None]:
        self._requests[url] += 1
        try:
            yield
        finally:
            self._requests[url] -= 1

    def avoid(self, url: str) -> None:
        """Try a server last for a while."""
        self._avoid_until[url] = time.monotonic() + AVOID_SECONDS
