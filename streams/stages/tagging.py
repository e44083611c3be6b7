"""The tagging stage: keeps each record's newest version, and infers only what changed."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec

from models.client import Models
from models.tasks import Task
from models.text import digest
from streams import metrics
from streams.dead_letters import dead_letter
from streams.log import Message, Output
from streams.messages import CorrectRecord, CorrectText, Internal, Refresh, SweepStep, Update
from streams.stages import corrections, sweep
from streams.stages.inference import Inferrer, Questions, abstention
from streams.stages.records import Body, Head, Inference, load_body, load_head, save_body, save_head
from streams.stages.revisions import Revision
from streams.stages.stage import State
from streams.topics import internal


class Tagging:
    """One for each stream of records, so that a backlog of pages never delays a registration."""

    batch_bytes = 48 * 1024

    def __init__(self, stream: str, tasks: Mapping[str, Task], models: Models) -> None:
        self.stream = stream
        self.input = internal(stream)
        self.tasks = {name: task for name, task in tasks.items() if task.stream == stream}
        self.models = models

    async def process(
        self, messages: Sequence[Internal], state: State, now: datetime
    ) -> list[Output]:
        batch = await self.prepare(messages, state, now)
        return [output for message in messages for output in await batch.apply(message)]

    async def prepare(self, messages: Sequence[Internal], state: State, now: datetime) -> "Batch":
        """Ask the models all that these messages need, so that it goes in few requests."""
        batch = Batch(self, state, now)
        await batch.infer([message for message in messages if isinstance(message, Update)])
        return batch


class Batch:
    def __init__(self, stage: Tagging, state: State, now: datetime) -> None:
        self._stream = stage.stream
        self._tasks = stage.tasks
        self._state = state
        self._now = now
        self._inferrer = Inferrer(stage.stream, stage.tasks, stage.models)

    async def infer(self, updates: Sequence[Update]) -> None:
        wanted: list[Questions] = []
        for update in updates:
            head = load_head(self._state, update.key)
            if update.record is not None and _applies(update, head):
                body = load_body(self._state, update.key)
                self._inferrer.remember(head, body.entities if body else ())
                wanted.append(await self._inferrer.questions(update.record, head))
        await self._inferrer.ask(question for questions in wanted for question in questions)

    async def apply(self, message: Internal) -> list[Output]:
        match message:
            case Update():
                return await self._update(message)
            case CorrectRecord():
                return await self._correct(message)
            case CorrectText() if corrections.store_text_correction(self._state, message):
                return sweep.start_sweep(self._stream, self._state)
            case SweepStep():
                return sweep.continue_sweep(self._stream, self._state, message)
            case Refresh():
                return self._refresh(message.key, load_head(self._state, message.key))
        return []

    def current(self, key: str) -> Revision:
        """The record as it was last published."""
        head, body = load_head(self._state, key), load_body(self._state, key)
        return Revision(self._stream, key, head.rev, head.at or self._now, head.tags, body)

    async def _update(self, update: Update) -> list[Output]:
        head = load_head(self._state, update.key)
        if not _applies(update, head):
            metrics.IGNORED.labels(self._stream, "outdated").inc()
            return []
        body, inferred = None, False
        if update.record is None:
            head.inferences, head.entities_fingerprint = {}, None
        else:
            questions = await self._inferrer.questions(update.record, head)
            await self._inferrer.ask(questions)
            if cause := self._inferrer.failure(questions):
                if update.filler:
                    # Its view counts anyway, and a replay to `pages` could replace the real page.
                    metrics.IGNORED.labels(self._stream, "unreadable").inc()
                    return []
                value = msgspec.json.encode(update.record)
                message = Message(update.order.origin, update.order.at, None, value)
                return [dead_letter(self._stream, message, cause)]
            inferred = self._inferrer.ran_for(questions, head)
            head.inferences = self._inferrer.inferences(questions)
            asked = questions.entities
            head.entities_fingerprint = asked.fingerprint if asked else None
            body = Body(update.record, self._inferrer.entities(questions))
        if not update.filler:
            head.order = update.order
        outputs = self._publish(update.key, head, body, update.order.at, inferred)
        if not outputs:
            metrics.IGNORED.labels(self._stream, "unchanged").inc()
        return outputs

    async def _correct(self, message: CorrectRecord) -> list[Output]:
        head, task = load_head(self._state, message.key), message.task
        if not corrections.supersedes(message.correction, head.corrections.get(task)):
            return []
        head.corrections[task] = message.correction
        head.awaiting_text = sorted({*head.awaiting_text, task})
        if head.content and task not in head.inferences:
            tag = abstention(await self._inferrer.card(task))
            head.inferences[task] = Inference(fingerprint="", text="", tag=tag)
        return self._refresh(message.key, head)

    def _refresh(self, key: str, head: Head) -> list[Output]:
        return self._publish(key, head, load_body(self._state, key), self._now, inferred=False)

    def _publish(
        self, key: str, head: Head, body: Body | None, at: datetime, inferred: bool
    ) -> list[Output]:
        """Save the record, and if it or its tags changed, raise its `rev` and say so."""
        outputs = self._examples(key, head, body)
        tags = corrections.corrected_tags(head, self._state)
        content = digest(msgspec.json.encode(body, order="sorted")) if body else None
        if (content, tags) != (head.content, head.tags):
            revision = Revision(self._stream, key, head.rev + 1, at, tags, body)
            outputs += revision.outputs(head.tags, load_body(self._state, key), inferred)
            if content != head.content:
                save_body(self._state, key, body)
            head.rev, head.at, head.content, head.tags = revision.rev, at, content, tags
            for task, tag in tags.items():
                metrics.DECISIONS.labels(task, tag.decision).inc()
        save_head(self._state, key, head)
        return outputs

    def _examples(self, key: str, head: Head, body: Body | None) -> list[Output]:
        examples = []
        for task in [task for task in head.awaiting_text if task in self._tasks]:
            if body and (text := self._tasks[task].render(body.record)):
                head.awaiting_text.remove(task)
                correction = head.corrections[task]
                examples.append(corrections.training_example(task, key, text, correction))
        return examples


def _applies(update: Update, head: Head) -> bool:
    if update.filler:
        return head.order is None and head.content is None
    return head.order is None or update.order > head.order
