"""Moves a stored page to the key that its URL has today, with its order and its corrections.

A key changes in two ways. If it holds a parameter that is now known as a tracker, a scan of the
partition finds it. If release 1 stored a hash route under its document's key, nothing tells that
from the document's own page. So it stays, and a route with its content only copies its corrections.
"""

from collections.abc import Callable

import msgspec

from tagwell_core.text import words
from tagwell_streams.events import Record
from tagwell_streams.intake import tracking_parameters
from tagwell_streams.intake.urls import current_key, shared_key
from tagwell_streams.log import Origin, Output
from tagwell_streams.messages import CopyCorrections, CorrectRecord, Internal, Order, Update
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.base import MAX_BATCH_BYTES, State
from tagwell_streams.stages.tagging.records import (
    HEADS,
    Body,
    Head,
    body_bytes,
    load_body,
    load_head,
)
from tagwell_streams.stages.tagging.update_order import RecordHistory

KEY = "key-scan"
MAX_SCANNED = 5_000
MAX_MOVED = 100
OPENING_LENGTH = 2_000
MIN_SHARED_WORDS = 0.6
"""The share of their words that the openings of two versions of one page have in common."""


class Scan(msgspec.Struct, frozen=True):
    """How far a partition's keys have been checked against one list of trackers."""

    version: str
    cursor: str | None = None
    done: bool = False


def divert(message: Internal, state: State, settings: StreamSettings) -> list[Output] | None:
    """Return what to publish for a message that belongs to another key, or else None."""
    if isinstance(message, CopyCorrections):
        return _copy_corrections(message, state)
    if isinstance(message, Update | CorrectRecord):
        key = current_key(message.key, settings.ignored_url_parameters)
        if key != message.key:
            return [_rekeyed(message, key).to("pages")]
    return None


def move_outdated(
    state: State, settings: StreamSettings, remove: Callable[[str, Head], list[Output]]
) -> tuple[list[Output], bool]:
    """Send some pages to their new keys. Also returns whether there may be more.

    `remove` publishes a page as deleted under its old key.
    """
    keys, has_more = _next_outdated_keys(state)
    outputs = []
    for key in keys:
        head = load_head(state, key)
        new_key = current_key(key, settings.ignored_url_parameters)
        moves = _messages_for(state, key, head, load_body(state, key), new_key)
        outputs += remove(key, head) + moves
    return outputs, has_more


def _next_outdated_keys(state: State) -> tuple[list[str], bool]:
    """Scan on. Returns the next keys to move, and whether there may be more."""
    scan = state.get(KEY, Scan)
    if scan is None or scan.version != tracking_parameters.VERSION:
        scan = Scan(tracking_parameters.VERSION)
    if scan.done:
        return [], False
    scanned = state.keys(HEADS, after=scan.cursor, limit=MAX_SCANNED)
    outdated = []
    size = 0
    cursor = scan.cursor
    for cursor in scanned:
        key = cursor.removeprefix(HEADS)
        if current_key(key) != key:
            outdated.append(key)
            size += body_bytes(state, key)
            if len(outdated) == MAX_MOVED or size >= MAX_BATCH_BYTES // 4:
                break
    has_more = bool(scanned) and (cursor != scanned[-1] or len(scanned) == MAX_SCANNED)
    if cursor is not None:
        state.put(KEY, Scan(scan.version, cursor if has_more else None, done=not has_more))
    return outdated, has_more


def _messages_for(state: State, key: str, head: Head, body: Body | None, to: str) -> list[Output]:
    """Return the messages that make the page again under another key, and drop its versions."""
    history = RecordHistory(state, key, head)
    updates = history.versions
    if body and not updates:
        assert head.at
        order = head.fetched or Order(head.at, Origin("moved", 0, 0))
        updates = [Update(key, order, body.record, filler=True, fetched=bool(head.fetched))]
    elif head.order and not updates:
        updates = [Update(key, head.order, None, undated=head.order == head.undated_delete)]
    history.clear()
    history.save()
    moved = [_rekeyed(msgspec.structs.replace(update, moved=True), to) for update in updates]
    # With its corrections there first, the page is never published without them.
    return _corrections(head, to) + [update.to("pages") for update in moved]


def _rekeyed(message: Update | CorrectRecord, key: str) -> Update | CorrectRecord:
    """Return a message for the same page under another key."""
    if isinstance(message, Update) and message.record is not None:
        return msgspec.structs.replace(message, key=key, record=message.record | {"url": key})
    return msgspec.structs.replace(message, key=key)


def request_corrections(update: Update, state: State) -> list[Output]:
    """Ask for earlier corrections, at a producer's first version of a page that shared its key."""
    if update.record is None or update.filler or update.moved:
        return []
    shared = shared_key(update.key)
    if shared is None or load_head(state, update.key).order is not None:
        return []
    return [CopyCorrections(shared, update.key, _opening(update.record)).to("pages")]


def _copy_corrections(request: CopyCorrections, state: State) -> list[Output]:
    """Return the corrections of release 1's page for the new key, if the two are one page."""
    head = load_head(state, request.key)
    # Only release 1 wrote an order without its message's time.
    if not head.corrections or (head.order is not None and head.order.sent is not None):
        return []
    body = load_body(state, request.key)
    if body is None:
        return []
    stored = set(words(_opening(body.record)))
    sent = set(words(request.opening))
    is_same = len(stored & sent) > MIN_SHARED_WORDS * len(stored | sent)
    return _corrections(head, request.new_key) if is_same else []


def _corrections(head: Head, key: str) -> list[Output]:
    return [CorrectRecord(key, *correction).to("pages") for correction in head.corrections.items()]


def _opening(record: Record) -> str:
    return f"{record.get('title', '')} {record.get('text', '')}"[:OPENING_LENGTH]
