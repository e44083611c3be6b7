"""Follows the index of an S3 store, and changes it by conditional write, under fenced locks."""

import random
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy

import msgspec

from tagwell_core.errors import TagwellError
from tagwell_core.store.base import LockBusy, LockLost, StoreUnavailable
from tagwell_core.store.bucket import Bucket, Conflict
from tagwell_core.store.index import NAME, Index, Snapshot, decode_index
from tagwell_core.store.lease import Lease, heartbeat

REMEMBERED_COMMITS = 200
MAX_CONFLICT_PAUSE_SECONDS = 0.1
LOCK_POLL_SECONDS = 0.5
Edit = Callable[[Index], None]


class SharedIndex:
    def __init__(self, bucket: Bucket) -> None:
        self.snapshot = Snapshot(Index(), None)
        """The latest state that this process has seen."""
        self._bucket = bucket
        self._advancing = threading.Lock()
        self._leases: set[Lease] = set()

    def fetch(self) -> Snapshot:
        """Bring the snapshot up to date. If nothing has changed, the answer has no body."""
        known = self.snapshot
        try:
            found = self._bucket.get(NAME, unless_etag=known.etag)
        except FileNotFoundError:
            if known.etag is None:
                return known
            # A server that is starting may answer so. It must not be taken for an empty store.
            raise StoreUnavailable(f"The store {self._bucket.url} has lost its {NAME}.") from None
        if found:
            data, etag = found
            self._advance(known, Snapshot(decode_index(data, f"{self._bucket.url}/{NAME}"), etag))
        return self.snapshot

    def commit(self, edit: Edit) -> None:
        """Apply `edit` exactly once to the latest index, and delete the objects that it drops.

        Nothing is written if this process has lost a lock, since its work may be outdated.
        """
        self._commit(edit, is_fenced=True)

    def lock(self, key: str, *, wait: bool) -> Lease:
        lease = Lease(self._bucket, key, self._is_taken_over, self._give_up)

        def take(index: Index) -> None:
            lease.renew()
            holder = index.locks.get(key)
            if holder and not lease.outlives(holder):
                raise LockBusy(f"Another process holds the lock {key} of {self._bucket.url}.")
            if holder:
                self._bucket.delete(heartbeat(holder))
            index.locks[key] = lease.token

        try:
            while True:
                try:
                    self._commit(take, is_fenced=False)
                    break
                except LockBusy:
                    if not wait:
                        raise
                time.sleep(LOCK_POLL_SECONDS)
        except BaseException:
            lease.release()
            raise
        with self._advancing:
            self._leases.add(lease)
        lease.keep_alive()
        return lease

    def _give_up(self, lease: Lease) -> None:
        """Release a lock by deleting its heartbeat."""
        with self._advancing:
            self._leases.discard(lease)
        if not self._bucket.is_down:
            with suppress(TagwellError):
                self._bucket.delete(heartbeat(lease.token))

    def _commit(self, edit: Edit, *, is_fenced: bool) -> None:
        commit_id = secrets.token_hex(8)
        dropped: set[str] = set()

        def attempt() -> None:
            nonlocal dropped
            before = self.fetch()
            # A write may have succeeded though its answer was lost.
            if commit_id in before.index.commits:
                return
            if is_fenced:
                self._check_leases()
            if before.etag is None:
                self._check_conditional_writes()
            index = copy(before.index)
            index.files = dict(index.files)
            index.locks = dict(index.locks)
            edit(index)
            if index == before.index:
                # The edit may have read files of a later snapshot.
                if self.snapshot is not before:
                    raise Conflict
                return
            index.generation += 1
            index.commits = [*index.commits, commit_id][-REMEMBERED_COMMITS:]
            dropped = before.index.objects() - index.objects()
            etag = self._bucket.replace(NAME, msgspec.json.encode(index), before.etag)
            self._advance(before, Snapshot(index, etag))

        while True:
            try:
                self._bucket.patiently(attempt)
                break
            except Conflict:
                time.sleep(random.uniform(0, MAX_CONFLICT_PAUSE_SECONDS))
        # The change is made, so an outage now must not fail it.
        with suppress(StoreUnavailable):
            for name in dropped - self.snapshot.index.objects():
                self._bucket.delete(name)

    def _check_leases(self) -> None:
        with self._advancing:
            lost = [lease.key for lease in self._leases if self._is_taken_over(lease)]
        if lost:
            raise LockLost(
                f"Another process took over the lock {lost[0]}, because this one was out of touch "
                "with the store for too long. Nothing more was written. Run the command again."
            )

    def _is_taken_over(self, lease: Lease) -> bool:
        return self.snapshot.index.locks.get(lease.key) != lease.token

    def _check_conditional_writes(self) -> None:
        """Refuse to start a store on a server that ignores conditions, and would lose updates."""
        probe = f"probes/{secrets.token_hex(8)}"
        self._bucket.replace(probe, b"", None)
        try:
            for etag in (None, '"another"'):
                with suppress(Conflict):
                    self._bucket.replace(probe, b"", etag)
                    raise TagwellError(
                        f"The server of {self._bucket.url} ignores conditional writes, "
                        "which a store needs. Upgrade it."
                    )
        finally:
            self._bucket.delete(probe)

    def _advance(self, known: Snapshot, found: Snapshot) -> None:
        """Take the answer to a request that was made while `known` was the latest snapshot."""
        with self._advancing:
            # The answers to two threads may arrive in either order. With no other answer in
            # between, a lower generation means that the store was restored from a backup.
            if self.snapshot is known or found.index.generation > self.snapshot.index.generation:
                self.snapshot = found
