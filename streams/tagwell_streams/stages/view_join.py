"""Joins views and interactions with their pages. Each is published once, with its page's tags."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec

from tagwell_core.hashing import digest
from tagwell_streams import metrics
from tagwell_streams.events import InteractionEnriched, ViewedPage, ViewEnriched, event_id
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.intake.urls import current_key, shared_key
from tagwell_streams.log import Output, Route
from tagwell_streams.messages import Forget, Internal, PageChange, View, Visit, Wake
from tagwell_streams.stages import erasure, sent_texts, timers
from tagwell_streams.stages.base import MAX_BATCH_BYTES, State
from tagwell_streams.stages.partitioning import KeyOwner, StateLayout, by_record, every_partition
from tagwell_streams.stages.profiles.visits import visit_of
from tagwell_streams.stages.timers import Timers
from tagwell_streams.topics import internal

OUTPUT = "page-views.enriched"
INTERACTIONS = "interactions.enriched"
PARKED = "parked/"
REPEAT_WINDOW = timedelta(hours=24)
MAX_RELEASED = 1000
"""How many parked views one batch publishes. The stage wakes itself for the rest."""
MAX_RELEASED_BYTES = MAX_BATCH_BYTES // 2


class ViewJoin:
    """Publishes each view with its page. A view of an unknown page is parked until it comes."""

    input = internal("page-views")
    batch_bytes = 512 * 1024

    def __init__(self, page_wait_seconds: float) -> None:
        self._wait = timedelta(seconds=page_wait_seconds)

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        batch = _JoinBatch(state, now)
        for message in messages:
            if isinstance(message, PageChange):
                batch.store_page(message)
            elif isinstance(message, Forget):
                batch.forget(message.key)
            elif isinstance(message, View):
                batch.add_view(message)
        if Forget in map(type, messages):
            batch.drop_forgotten()
        return batch.close(self._wait)


class _JoinBatch:
    """Handles the messages of one partition's batch.

    Every view repeats its page's tags, so the output is bounded, not only the input. Live and
    parked views have a budget each, so that neither kind starves the other.
    """

    def __init__(self, state: State, now: datetime) -> None:
        self._state = state
        self._now = now
        self._outputs: list[Output] = []
        self._seen: list[str] = []
        self._parked: list[str] = []
        self._unreleased: set[str] = set()
        """The known pages that may still have parked views."""
        self._pages: dict[str, PageChange | None] = {}
        self._live_bytes = 0
        self._released_bytes = 0
        self._released = 0

    def store_page(self, change: PageChange) -> None:
        """Keep a page's newest revision, and release the views that were waiting for it."""
        stored_page = self._page(change.key)
        if stored_page and stored_page.rev >= change.rev:
            return
        self._state.put(f"page/{change.key}", change)
        self._pages[change.key] = change
        if not stored_page:
            self._release_page(change.key)

    def forget(self, hashed: str) -> None:
        """Refuse a person's views from now on, and delete the texts that they alone sent."""
        erasure.mark(self._state, hashed, self._now)
        self._outputs.append(Output(erasure.FORGOTTEN, hashed.encode(), b""))
        self._outputs += sent_texts.forget_sender(self._state, hashed, self._now)

    def add_view(self, view: View) -> None:
        """Publish a view, or park it if its page is unknown or the batch is full."""
        is_interaction = "type" in view.record
        if is_interaction:
            identity = digest(view.identity, view.key, view.record["type"], view.has_waited)
        else:
            identity = digest(view.identity, "waited") if view.has_waited else digest(view.identity)
        mark = f"seen/{identity}"
        # Release 1 knew a view with no id by its origin, and intake may repeat it after an upgrade.
        seen_before_upgrade = view.origin and self._state.get(f"seen/{digest(view.origin)}", bool)
        if seen_before_upgrade or self._state.get(mark, bool):
            metrics.IGNORED.labels("page-views", "repeat").inc()
            return
        if self._is_forgotten(view):
            self._outputs += sent_texts.drop_if_unsent(self._state, view.key, self._now)
            if view.claim:
                markers = _markers(view)
                self._outputs += erasure.pass_on_if_overtaken(self._state, view.claim, markers)
            return
        if is_interaction:
            sent_texts.note_sender(self._state, view.key, view.record["visitor"])
        key = current_key(view.key)
        if key != view.key:
            # It was keyed before its page's key changed.
            rekeyed = msgspec.structs.replace(view, key=key, record=view.record | {"url": key})
            self._outputs.append(rekeyed.to("page-views"))
            return
        self._state.put(mark, True)
        self._seen.append(mark)
        stored_page = self._page(view.key)
        if (stored_page or view.has_waited) and self._live_bytes < MAX_BATCH_BYTES:
            self._live_bytes += self._publish(view, stored_page)
            return
        if view.claim:
            # A link or a withdrawal must not wait for the page.
            self._outputs.append(
                Visit(view.record["visitor"], None, claim=view.claim).to("profiles")
            )
        key = _parked_prefix(view.key) + identity
        self._state.put(key, view)
        self._parked.append(key)
        if stored_page:
            self._unreleased.add(view.key)

    def drop_forgotten(self) -> None:
        """Delete the parked views of forgotten visitors now, and not when they are released."""
        keys = self._state.keys(PARKED, limit=MAX_RELEASED)
        while keys:
            for key in keys:
                view = self._state.get(key, View)
                if view and self._is_forgotten(view):
                    self._state.delete(key)
            keys = self._state.keys(PARKED, after=keys[-1], limit=MAX_RELEASED)

    def close(self, wait: timedelta) -> list[Output]:
        """Run the timers, and return the batch's outputs."""
        now = self._now
        repeats = Timers(self._state, "seen")
        repeats.add(now + REPEAT_WINDOW, self._seen)
        for mark in repeats.take_due(now):
            self._state.delete(mark)

        pages = Timers(self._state, "unreleased")
        for url in pages.take_due(now, self._release_budget):
            self._release_page(url)
        pages.add(now, sorted(self._unreleased))

        waits = Timers(self._state, "parked")
        waits.add(now + wait, self._parked)
        # Most of these have left with their page, and take none of the budget.
        due = waits.take_due(now) if self._release_budget else []
        waits.put_back(now, self._release_within_budget(due))

        if pages.any_due(now) or waits.any_due(now):
            self._outputs.append(Wake("release").to("page-views", Route.SAME_PARTITION))
        return self._outputs

    @property
    def _release_budget(self) -> int:
        """How many more parked views this batch may release."""
        return MAX_RELEASED - self._released if self._released_bytes < MAX_RELEASED_BYTES else 0

    def _release_page(self, url: str) -> None:
        keys = self._state.keys(_parked_prefix(url), limit=self._release_budget + 1)
        postponed = self._release_within_budget(keys)
        if postponed:
            self._unreleased.add(url)

    def _release_within_budget(self, keys: list[str]) -> list[str]:
        """Publish these parked views, oldest first. Returns the keys that are over the budget."""
        views: dict[str, View] = {}
        remaining = iter(keys)
        while len(views) < self._release_budget:
            key = next(remaining, None)
            if key is None:
                break
            view = self._state.get(key, View)
            if view:
                views[key] = view
        postponed = []
        for key, view in sorted(views.items(), key=lambda item: item[1].at):
            if self._is_forgotten(view):
                self._state.delete(key)
            elif self._release_budget:
                self._state.delete(key)
                self._released += 1
                self._released_bytes += self._publish(view, self._page(view.key))
            else:
                postponed.append(key)
        return [*postponed, *remaining]

    def _publish(self, view: View, stored_page: PageChange | None) -> int:
        """Add a view's outputs, and return their size in bytes."""
        page = stored_page.page if stored_page else None
        shared = shared_key(view.key) if stored_page is None else None
        if shared:
            forwarded = msgspec.structs.replace(view, key=shared, origin=None, has_waited=True)
            self._outputs.append(forwarded.to("page-views"))
            return len(self._outputs[-1].value or b"")
        outputs = [join(view, page), visit_of(view, page).to("profiles")]
        self._outputs += outputs
        return sum(len(output.value or b"") for output in outputs)

    def _is_forgotten(self, view: View) -> bool:
        """Return whether the view must be dropped, and if so count it."""
        forgotten = erasure.is_forgotten(self._state, _markers(view))
        if forgotten:
            metrics.IGNORED.labels("page-views", "forgotten").inc()
        return forgotten

    def _page(self, url: str) -> PageChange | None:
        if url not in self._pages:
            self._pages[url] = self._state.get(f"page/{url}", PageChange)
        return self._pages[url]


def join(view: View, page: ViewedPage | None) -> Output:
    """Build the enriched event of a view or an interaction."""
    stream = OUTPUT
    shape = ViewEnriched
    detail: tuple[str, ...] = ()
    if "type" in view.record:
        stream = INTERACTIONS
        shape = InteractionEnriched
        # An export may give one id, such as an attendee's, to several interactions.
        detail = (view.key, view.record["type"])
    event = shape(
        id=event_id(stream, view.identity, 1, *detail),
        key=view.identity,
        rev=1,
        at=view.at,
        inferred=False,
        record=view.record,
        page=page,
    )
    return event.to(stream, view.record["visitor"])


def _markers(view: View) -> list[str]:
    """Return the markers of a view's visitor, user id and address."""
    return [
        marker(view.record["visitor"]),
        *(view.claim.identity.identifiers if view.claim else ()),
    ]


def _parked_prefix(url: str) -> str:
    return f"{PARKED}{digest(url)}/"


def _parked_page(_rest: str, value: bytes) -> str:
    return msgspec.json.decode(value, type=View).key


KEY_OWNERS: dict[str, KeyOwner] = {
    "page": by_record,
    "parked": _parked_page,
    "seen": every_partition,
}
STATE_LAYOUT = StateLayout(
    {**KEY_OWNERS, **sent_texts.KEY_OWNERS, **erasure.KEY_OWNERS, **timers.KEY_OWNERS}
)
