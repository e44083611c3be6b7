"""Runs a long task in only one of the processes that share a store."""

import asyncio
import logging
from collections.abc import Callable, Coroutine

from tagwell_core.store.base import LockBusy, LockLost, Store

logger = logging.getLogger(__name__)
CHECK_SECONDS = 1


async def run_exclusively(
    store: Store, key: str, work: Callable[[], Coroutine[None, None, None]], standby_seconds: float
) -> None:
    """Run `work` to its end under a lock. If the lock is lost, cancel it and stand by again."""
    while True:
        try:
            lock = await asyncio.to_thread(store.lock, key, wait=False)
        except LockBusy:
            await asyncio.sleep(standby_seconds)
            continue
        running = asyncio.create_task(work())
        try:
            while lock.is_held and not running.done():
                await asyncio.wait([running], timeout=CHECK_SECONDS)
            if running.done() and not isinstance(running.exception(), LockLost):
                return running.result()
            logger.warning("The lock %s has expired, so its work stops here.", key)
        finally:
            running.cancel()
            await asyncio.wait([running])
            lock.release()
