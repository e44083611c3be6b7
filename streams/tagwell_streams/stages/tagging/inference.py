"""Works out which texts a batch must send to the models, and sends each of them once."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import msgspec

from tagwell_core.hashing import digest
from tagwell_core.text import text_digest
from tagwell_models.interface import ModelClient, ModelRef, RecognisedText
from tagwell_models.results import EntityResult, Failure, FoundEntity, Prediction, Reason, Tag
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Taxonomy
from tagwell_streams import metrics
from tagwell_streams.dead_letters import MODEL_FAILURE
from tagwell_streams.events import Record
from tagwell_streams.stages.tagging.mentions import ENTITY_MODEL_OF, EntityInput
from tagwell_streams.stages.tagging.records import Head, Inference


@dataclass(frozen=True)
class InferenceRequest:
    """One text for one version of a model. Equal fingerprints have equal answers."""

    model_ref: ModelRef
    text: str
    fingerprint: str


@dataclass(frozen=True)
class RecordRequests:
    """The inference requests of one record: one for each task, and one for its entities."""

    tasks: dict[str, InferenceRequest]
    entities: InferenceRequest | None

    def __iter__(self) -> Iterator[InferenceRequest]:
        yield from self.tasks.values()
        if self.entities:
            yield self.entities


class Inferrer:
    """Runs the inferences of one batch, and caches their results by fingerprint.

    Every record of the batch sees the same version of each model.
    """

    def __init__(self, stream: str, tasks: Mapping[str, Task], models: ModelClient) -> None:
        self._stream = stream
        self._tasks = tasks
        self._models = models
        self._model_refs: dict[str, ModelRef] = {}
        self._tags: dict[str, Tag] = {}
        self._entities: dict[str, tuple[FoundEntity, ...]] = {}
        self._predictions: dict[str, Prediction] = {}
        self._recognitions: dict[str, str | None] = {}
        self._failures: dict[str, str] = {}
        self._ran: set[str] = set()

    async def signature(self) -> str:
        """Return a digest that changes whenever a stored record may get another answer."""
        tasks = sorted(self._tasks)
        models = [*tasks, ENTITY_MODEL_OF[self._stream]]
        fingerprints = [(await self._request(name, "")).fingerprint for name in models]
        templates = [(await self._live_task(name)).template for name in tasks]
        return digest(*fingerprints, *templates)

    async def taxonomies(self) -> dict[str, Taxonomy]:
        return {
            name: await self._models.taxonomy(await self.live_model(name)) for name in self._tasks
        }

    async def requests_for(
        self, record: Record, head: Head, recognition: str | None = None
    ) -> RecordRequests:
        """Build a record's requests. `recognition` holds its stored NER spans, if any."""
        tasks = {}
        for name in self._tasks:
            text = (await self._live_task(name)).render(record)
            # A correction needs a tag to apply to, even if the record lacks the task's fields.
            if text is not None or name in head.corrections:
                tasks[name] = await self._request(name, text or "")
        text = EntityInput(self._stream, record).text
        model = ENTITY_MODEL_OF[self._stream]
        entities = (
            await self._request(model, RecognisedText.of(text, recognition)) if text else None
        )
        return RecordRequests(tasks, entities)

    def remember(self, head: Head, entities: tuple[FoundEntity, ...]) -> None:
        """Add a record's stored results to the cache."""
        self._tags |= {stored.fingerprint: stored.tag for stored in head.inferences.values()}
        if head.entities_fingerprint:
            self._entities[head.entities_fingerprint] = entities

    async def infer(self, requests: Iterable[InferenceRequest]) -> None:
        """Run the requests that are not in the cache, with one call for each model."""
        pending: dict[ModelRef, dict[str, str]] = defaultdict(dict)
        caches = (self._tags, self._entities, self._failures)
        for request in requests:
            model_ref = request.model_ref
            fingerprint = request.fingerprint
            if not request.text:
                # A stored tag stands, though it may have no reason, so a repeat publishes nothing.
                self._tags.setdefault(fingerprint, abstention(model_ref, "empty"))
            elif not any(fingerprint in cache for cache in caches):
                pending[model_ref][fingerprint] = request.text
        await asyncio.gather(
            *(self._infer_with(model_ref, texts) for model_ref, texts in pending.items())
        )

    def failure(self, requests: RecordRequests) -> str | None:
        """Return the cause of the first of a record's requests that failed, or None."""
        causes = (self._failures.get(request.fingerprint) for request in requests)
        return next(filter(None, causes), None)

    def abstain_on_failures(self, requests: RecordRequests) -> None:
        """Give each failed request an empty answer.

        This is for a stored record, which has no input left to become a dead letter.
        """
        for request in requests.tasks.values():
            self._tags.setdefault(request.fingerprint, abstention(request.model_ref, "unsure"))
        if requests.entities:
            self._entities.setdefault(requests.entities.fingerprint, ())

    def changed_predictions(
        self, requests: RecordRequests, head: Head
    ) -> Iterator[tuple[str, str, Prediction]]:
        """Yield each task whose text is new to this record, with the text and prediction."""
        for name, request in requests.tasks.items():
            stored = head.inferences.get(name)
            tag = self._tags[request.fingerprint]
            # A form's empty field says nothing about drift, but a page with no text does.
            counts = request.text or self._stream == "pages"
            if counts and (stored is None or stored.text != text_digest(request.text)):
                found = self._predictions.get(request.fingerprint)
                yield name, request.text, found or Prediction(tag, ())

    def recognition(self, requests: RecordRequests) -> str | None:
        """Return the NER spans that the entity model gave in this batch, if it ran."""
        request = requests.entities
        return self._recognitions.get(request.fingerprint) if request else None

    def ran_for(self, requests: RecordRequests, head: Head) -> bool:
        """Return whether a model ran for a record, and count its requests as run or skipped."""
        stored = {inference.fingerprint for inference in head.inferences.values()}
        if head.entities_fingerprint:
            stored.add(head.entities_fingerprint)
        inferred = False
        for request in requests:
            ran = request.fingerprint in self._ran and request.fingerprint not in stored
            metrics.INFERENCES.labels(request.model_ref.name, "run" if ran else "skipped").inc()
            inferred |= ran
        return inferred

    def inferences(self, requests: RecordRequests) -> dict[str, Inference]:
        return {
            name: Inference(
                request.fingerprint, text_digest(request.text), self._tags[request.fingerprint]
            )
            for name, request in requests.tasks.items()
        }

    def entities(self, requests: RecordRequests) -> tuple[FoundEntity, ...]:
        return self._entities[requests.entities.fingerprint] if requests.entities else ()

    async def live_model(self, name: str) -> ModelRef:
        """Return the version of a model that this batch uses."""
        if name not in self._model_refs:
            self._model_refs[name] = await self._models.live(name)
        return self._model_refs[name]

    async def _live_task(self, name: str) -> Task:
        """Return a task with the template that its live model was built for."""
        task = self._tasks[name]
        template = (await self.live_model(name)).template
        if template is None or template == task.template:
            return task
        return msgspec.structs.replace(task, template=template)

    async def _request(self, name: str, text: str) -> InferenceRequest:
        model_ref = await self.live_model(name)
        return InferenceRequest(
            model_ref, text, digest(text, model_ref.model, model_ref.identity, model_ref.taxonomy)
        )

    async def _infer_with(self, model_ref: ModelRef, texts: dict[str, str]) -> None:
        results = await self._models.infer(model_ref, list(texts.values()))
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
                    self._failures[fingerprint] = f"{model_ref.model}{MODEL_FAILURE}{result.error}"


def abstention(model_ref: ModelRef, reason: Reason) -> Tag:
    """Return the tag with which a model abstains."""
    return Tag(
        "abstained",
        model_ref.calibrated,
        model_ref.model,
        model_ref.taxonomy,
        labels=(),
        reason=reason,
    )
