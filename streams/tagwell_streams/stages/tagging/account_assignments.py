"""Gives each registration its account, and notes which changes to the directory could alter it."""

import msgspec

from tagwell_streams.accounts import link_index
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.accounts.resolver import Affiliation
from tagwell_streams.events import Account, Contact
from tagwell_streams.log import Output
from tagwell_streams.stages.base import State
from tagwell_streams.stages.partitioning import KeyOwner, by_record
from tagwell_streams.stages.tagging.records import Body, Head

WATCHES = "watch/"
KEY_OWNERS: dict[str, KeyOwner] = {
    "assignment": by_record,
    "watch": lambda rest, _value: rest.partition("/")[2],
}
"""The index by watch token has keys of the form `watch/TOKEN/KEY`."""


class _Assignment(msgspec.Struct, frozen=True, omit_defaults=True):
    """What must be withdrawn when a registration changes."""

    tokens: tuple[str, ...] = ()
    vote: str | None = None
    """The key of its message on the stream of links."""


def affiliation_of(body: Body | None, contact: Contact | None) -> Affiliation:
    entity = body.entities[0] if body and body.entities else None
    typed = body.record.get("company") if body else None
    return Affiliation.of(entity, typed, contact.domain if contact else None)


def vote_of(key: str, affiliation: Affiliation, contact: Contact | None) -> Output | None:
    """Return a registration's vote. The hash of its sender's address says whose it is."""
    return link_index.vote_of(key, affiliation, "".join(contact.markers[:1]) if contact else "")


class AccountAssignments:
    """Assigns the accounts of one partition's batch."""

    def __init__(self, state: State, directory: Directory) -> None:
        self._state = state
        self.directory = directory
        self.votes: dict[str, Output] = {}
        """The last vote or withdrawal of each key, which the batch must publish."""

    def assign(self, key: str, body: Body | None, contact: Contact | None) -> Account | None:
        """Return a registration's account, and watch all that it depends on."""
        affiliation = affiliation_of(body, contact)
        account, tokens = self.directory.resolve(affiliation)
        self._save(key, tokens, vote_of(key, affiliation, contact))
        return account

    def update(self, key: str, head: Head, body: Body, contact: Contact | None) -> bool:
        """Put a registration's account into its head, and return whether it has changed."""
        # Release 1 published no account. Its registrations are sent again only for a better one.
        before = head.account or affiliation_of(body, contact).own_account
        head.account = self.assign(key, body, contact)
        return head.account != before

    def release(self, key: str) -> None:
        """Remove all that is kept of a registration, and withdraw its vote."""
        self._save(key, frozenset(), None)

    def _save(self, key: str, tokens: frozenset[str], vote: Output | None) -> None:
        state = self._state
        before = state.get(f"assignment/{key}", _Assignment) or _Assignment()
        after = _Assignment(tuple(sorted(tokens)), vote.key.decode() if vote and vote.key else None)
        if after == before:
            return
        for token in set(before.tokens) - tokens:
            state.delete(f"{WATCHES}{token}/{key}")
        for token in sorted(tokens.difference(before.tokens)):
            state.put(f"{WATCHES}{token}/{key}", True)
        if after.vote != before.vote:
            if vote and after.vote:
                self.votes[after.vote] = vote
            if before.vote:
                self.votes[before.vote] = Output(link_index.STREAM, before.vote.encode(), None)
        if after == _Assignment():
            state.delete(f"assignment/{key}")
        else:
            state.put(f"assignment/{key}", after)
