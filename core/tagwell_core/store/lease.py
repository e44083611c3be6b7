"""A lock on S3. The index names its holder, who shows with a heartbeat that it is still alive."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from tagwell_core.errors import TagwellError
from tagwell_core.store.base import Lock
from tagwell_core.store.bucket import RETRY_SECONDS, Bucket

HEARTBEAT_SECONDS = 5
LEASE_SECONDS = 30
"""After so long without a heartbeat, another process may take the lock."""


class Lease(Lock):
    def __init__(
        self,
        bucket: Bucket,
        key: str,
        is_taken_over: Callable[["Lease"], bool],
        give_up: Callable[["Lease"], None],
    ) -> None:
        self.key = key
        self.token = secrets.token_hex(16)
        self._is_taken_over = is_taken_over
        self._bucket = bucket
        self._give_up = give_up
        self._released = threading.Event()
        self._renewed_at = 0.0

    @property
    def is_held(self) -> bool:
        is_recent = time.monotonic() - self._renewed_at < LEASE_SECONDS
        return is_recent and not self._is_taken_over(self) and not self._released.is_set()

    def renew(self) -> None:
        started = time.monotonic()
        self._bucket.put(heartbeat(self.token), self.key.encode())
        self._renewed_at = started

    def outlives(self, holder: str) -> bool:
        """Return whether another holder has expired. Both times are by the server's clock."""
        theirs = self._bucket.written_at(heartbeat(holder))
        if theirs is None:
            return True
        ours = self._bucket.written_at(heartbeat(self.token))
        return ours is not None and ours - theirs > timedelta(seconds=LEASE_SECONDS)

    def keep_alive(self) -> None:
        threading.Thread(target=self._beat, name=f"lease {self.key}", daemon=True).start()

    def release(self) -> None:
        if not self._released.is_set():
            self._released.set()
            self._give_up(self)

    def _beat(self) -> None:
        pause: float = HEARTBEAT_SECONDS
        while not self._released.wait(pause):
            pause = RETRY_SECONDS
            with suppress(TagwellError, OSError):
                self.renew()
                pause = HEARTBEAT_SECONDS
        # The release may have met an outage, or crossed a heartbeat.
        with suppress(TagwellError):
            self._bucket.patiently(lambda: self._bucket.delete(heartbeat(self.token)))


def heartbeat(token: str) -> str:
    return f"heartbeats/{token}"
