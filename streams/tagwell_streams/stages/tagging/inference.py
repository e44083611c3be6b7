"""Decides what a batch must ask the models, and asks each question once."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from tagwell_core.hashing import digest
from tagwell_core.text import text_digest
from tagwell_models.interface import ModelClient, ModelRef, RecognisedText
from tagwell_models.results import EntityResult, Failure, FoundEntity, Prediction, Tag
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams import metrics
from tagwell_streams.events import Record
from tagwell_streams.stages.tagging.mentions import ENTITY_MODEL_OF, EntityInput
from tagwell_streams.stages.tagging.records import Head, Inference


@dataclass(frozen=True)
class InferenceRequest:
    card: ModelRef
    text: str
    fingerprint: str


@dataclass(frozen=True)
class RecordRequests:
    """All that one record needs to have answered."""

    tasks: dict[str, InferenceRequest]
    entities: InferenceRequest | None

    def __iter__(self) -> Iterator[InferenceRequest]:
        yield from self.tasks.values()
        if self.entities:
            yield self.entities


class Inferrer:
    """Lives for one batch, in which every record sees the same version of each model."""

    def __init__(self, stream: str, tasks: Mapping[str, Task], models: ModelClient) -> None:
        self._stream = stream
        self._tasks = tasks
        self._models = models
        self._cards: dict[str, ModelRef] = {}
        self._tags: dict[str, Tag] = {}
        self._entities: dict[str, tuple[FoundEntity, ...]] = {}
        self._predictions: dict[str, Prediction] = {}
        self._recognitions: dict[str, str | None] = {}
        self._failures: dict[str, str] = {}
        self._ran: set[str] = set()

    async def signature(self) -> str:
        """Changes when a stored record may get another answer."""
        names = [*sorted(self._tasks), ENTITY_MODEL_OF[self._stream]]
        templates = [self._tasks[name].template for name in names[:-1]]
        return digest(*[(await self._question(name, "")).fingerprint for name in names], *templates)

    async def taxonomies(self) -> dict[str, Taxonomy]:
        return {name: await self._models.taxonomy(await self.card(name)) for name in self._tasks}

    async def questions(
        self, record: Record, head: Head, recognition: str | None = None
    ) -> RecordRequests:
        tasks = {}
        for name, task in self._tasks.items():
            text = task.render(record)
            # A correction needs a tag to apply to, even if the record lacks the task's fields.
            if text is not None or name in head.corrections:
                tasks[name] = await self._question(name, text or "")
        text = EntityInput(self._stream, record).text
        model = ENTITY_MODEL_OF[self._stream]
        entities = (
            await self._question(model, RecognisedText.of(text, recognition)) if text else None
        )
        return RecordRequests(tasks, entities)

    def remember(self, head: Head, entities: tuple[FoundEntity, ...]) -> None:
        """Take a record's stored results as answered."""
        self._tags |= {stored.fingerprint: stored.tag for stored in head.inferences.values()}
        if head.entities_fingerprint:
            self._entities[head.entities_fingerprint] = entities

    async def ask(self, questions: Iterable[InferenceRequest]) -> None:
        unanswered: dict[ModelRef, dict[str, str]] = defaultdict(dict)
        for question in questions:
            card, fingerprint = question.card, question.fingerprint
            if not question.text:
                self._tags[fingerprint] = abstention(card)
            elif not any(fingerprint in x for x in (self._tags, self._entities, self._failures)):
                unanswered[card][fingerprint] = question.text
        await asyncio.gather(*(self._ask(card, texts) for card, texts in unanswered.items()))

    def failure(self, questions: RecordRequests) -> str | None:
        causes = (self._failures.get(question.fingerprint) for question in questions)
        return next(filter(None, causes), None)

    def give_up(self, questions: RecordRequests) -> None:
        """A stored record that a new model fails on has no input left to become a dead letter."""
        for question in questions.tasks.values():
            self._tags.setdefault(question.fingerprint, abstention(question.card))
        if questions.entities:
            self._entities.setdefault(questions.entities.fingerprint, ())

    def changed_predictions(
        self, questions: RecordRequests, head: Head
    ) -> Iterator[tuple[str, str, Prediction]]:
        """Each task whose text is new to this record, with that text and the answer."""
        for name, question in questions.tasks.items():
            stored, tag = head.inferences.get(name), self._tags[question.fingerprint]
            # A form's empty field is no news, but a page that has lost its text is.
            counts = question.text or self._stream == "pages"
            if counts and (stored is None or stored.text != text_digest(question.text)):
                found = self._predictions.get(question.fingerprint)
                yield name, question.text, found or Prediction(tag, ())

    def recognition(self, questions: RecordRequests) -> str | None:
        asked = questions.entities
        return self._recognitions.get(asked.fingerprint) if asked else None

    def ran_for(self, questions: RecordRequests, head: Head) -> bool:
        """Whether a model ran for this record. Counts each inference as run or skipped."""
        stored = {head.entities_fingerprint, *(i.fingerprint for i in head.inferences.values())}
        inferred = False
        for question in questions:
            ran = question.fingerprint in self._ran and question.fingerprint not in stored
            metrics.INFERENCES.labels(question.card.name, "run" if ran else "skipped").inc()
            inferred |= ran
        return inferred

    def inferences(self, questions: RecordRequests) -> dict[str, Inference]:
        return {
            name: Inference(q.fingerprint, text_digest(q.text), self._tags[q.fingerprint])
            for name, q in questions.tasks.items()
        }

    def entities(self, questions: RecordRequests) -> tuple[FoundEntity, ...]:
        return self._entities[questions.entities.fingerprint] if questions.entities else ()

    async def card(self, name: str) -> ModelRef:
        if name not in self._cards:
            self._cards[name] = await self._models.live(name)
        return self._cards[name]

    async def _question(self, name: str, text: str) -> InferenceRequest:
        card = await self.card(name)
        return InferenceRequest(card, text, digest(text, card.model, card.identity, card.taxonomy))

    async def _ask(self, card: ModelRef, texts: dict[str, str]) -> None:
        results = await self._models.infer(card, list(texts.values()))
        self._ran.update(texts)
        for fingerprint, result in zip(texts, results, strict=True):
            match result:
                case Prediction():
                    self._tags[fingerprint] = result.tag
                    self._predictions[fingerprint] = result
                case EntityResult():
                    self._entities[fingerprint] = result.entities
                    self._recognitions[fingerprint] = result.recognition
                case Failure():
                    self._failures[fingerprint] = f"{card.model} failed on it: {result.error}"


def abstention(card: ModelRef) -> Tag:
    return Tag("abstained", card.calibrated, card.model, card.taxonomy, labels=())
