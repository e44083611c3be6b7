"""Keeps the latest search for surges, so that a request need not wait for a slow one."""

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

    async def search(self, context: "ConsoleContext") -> SurgeSearch:
        """Search all accounts, in the thread for slow queries."""
        self._latest = await context.slow_queries.run(search_for_surges)
        return self._latest

    async def current(self, context: "ConsoleContext", account: str | None = None) -> list[Surge]:
        """Return the surges of all accounts or of one, with their evidence as it is now."""
        latest = self._latest
        if latest is None or latest.seconds < MAX_AWAITED_SECONDS:
            latest = await self.search(context)
        search = latest
        return await context.fast_queries.run(
            lambda reader: current_surges(reader, search, account)
        )
