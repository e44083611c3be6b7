"""Finds an account by a domain or a name that was an account of its own until it joined it.

The read store's folder has a copy of the links between names and domains for this, so that a
saved segment keeps its people when their colleagues' registrations change their account's id.
"""

from collections.abc import Iterable
from contextlib import closing

from tagwell.audience.store import ReadStore
from tagwell_streams.accounts import link_index
from tagwell_streams.accounts.link_index import LinkIndex
from tagwell_streams.accounts.resolver import Affiliation, resolve_account
from tagwell_streams.events import Account
from tagwell_streams.log import Log

KNOWN_ID = "SELECT 1 FROM accounts WHERE key=?1 UNION SELECT 1 FROM company_terms WHERE term=?1"


def _open_links(store: ReadStore) -> closing[LinkIndex]:
    return closing(LinkIndex(store.folder / "links.db"))


async def catch_up_links(store: ReadStore, log: Log) -> None:
    key = (store.version.generation, link_index.STREAM)
    written = (await log.backlog(link_index.STREAM)).written
    if store.read_up_to.get(key) != written:
        with _open_links(store) as links:
            await links.catch_up([log])
        store.read_up_to[key] = written


def with_joined_accounts(store: ReadStore, ids: Iterable[str]) -> list[str]:
    """Return the ids, and the account joined by each that is no account's and no company's."""
    ids = list(ids)
    unknown = [key for key in ids if not store.one(KNOWN_ID, key)]
    if not unknown:
        return ids
    with _open_links(store) as links:
        accounts = [resolve_account(_affiliation(key, links), None, links) for key in unknown]
    return ids + [account.id for account in accounts if account]


def _affiliation(account_id: str, links: LinkIndex) -> Affiliation:
    """Return what a registrant would give to have this account, if they had no colleagues."""
    if account_id.startswith("domain:"):
        return Affiliation.of(None, None, account_id.removeprefix("domain:"))
    for link in links.of_account(account_id):
        return Affiliation(link.name, Account(account_id, link.name), None)
    return Affiliation(None, None, None)
