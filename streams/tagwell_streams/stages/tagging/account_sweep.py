"""Finds the registrations whose account a change to a company or a link may have altered.

Each partition keeps its place in both streams. It turns the changes past that place into watch
tokens, and those into registrations. With no place, as after an upgrade, it takes every one.
"""

from collections.abc import Callable

import msgspec

from tagwell_streams.accounts.directory import Directory
from tagwell_streams.accounts.stream_cache import Positions
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Wake
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.account_assignments import WATCHES, AccountAssignments
from tagwell_streams.stages.tagging.records import Head, load_body, load_head
from tagwell_streams.stages.tagging.registrants import Registrants

KEY = "account-sweep"
MAX_REGISTRATIONS = 200
MAX_CHANGES = 200
"""One step takes at most this many registrations, and this many changes of each stream."""
ListKeys = Callable[[str | None, int], list[str]]
"""Takes a key and a limit, and returns the keys of the registrations after it."""


class _Sweep(msgspec.Struct, omit_defaults=True):
    source: str
    """The log and the rules that the cursors hold for."""
    cursors: dict[str, Positions]
    takes_all: bool = False
    tokens: list[str] = []
    """The tokens whose registrations are yet to be taken, last first."""
    after: str | None = None
    """The last registration that was taken, of all or of the current token."""


def step(
    state: State,
    accounts: AccountAssignments,
    registrants: Registrants,
    republish: Callable[[str, Head], list[Output]],
) -> list[Output]:
    """Match the next registrations again, and publish those whose account has changed."""
    keys, has_more = _next_keys(state, accounts.directory, registrants.keys)
    outputs = []
    for key in keys:
        head = load_head(state, key)
        body = load_body(state, key)
        if body is None:
            outputs += registrants.refresh_identified(key)
        elif accounts.assign(key, body, registrants.contact(key)) != head.account:
            outputs += republish(key, head)
    if has_more:
        outputs.append(Wake("accounts").to("registrations", Route.SAME_PARTITION))
    return outputs


def _next_keys(state: State, directory: Directory, all_keys: ListKeys) -> tuple[list[str], bool]:
    """Return the next registrations to match again, and whether there may be more."""
    indexes = (directory.companies, directory.links)
    source = directory.companies.source
    stored = state.get(KEY, _Sweep)
    positions = {index.stream: index.positions for index in indexes}
    if stored is None or stored.source != source:
        if not source or not all_keys(None, 1):
            return [], False
        sweep = _Sweep(source, positions, takes_all=True)
    else:
        sweep = msgspec.structs.replace(stored, cursors=_at_most(stored.cursors, positions))
    if not sweep.takes_all and not sweep.tokens:
        tokens: set[str] = set()
        for index in indexes:
            cursor = sweep.cursors[index.stream]
            changed, sweep.cursors[index.stream] = index.changes_after(cursor, MAX_CHANGES)
            tokens |= changed
        sweep.tokens = sorted(tokens)
    keys = _take_all(sweep, all_keys) if sweep.takes_all else _take_watching(sweep, state)
    if sweep != stored:
        state.put(KEY, sweep)
    return keys, sweep.takes_all or bool(sweep.tokens) or sweep.cursors != positions


def _at_most(cursors: dict[str, Positions], ends: dict[str, Positions]) -> dict[str, Positions]:
    """Move the cursors back if this worker's index is behind that of the partition's last owner."""
    return {
        stream: {feed: min(end, cursors[stream].get(feed, 0)) for feed, end in feeds.items()}
        for stream, feeds in ends.items()
    }


def _take_all(sweep: _Sweep, all_keys: ListKeys) -> list[str]:
    keys = all_keys(sweep.after, MAX_REGISTRATIONS)
    sweep.takes_all = len(keys) == MAX_REGISTRATIONS
    sweep.after = keys[-1] if sweep.takes_all else None
    return keys


def _take_watching(sweep: _Sweep, state: State) -> list[str]:
    keys: list[str] = []
    tokens = list(sweep.tokens)
    while tokens and len(keys) < MAX_REGISTRATIONS:
        prefix = f"{WATCHES}{tokens[-1]}/"
        after = prefix + sweep.after if sweep.after is not None else None
        found = state.keys(prefix, after=after, limit=MAX_REGISTRATIONS - len(keys))
        keys += [key.removeprefix(prefix) for key in found]
        if len(keys) == MAX_REGISTRATIONS:
            sweep.after = keys[-1]
        else:
            sweep.after = None
            tokens.pop()
    sweep.tokens = tokens
    return list(dict.fromkeys(keys))
