"""Runs messages through intake and tagging with no log, and answers each of them in order."""

import logging
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

import msgspec
from more_itertools import flatten

from tagwell_models.interface import ModelClient
from tagwell_models.tasks import Task
from tagwell_streams import dead_letters, messages
from tagwell_streams.accounts.company_index import CompanyIndex
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.events import ENRICHED, DeadLetter
from tagwell_streams.intake.stage import Intake
from tagwell_streams.intake.urls import shared_key
from tagwell_streams.log import Message, Output
from tagwell_streams.messages import Internal, Update, View
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.account_assignments import affiliation_of, vote_of
from tagwell_streams.stages.tagging.batch import TaggingBatch
from tagwell_streams.stages.tagging.stage import TaggingStage
from tagwell_streams.stages.view_join import join
from tagwell_streams.topics import VIEW_HTML, internal

logger = logging.getLogger(__name__)
Answer = list[Output] | DeadLetter


class Enricher:
    """Enriches rows at once, for `tagwell enrich`. Its state is kept in a database of its own."""

    def __init__(
        self,
        database: Database,
        tasks: Mapping[str, Task],
        settings: StreamSettings,
        models: ModelClient,
        directory: Directory | None = None,
    ) -> None:
        """Registrations are matched to the companies of `directory`, and to each other."""
        self._directory = (directory or Directory()).without_links()
        self._database = database
        self._intake = Intake(tasks, settings, models, unique_origins=True)
        self._stages = [
            TaggingStage(stream, tasks, models, settings, self._directory) for stream in ENRICHED
        ]

    async def enrich(self, stream: str, batch: Sequence[Message]) -> list[Answer]:
        """Return an answer for each message: its enriched events, or its dead letter.

        A record or a view always gets its event, changed or not. A label gets those that it
        changed.
        """
        accepted = [await self._accept(stream, message) for message in batch]
        states = {stage.input: State(self._database.store(stage.input)) for stage in self._stages}
        batches = {}
        for stage in self._stages:
            routed = [output for output in flatten(accepted) if output.stream == stage.input]
            batches[stage.input] = stage.open(states[stage.input], datetime.now(UTC))
            if stage.stream == "pages":
                await _move_outdated_pages(batches[stage.input])
            if routed:
                await batches[stage.input].prepare([_decode(output) for output in routed])
        if stream == "registrations":
            await self._link_colleagues(flatten(accepted), batches[internal(stream)])
        answers = [await _answer(stream, outputs, batches) for outputs in accepted]
        for name, state in states.items():
            self._database.finish(name, [], state.changes, [])
        if stream == "companies":
            self._log_companies(answers)
        return answers

    async def _link_colleagues(self, accepted: Iterable[Output], batch: TaggingBatch) -> None:
        """Count the votes of all the rows first, so that their order changes no account."""
        for output in accepted:
            update = _decode(output) if output.stream == internal("registrations") else None
            if isinstance(update, Update):
                affiliation = affiliation_of(await batch.body_for(update), update.contact)
                vote = vote_of(update.key, affiliation, update.contact)
                if vote:
                    self._directory.links.add(vote)

    def _log_companies(self, answers: Sequence[Answer]) -> None:
        """Keep each new revision's event, so that later runs can match registrations to it."""
        stream = CompanyIndex.stream
        logged = State(self._database.store(stream))
        outputs = []
        for output in flatten(answer for answer in answers if isinstance(answer, list)):
            key = (output.key or b"").decode()
            event_id = msgspec.json.decode(output.value)["id"] if output.value else ""
            if event_id != logged.get(key, str):
                logged.put(key, event_id)
                outputs.append(output)
        self._database.finish(stream, [], logged.changes, outputs)

    async def _accept(self, stream: str, message: Message) -> list[Output]:
        """Run intake on a message, and then on the HTML that it carries if it is a view."""
        outputs = []
        for output in await self._intake.accept(stream, message):
            if output.stream == VIEW_HTML:
                carried = msgspec.structs.replace(message, value=output.value)
                outputs += await self._intake.accept(VIEW_HTML, carried)
            else:
                outputs.append(output)
        return outputs


async def _move_outdated_pages(pages: TaggingBatch) -> None:
    """Move every page whose key has changed, so that the rows find it."""
    has_more = True
    while has_more:
        outputs, has_more = pages.move_outdated_pages()
        moves = [_decode(output) for output in outputs if output.stream == internal("pages")]
        if moves:
            await pages.prepare(moves)
        for move in moves:
            await pages.apply(move)


async def _answer(
    stream: str, accepted: list[Output], batches: Mapping[str, TaggingBatch]
) -> Answer:
    """Apply one message's outputs, and all that those cause, and return its answer."""
    enriched = []
    pending = deque(accepted)
    while pending:
        output = pending.popleft()
        if output.stream in batches:
            pending += await batches[output.stream].apply(_decode(output))
        elif output.stream == dead_letters.STREAM:
            return msgspec.json.decode(output.value or b"", type=DeadLetter)
        elif output.stream.removesuffix(".enriched") in ENRICHED:
            enriched.append(output)
    if stream == "labels":
        return enriched
    match _decode(accepted[0]):
        case View() as view:
            page = batches[internal("pages")].current(view.key)
            if not page.rev:
                page = batches[internal("pages")].current(shared_key(view.key) or view.key)
            return [join(view, page.viewed_page())]
        case Update() as update:
            # The row's page may have moved, or have had other keys.
            own = [output for output in enriched if output.key == update.key.encode()]
            if own:
                return own[-1:]
            stored = batches[internal(stream)].current(update.key)
            if (stored.body and stored.body.record) != update.record:
                logger.warning(
                    "%r is printed as an earlier row had it, since that row's time is later. "
                    "To start afresh, delete enrich.db in the home folder.",
                    update.key,
                )
            return [stored.enriched(inferred=False)]
    return enriched


def _decode(output: Output) -> Internal:
    return messages.decode(output.value or b"")
