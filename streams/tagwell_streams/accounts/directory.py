"""Holds the indexes of companies and links, and resolves accounts against them."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from tagwell_streams.accounts import blocking
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.company_index import CompanyIndex
from tagwell_streams.accounts.link_index import LinkIndex, link_token, vote_of
from tagwell_streams.accounts.resolver import MIN_COLLEAGUES, Affiliation, Link, resolve_account
from tagwell_streams.events import Account
from tagwell_streams.log import Log

MAX_CACHED_ANSWERS = 5_000


class Resolution(NamedTuple):
    account: Account | None
    tokens: frozenset[str]
    """The watch tokens of all that was looked up. Only a change to one can change the account."""


class Directory:
    """All companies and links. Each index is in memory unless it is given a file."""

    def __init__(self, companies: Path | None = None, links: Path | None = None) -> None:
        self.companies = CompanyIndex(companies)
        self.links = LinkIndex(links)
        self._answers: LRUCache[tuple[Affiliation, int], Resolution] = LRUCache(MAX_CACHED_ANSWERS)

    def close(self) -> None:
        self.companies.close()
        self.links.close()

    def without_links(self) -> "Directory":
        """Return a directory that reads these companies, and starts with no links of its own."""
        directory = Directory()
        directory.companies.close()
        directory.companies = self.companies
        return directory

    def resolve(self, affiliation: Affiliation) -> Resolution:
        """Return a registrant's account, and what it depends on."""
        key = (affiliation, self.companies.writes + self.links.writes)
        if key not in self._answers:
            lookups = _RecordedLookups(self)
            account = resolve_account(affiliation, lookups, lookups)
            self._answers[key] = Resolution(account, frozenset(lookups.tokens))
        return self._answers[key]

    def match_all(self, people: Mapping[Affiliation, int]) -> dict[Affiliation, Account | None]:
        """Return the accounts of a whole table, with its colleagues joined and nothing stored.

        `people` says how many different people gave each affiliation.
        """
        with closing(LinkIndex()) as links:
            for number, (affiliation, count) in enumerate(people.items()):
                for person in range(min(count, MIN_COLLEAGUES)):
                    vote = vote_of("", affiliation, f"{number}/{person}")
                    if vote:
                        links.add(vote)
            companies = None if self.companies.is_empty else self.companies
            return {each: resolve_account(each, companies, links) for each in people}

    async def catch_up_companies(self, logs: Sequence[Log]) -> None:
        """Index the companies of these logs. Another list of logs starts the index again."""
        await self.companies.catch_up(logs)


class FollowedDirectory:
    """A worker's directory. It is empty until `follow` runs."""

    def __init__(self, directory: Directory | None = None) -> None:
        self.directory = directory or Directory()
        self.loaded = asyncio.Event()
        """Until it is set, a match could release people from a company that is yet to be read."""
        self.loaded.set()

    async def follow(self, log: Log, folder: Path) -> None:
        """Keep both indexes in a folder up to date with a log, until cancelled."""
        self.loaded.clear()
        with closing(Directory(folder / "companies.db", folder / "links.db")) as directory:
            async with asyncio.TaskGroup() as group:
                for index in (directory.companies, directory.links):
                    await index.catch_up([log])
                    group.create_task(index.follow(log))
                self.directory = directory
                self.loaded.set()


class _RecordedLookups:
    """Passes lookups on to a directory, and notes their watch tokens."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.tokens: set[str] = set()

    def get(self, company_id: str) -> Company | None:
        self.tokens.add(blocking.watch_token(blocking.id_key(company_id)))
        return self._directory.companies.get(company_id)

    def find(self, key: str, limit: int, stem: str = "") -> list[str]:
        found = self._directory.companies.find(key, limit, stem)
        keys = [key, *map(blocking.id_key, found)]
        self.tokens.update(map(blocking.watch_token, keys))
        return found

    def at_domain(self, domain: str) -> list[Link]:
        self.tokens.add(link_token(domain))
        return self._directory.links.at_domain(domain)

    def of_account(self, account_id: str) -> list[Link]:
        self.tokens.add(link_token(account_id))
        return self._directory.links.of_account(account_id)
