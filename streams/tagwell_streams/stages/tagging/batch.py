"""Applies one batch of a partition's messages to its records, and publishes what changed."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from tagwell_core.hashing import digest
from tagwell_models.interface import ModelClient
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams import metrics
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.events import Record
from tagwell_streams.intake.inputs import FETCHED, PUBLIC_SEGMENT, SEGMENT, Registration
from tagwell_streams.intake.stage import listed_fields
from tagwell_streams.log import Message, Output, Route
from tagwell_streams.messages import (
    CorrectRecord,
    CorrectText,
    Forget,
    Identify,
    Internal,
    Order,
    Refresh,
    SweepStep,
    Update,
    Wake,
)
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages import erasure
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging import (
    account_sweep,
    correction_sweep,
    corrections,
    page_moves,
    records,
    reinference_sweep,
)
from tagwell_streams.stages.tagging.account_assignments import AccountAssignments
from tagwell_streams.stages.tagging.drift_samples import DriftSampler
from tagwell_streams.stages.tagging.inference import Inferrer, RecordRequests, abstention
from tagwell_streams.stages.tagging.records import (
    Body,
    Head,
    Inference,
    load_body,
    load_head,
    save_body,
    save_head,
)
from tagwell_streams.stages.tagging.registrants import Registrants
from tagwell_streams.stages.tagging.reinference_sweep import SweepState
from tagwell_streams.stages.tagging.revisions import Revision
from tagwell_streams.stages.tagging.sweep_throttle import SlicePlan
from tagwell_streams.stages.tagging.update_order import RecordHistory

MAX_ERASED = 500
"""How many registrations one batch erases. The stage sends itself the request for the rest."""


class TaggingBatch:
    """Handles one partition's batch: call `prepare`, `apply` each message, then `close`."""

    def __init__(
        self,
        stream: str,
        tasks: Mapping[str, Task],
        settings: StreamSettings,
        models: ModelClient,
        directory: Directory,
        state: State,
        now: datetime,
    ) -> None:
        self._stream = stream
        self._tasks = tasks
        self._settings = settings
        self._state = state
        self._now = now
        self._inferrer = Inferrer(stream, tasks, models)
        self._taxonomies: dict[str, Taxonomy] = {}
        self._drift_sampler = DriftSampler(stream)
        self._accounts = AccountAssignments(state, directory)
        self._registrants = None
        if stream == "registrations":
            self._registrants = Registrants(state, self._accounts.assign)
        self._stored_sweep = state.get(reinference_sweep.KEY, SweepState) or SweepState()
        self.sweep = msgspec.structs.replace(self._stored_sweep)

    async def prepare(self, messages: Sequence[Internal]) -> None:
        """Run all the inferences that these messages need, so that they go in few requests."""
        updates = [message for message in messages if isinstance(message, Update)]
        if updates or self.sweep.records:
            self.sweep.follow(await self._inferrer.signature())
            self._taxonomies = await self._inferrer.taxonomies()
        wanted: list[RecordRequests] = []
        for update in updates:
            head = load_head(self._state, update.key)
            history = RecordHistory(self._state, update.key, head)
            record = history.record if history.add(update) else None
            if record is not None:
                body = load_body(self._state, update.key)
                self._inferrer.remember(head, body.entities if body else ())
                wanted.append(await self._inferrer.requests_for(record, head))
        await self._inferrer.infer(request for requests in wanted for request in requests)

    async def apply(self, message: Internal) -> list[Output]:
        """Apply one message to the state, and return its outputs."""
        if self._stream == "pages":
            instead = page_moves.divert(message, self._state, self._settings)
            if instead is not None:
                return instead
        match message:
            case Update() if self._stream == "pages":
                request = page_moves.request_corrections(message, self._state)
                return await self._update(message) + request
            case Update():
                return await self._update(message)
            case Identify() if self._registrants:
                return self._registrants.identify(message)
            case CorrectRecord():
                return await self._correct(message)
            case CorrectText() if corrections.store_text_correction(self._state, message):
                return correction_sweep.start_sweep(self._stream, self._state)
            case SweepStep():
                return correction_sweep.continue_sweep(
                    self._stream, self._state, message, self._taxonomies
                )
            case Refresh():
                return self._refresh(message.key, load_head(self._state, message.key))
            case Forget():
                return self.forget(message)
        return []

    def forget(self, request: Forget) -> list[Output]:
        """Delete a person's registrations, with their corrections."""
        assert self._registrants
        hashed = request.key
        erasure.mark(self._state, hashed, self._now)
        outputs = []
        indexed = self._registrants.keys_of(hashed, MAX_ERASED)
        keys = self._registrants.spare_others(indexed, hashed) if request.spares_others else indexed
        for key in keys:
            head = load_head(self._state, key)
            body = load_body(self._state, key)
            if body is None:
                # It only said whose visitor this is, or a model failed on it.
                self._state.delete(records.HEADS + key)
                outputs += self._registrants.erase(key, hashed, self._now)
                continue
            outputs.append(self._registrants.record_erasure(key, head.rev + 1, body, self._tasks))
            outputs += self._registrants.erase(key, hashed, self._now)
            outputs += self._remove(key, head, head.order)
            # Its key may itself be an e-mail address.
            self._state.delete(records.HEADS + key)
            self._drift_sampler.add_forgotten(key)
        for key in keys:
            self._accounts.release(key)
        if len(indexed) == MAX_ERASED:
            outputs.append(request.to(self._stream, Route.SAME_PARTITION))
        return outputs

    def move_outdated_pages(self) -> tuple[list[Output], bool]:
        """Move some pages whose keys have changed. Also returns whether there may be more."""
        return page_moves.move_outdated(self._state, self._settings, self._remove)

    def adopt_registrations(self) -> list[Output]:
        """Make people of some registrations that release 1 stored, and wake for any more."""
        if self._registrants is None:
            return []
        outputs, has_more = self._registrants.adopt_released()
        if has_more:
            outputs.append(Wake("adoption").to(self._stream, Route.SAME_PARTITION))
        return outputs

    def sweep_accounts(self) -> list[Output]:
        """Match again some registrations that a changed company or link may affect."""
        if self._registrants is None:
            return []
        return account_sweep.step(self._state, self._accounts, self._registrants, self._refresh)

    async def body_for(self, update: Update) -> Body | None:
        """Return what a prepared update would store, or None if it is a delete or a model fails."""
        if update.record is None:
            return None
        requests = await self._inferrer.requests_for(update.record, Head())
        await self._inferrer.infer(requests)
        if self._inferrer.failure(requests):
            return None
        return Body(update.record, self._inferrer.entities(requests))

    async def next_stale(self, plan: SlicePlan) -> list[str]:
        """Return the keys of the sweep's next slice."""
        live = [(await self._inferrer.live_model(name)).model for name in self._tasks]
        return self.sweep.next_stale(self._state, live, plan)

    async def reinfer(self, keys: Sequence[str]) -> list[Output]:
        """Infer stored records with the live models. A model that has not changed is not asked."""
        stored = []
        outputs = []
        for key in keys:
            head = load_head(self._state, key)
            body = load_body(self._state, key)
            assert body is not None
            self._inferrer.remember(head, body.entities)
            recognition = records.load_recognition(self._state, key)
            requests = await self._inferrer.requests_for(body.record, head, recognition)
            stored.append((key, head, body.record, requests))
        await self._inferrer.infer(request for *_, requests in stored for request in requests)
        for key, head, record, requests in stored:
            self._inferrer.abstain_on_failures(requests)
            inferred = self._inferrer.ran_for(requests, head)
            body = self._store_answers(key, head, record, requests)
            outputs += self._publish(key, head, body, head.at or self._now, inferred=inferred)
        metrics.SWEPT.labels(self._stream).inc(len(keys))
        return outputs

    def close(self) -> list[Output]:
        """Save the sweep's state, and return its progress, the votes and the observations."""
        outputs = [*self.sweep.progress(self._stream, self._now), *self._accounts.votes.values()]
        if self._drift_sampler:
            self.sweep.observed += 1
            outputs.append(self._drift_sampler.report(self.sweep.partition, self.sweep.observed))
        if self.sweep != self._stored_sweep:
            self._state.put(reinference_sweep.KEY, self.sweep)
        return outputs

    def current(self, key: str) -> Revision:
        """Return a record as it was last published."""
        head = load_head(self._state, key)
        body = load_body(self._state, key)
        at = head.at or self._now
        publishable = self._publishable(body)
        return Revision(self._stream, key, head.rev, at, head.tags, publishable, head.account)

    def _remove(self, key: str, head: Head, order: Order | None = None) -> list[Output]:
        """Publish a record as deleted, and keep nothing of it but its revision and `order`."""
        self.sweep.count(head, present=False)
        records.save_recognition(self._state, key, None)
        bare = Head(head.rev, head.at, order, head.content, tags=head.tags)
        return self._publish(key, bare, None, self._now, inferred=False)

    async def _update(self, update: Update) -> list[Output]:
        """Store and publish an update or a delete, unless it is outdated or fails."""
        key = update.key
        head = load_head(self._state, key)
        if update.former_key and head.content is None:
            # Its URL may name a reader, so nothing is kept of it.
            return []
        instead = self._divert(update, head)
        if instead is not None:
            return instead
        if self._registrants:
            self._registrants.redate(update, head)
        stored = msgspec.structs.replace(head)
        history = RecordHistory(self._state, key, head)
        if not history.add(update):
            metrics.IGNORED.labels(self._stream, "outdated").inc()
            # No delete can bring an outdated registration into force, so none is kept.
            if self._registrants is None:
                history.save()
            if head != stored:
                save_head(self._state, key, head)
            if self._registrants:
                return self._registrants.index_unapplied(update, failed=False)
            return []

        outputs: list[Output] = []
        body = None
        inferred = False
        record = history.record
        if record is not None:
            requests = await self._inferrer.requests_for(record, head)
            await self._inferrer.infer(requests)
            cause = history.size_fault() or self._inferrer.failure(requests)
            if cause is None:
                inferred = self._inferrer.ran_for(requests, head)
                for task, text, prediction in self._inferrer.changed_predictions(requests, head):
                    self._drift_sampler.add_prediction(task, key, record, text, prediction)
                body = self._store_answers(key, head, record, requests)
            elif update.record is not None:
                return self._reject(update, cause)
            else:
                # The delete stands. What failed is the re-creation that had arrived before it.
                for failed in history.in_force:
                    outputs += self._reject(failed, cause)
                history.clear()
        if body is None:
            self.sweep.count(head, present=False)
            head.inferences = {}
            head.entities_fingerprint = None
            records.save_recognition(self._state, key, None)

        if self._registrants:
            outputs += self._registrants.index_applied(update)
            head.rev = head.rev or self._registrants.forgotten_rev(key)
        else:
            history.save()
        at = (head.order or update.order).at
        published = self._publish(key, head, body, at, inferred=inferred)
        if not published:
            metrics.IGNORED.labels(self._stream, "unchanged").inc()
        return outputs + published

    def _divert(self, update: Update, head: Head) -> list[Output] | None:
        """Return what to publish instead if a registration must not be stored, or else None."""
        if self._registrants is None:
            return None
        if self._registrants.is_key_taken(update, head):
            key = f"{update.key}/{update.message_hash}"
            return [msgspec.structs.replace(update, key=key, message_hash=None).to(self._stream)]
        return self._registrants.refuse_update(update)

    def _reject(self, update: Update, cause: str) -> list[Output]:
        """Make a dead letter that intake would turn into this update again."""
        if update.filler and not update.fetched:
            # Its view counts anyway, and a replay to `pages` could replace the real page.
            metrics.IGNORED.labels(self._stream, "unreadable").inc()
            return []
        key = None
        if update.fetched:
            key = FETCHED + update.key.encode()
        elif update.partial:
            key = SEGMENT + update.key.encode()
        elif update.sender.public:
            key = PUBLIC_SEGMENT
        sent = update.order.sent or min(update.order.at, self._now)
        message = Message(update.order.origin, sent, key, msgspec.json.encode(update.record))
        letter = dead_letter(
            self._stream, message, cause, replay_of=update.replay_of, contact=update.contact
        )
        if self._registrants:
            return [letter, *self._registrants.index_unapplied(update, failed=True)]
        return [letter]

    def _store_answers(
        self, key: str, head: Head, record: Record, requests: RecordRequests
    ) -> Body:
        """Put the models' answers into the head, and return the record's new body."""
        self.sweep.count(head, present=True)
        head.inferences = self._inferrer.inferences(requests)
        head.entities_fingerprint = requests.entities.fingerprint if requests.entities else None
        recognition = self._inferrer.recognition(requests)
        if recognition:
            records.save_recognition(self._state, key, recognition)
        return Body(record, self._inferrer.entities(requests))

    async def _correct(self, message: CorrectRecord) -> list[Output]:
        """Keep a correction of one record, which may have yet to arrive."""
        head = load_head(self._state, message.key)
        task = message.task
        if not corrections.supersedes(message.correction, head.corrections.get(task)):
            return []
        head.corrections[task] = message.correction
        head.awaiting_text = sorted({*head.awaiting_text, task})
        if head.content and task not in head.inferences:
            tag = abstention(await self._inferrer.live_model(task), "empty")
            head.inferences[task] = Inference(fingerprint="", text="", tag=tag)
        return self._refresh(message.key, head)

    def _refresh(self, key: str, head: Head) -> list[Output]:
        return self._publish(key, head, load_body(self._state, key), self._now, inferred=False)

    def _publish(
        self, key: str, head: Head, body: Body | None, at: datetime, *, inferred: bool
    ) -> list[Output]:
        """Save a record. If it or its tags changed, raise its `rev` and return its events."""
        outputs = self._training_examples(key, head, body)
        tags = corrections.corrected_tags(head, self._state, self._taxonomies)
        content = digest(msgspec.json.encode(body, order="sorted")) if body else None
        has_new_account = False
        if self._registrants and body:
            has_new_account = self._accounts.update(key, head, body, self._registrants.contact(key))
        if has_new_account or (content, tags) != (head.content, head.tags):
            publishable = self._publishable(body)
            revision = Revision(
                self._stream, key, head.rev + 1, at, tags, publishable, head.account
            )
            outputs += revision.outputs(head.tags, load_body(self._state, key), inferred)
            if content != head.content:
                save_body(self._state, key, body)
            for task, tag in tags.items():
                if content != head.content or tag != head.tags.get(task):
                    metrics.DECISIONS.labels(task, tag.decision).inc()
            head.rev = revision.rev
            head.at = at
            head.content = content
            head.tags = tags
        save_head(self._state, key, head)
        if self._registrants:
            outputs += self._registrants.profile_updates(key, head, body)
        return outputs

    def _publishable(self, body: Body | None) -> Body | None:
        """Leave out a registration's fields that the settings and templates no longer ask for.

        They stay in the stored body, since a rollback may bring back the template that needs one.
        """
        if body is None or self._registrants is None:
            return body
        listed = listed_fields(self._stream, self._tasks, self._settings)
        allowed = {*Registration.__struct_fields__, *listed}
        record = {name: value for name, value in body.record.items() if name in allowed}
        return Body(record, body.entities)

    def _training_examples(self, key: str, head: Head, body: Body | None) -> list[Output]:
        """Return a training example for each correction whose record now has a text."""
        if body is None:
            return []
        examples = []
        for task in [task for task in head.awaiting_text if task in self._tasks]:
            text = self._tasks[task].render(body.record)
            if not text:
                continue
            head.awaiting_text.remove(task)
            correction = head.corrections[task]
            examples.append(corrections.training_example(task, key, text, correction))
            stored = head.inferences.get(task)
            if stored and correction.labels is not None:
                self._drift_sampler.add_correction(
                    task, key, body.record, stored.tag, correction.labels
                )
        return examples
