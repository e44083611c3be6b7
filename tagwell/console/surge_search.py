"""Keeps the latest search for surges, so that a request need not wait for a slow one."""

import asyncio
from typing import TYPE_CHECKING

from tagwell.audience.surges import SurgeSearch, current_surges, search_for_surges
from tagwell_streams.events import Surge

if TYPE_CHECKING:
    from tagwell.console.context import ConsoleContext

MAX_AWAITED_SECONDS = 0.25
"""A request searches all accounts again if the last search took less than this."""


class SurgeSearcher:
    def __init__(self) -> None:
        self._latest: SurgeSearch | None = None
        self._searching = asyncio.Lock()

    async def search(self, context: "ConsoleContext") -> SurgeSearch:
        """Search all accounts, in the thread for slow queries."""
        async with self._searching:
            self._latest = await context.slow_queries.run(search_for_surges)
            return self._latest

    async def current(self, context: "ConsoleContext", account: str | None = None) -> list[Surge]:
        """Return the surges of all accounts or of one, with their evidence as it is now."""
        if self._latest is None:
            # The first search may be under way already, and a second would take as long again.
            async with self._searching:
                self._latest = self._latest or await context.slow_queries.run(search_for_surges)
        latest = self._latest
        if latest.seconds < MAX_AWAITED_SECONDS:
            latest = await self.search(context)
        search = latest
        return await context.fast_queries.run(
            lambda reader: current_surges(reader, search, account)
        )
