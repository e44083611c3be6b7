"""Tags an export of registrations by its distinct values, and stores nothing.

Form values repeat, and are quick to infer. Making an event of each row would take longer than all
the inference, so this goes straight to the models, with the stage's own requests and corrections.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat, zip_longest
from typing import Any

import msgspec
import pyarrow as pa

from tagwell.readers.cells import BadRow, Cells, Row, clean_cell
from tagwell.readers.rows import with_transcript
from tagwell.readers.tables import Table
from tagwell.services.enrich import Workspace
from tagwell.services.spreadsheets.tagger import Answer, TaggedRows, Tagger
from tagwell_models.interface import ModelClient
from tagwell_models.results import FoundEntity
from tagwell_models.tasks import Task
from tagwell_streams.accounts.resolver import Affiliation
from tagwell_streams.events import Record
from tagwell_streams.intake.email_addresses import contact_of, is_contact_field
from tagwell_streams.intake.fields import record_key
from tagwell_streams.intake.inputs import Invalid, checked_fields, text_or_transcript
from tagwell_streams.intake.stray_addresses import with_stray_address_moved
from tagwell_streams.runtimes.embedded.database import SqliteStore
from tagwell_streams.stages.base import State
from tagwell_streams.stages.tagging.corrections import corrected_tags
from tagwell_streams.stages.tagging.inference import Inferrer, abstention
from tagwell_streams.stages.tagging.records import HEADS, Head, Inference
from tagwell_streams.topics import internal

STREAM = "registrations"
MAX_REMEMBERED = 500_000
"""How many distinct values of a template are remembered. Past that, the memory starts afresh."""
Values = tuple[str, ...]


@dataclass
class _Employer:
    """The rows that have one company cell and one e-mail domain."""

    values: dict[str, str]
    """The company and the addresses in the first such row."""
    addresses: Values
    has_several_people: bool = False


class RegistrationTagger(Tagger):
    extra_fields = tuple(
        (f"tagwell_account{suffix}", pa.string())
        for suffix in ("", "_id", "_company", "_matched_by")
    )

    def __init__(self, table: Table, tasks: Mapping[str, Task], workspace: Workspace) -> None:
        super().__init__(table, tasks)
        self._workspace = workspace
        store = workspace.database.store(internal(STREAM))
        self._state = State(store)
        self._corrected = _corrected_records(store)
        by_fields: dict[Values, dict[str, Task]] = defaultdict(dict)
        for name, task in tasks.items():
            wanted = [*task.fields, *(["turns"] if "message" in task.fields else [])]
            by_fields[tuple(field for field in wanted if field in table.fields)][name] = task
        self._groups = [
            _TaskGroup(fields, group, workspace.models, self._state)
            for fields, group in by_fields.items()
            if fields
        ]
        self._address_columns = [name for name in table.indexes if is_contact_field(name)]
        self._employers: list[_Employer] = []
        self._employer_numbers: dict[Values, int] = {}
        self._account_cells: list[Sequence[str | None]] = []

    async def _tag(self, rows: Sequence[Cells]) -> TaggedRows:
        columns = list(zip_longest(*(row.cells for row in rows), fillvalue=""))

        def cells_of(name: str) -> Sequence[str]:
            index = self.table.indexes.get(name, len(columns))
            return columns[index] if index < len(columns) else [""] * len(rows)

        tagged = TaggedRows(
            {name: [None] * len(rows) for name in self.tasks}, [], [None] * len(rows)
        )
        for group in self._groups:
            await group.fill(list(zip(*map(cells_of, group.fields), strict=True)), tagged)
        if self._corrected:
            await self._apply_record_corrections(rows, tagged)
        addresses = zip(*map(cells_of, self._address_columns), strict=True)
        senders = addresses if self._address_columns else repeat(())
        tagged.extras = list(map(self._employer_number, cells_of("company"), senders))
        return tagged

    async def finish(self) -> None:
        """Match the accounts. A later row may name the company of an earlier row's domain."""
        records = [_record(employer.values) for employer in self._employers]
        entities = await self._link([record.get("company") or "" for record in records])
        now = datetime.now(UTC)
        affiliations = []
        people: Counter[Affiliation] = Counter()
        for employer, record, entity in zip(self._employers, records, entities, strict=True):
            contact = contact_of(record, now)
            domain = contact.domain if contact else None
            affiliations.append(Affiliation.of(entity, record.get("company"), domain))
            people[affiliations[-1]] += 2 if employer.has_several_people else 1
        accounts = self._workspace.directory.match_all(people)
        # An account with no record has no name but those typed, and a column needs just one.
        names: dict[str, str] = {}
        for account in map(accounts.__getitem__, affiliations):
            if account is None:
                self._account_cells.append([None] * len(self.extra_fields))
            else:
                name = names.setdefault(account.id, account.name)
                self._account_cells.append((name, account.id, account.company, account.matched_by))

    def _extra_cells(self, extra: int) -> Sequence[str | None]:
        return self._account_cells[extra]

    def _employer_number(self, company: str, addresses: Values) -> int:
        key = (company, *[address.partition("@")[2] for address in addresses])
        number = self._employer_numbers.setdefault(key, len(self._employers))
        if number == len(self._employers):
            values = dict(zip(self._address_columns, addresses, strict=True), company=company)
            self._employers.append(_Employer(values, addresses))
        elif addresses != self._employers[number].addresses:
            self._employers[number].has_several_people = True
        return number

    async def _link(self, companies: Sequence[str]) -> list[FoundEntity | None]:
        """Return the entity that each company field names."""
        inferrer = Inferrer(STREAM, {}, self._workspace.models)
        requests = {
            company: await inferrer.requests_for({"company": company}, Head())
            for company in dict.fromkeys(companies)
        }
        await inferrer.infer(request for each in requests.values() for request in each)
        for each in requests.values():
            inferrer.abstain_on_failures(each)
        return [next(iter(inferrer.entities(requests[company])), None) for company in companies]

    async def _apply_record_corrections(self, rows: Sequence[Cells], tagged: TaggedRows) -> None:
        """Replace the answers that a person has corrected for a row's id."""
        inferrer = Inferrer(STREAM, self.tasks, self._workspace.models)
        for index, row in enumerate(map(self.table.named, rows)):
            head = self._corrected.get(_key_of(row))
            if head is None:
                continue
            head.inferences = {
                name: Inference("", "", abstention(await inferrer.live_model(name), "empty"))
                for name in head.corrections.keys() & self.tasks
            }
            for name, tag in corrected_tags(head, self._state, await inferrer.taxonomies()).items():
                if tag.decision == "corrected":
                    tagged.answers[name][index] = Answer.of(tag, self.tasks[name])


class _TaskGroup:
    """The tasks that read the same columns, with their answers for each distinct value."""

    def __init__(
        self, fields: Values, tasks: Mapping[str, Task], models: ModelClient, state: State
    ) -> None:
        self.fields = fields
        self._tasks = tasks
        self._models = models
        self._state = state
        self._answers: dict[Values, tuple[Answer | None, ...]] = {}
        self._errors: dict[Values, str] = {}

    async def fill(self, rows: list[Values], tagged: TaggedRows) -> None:
        """Put each row's answers, or its error, into `tagged`."""
        if len(self._answers) > MAX_REMEMBERED:
            self._answers.clear()
        new = [values for values in dict.fromkeys(rows) if values not in self._answers]
        # Only texts of one length share a forward pass.
        await self._infer(sorted(new, key=lambda values: sum(map(len, values))))
        found = list(map(self._answers.__getitem__, rows))
        for position, name in enumerate(self._tasks):
            tagged.answers[name] = [answers[position] for answers in found]
        if self._errors:
            pairs = zip(tagged.errors, rows, strict=True)
            tagged.errors = [error or self._errors.get(values) for error, values in pairs]

    async def _infer(self, new: list[Values]) -> None:
        inferrer = Inferrer(STREAM, self._tasks, self._models)
        requests = {}
        for values in new:
            self._answers[values] = (None,) * len(self._tasks)
            try:
                record = checked_fields(_record(dict(zip(self.fields, values, strict=True))))
            except Invalid as cause:
                self._errors[values] = str(cause)
            else:
                requests[values] = await inferrer.requests_for(record, Head())
        await inferrer.infer(request for each in requests.values() for request in each)
        taxonomies = await inferrer.taxonomies()
        for values, each in requests.items():
            failure = inferrer.failure(each)
            if failure:
                self._errors[values] = failure
                continue
            head = Head(inferences=inferrer.inferences(each))
            tags = corrected_tags(head, self._state, taxonomies)
            answers = (Answer.of(tags.get(name), task) for name, task in self._tasks.items())
            self._answers[values] = tuple(answers)


def _record(cells: Mapping[str, str]) -> Record:
    """Return some of a row's cells as intake would keep them. Raises Invalid for bad `turns`."""
    values = {field: clean_cell(cell) for field, cell in cells.items() if cell.strip()}
    row = with_transcript(Row(0, values))
    if isinstance(row, BadRow):
        raise Invalid(row.cause)
    record = with_stray_address_moved(row.values)
    return record | {"message": text_or_transcript(record.get("message"), record.get("turns"))}


def _key_of(row: Row | BadRow) -> str:
    values: dict[str, Any] = row.values if isinstance(row, Row) else {}
    return record_key(values["id"], values.get("id_source")) if "id" in values else ""


def _corrected_records(store: SqliteStore) -> dict[str, Head]:
    """Return the head of each record that has corrections of its own, by its key."""
    return {
        key.decode().removeprefix(HEADS): msgspec.json.decode(value, type=Head)
        for key, value in store.items()
        if key.startswith(HEADS.encode()) and b'"corrections":' in value
    }
