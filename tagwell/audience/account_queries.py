"""The queries on one account, and the search for accounts."""

from datetime import date

import msgspec
from more_itertools import take, unique_everseen

from tagwell.audience import person_queries
from tagwell.audience.interests import interest_scores, strongest
from tagwell.audience.joined_accounts import with_joined_accounts
from tagwell.audience.page_terms import ENTITY, TAGGED
from tagwell.audience.people import load_sources
from tagwell.audience.person_queries import (
    InterestKind,
    NamedInterest,
    NamedLabel,
    PersonRead,
    PersonRow,
)
from tagwell.audience.profile_terms import term
from tagwell.audience.reader import AudienceReader, Rows
from tagwell.audience.search_queries import entries_with_words
from tagwell.audience.segment_conditions import ACCOUNTS_WITH_IDS, account_spellings
from tagwell.audience.store import NotFound, ReadStore
from tagwell.audience.trends import WEEKS, week_starts
from tagwell_models.entities.name_ids import company_id

MAX_LATEST_READS = 3


class AccountRow(msgspec.Struct, frozen=True):
    account: str
    name: str
    company: str | None
    people: int


class AccountWeek(msgspec.Struct, frozen=True):
    start: date
    reads: int
    readers: int


class AccountDetail(AccountRow, frozen=True):
    """An account with its company's labels, and its reading by week, the latest last."""

    tags: dict[str, list[NamedLabel]]
    trend: list[AccountWeek]


class AccountPerson(PersonRow, frozen=True):
    latest_reads: list[PersonRead]


def account(reader: AudienceReader, key: str) -> AccountDetail:
    """Return an account with its trend."""
    store = reader.store
    row, found = find_account(reader, key)
    query = (
        "SELECT (?2 - day) / 7, count(*), count(DISTINCT person) FROM people "
        "CROSS JOIN reads ON person = id WHERE account = ?1 AND day > ?2 - ?3 * 7 GROUP BY 1"
    )
    weekly = {weeks_ago: counts for weeks_ago, *counts in store.all(query, row, store.today, WEEKS)}
    trend = [
        AccountWeek(start, *weekly.get(weeks_ago, (0, 0)))
        for weeks_ago, start in week_starts(store.today, WEEKS).items()
    ]
    stored = store.all("SELECT term FROM company_terms WHERE company=?", found.company)
    tags = {}
    for task in reader.tasks_of("companies"):
        prefix = term(task, "")
        ids = [name.removeprefix(prefix) for (name,) in stored if name.startswith(prefix)]
        tags[task] = person_queries.named_labels(reader, task, reader.taxonomy(task).current(ids))
    return AccountDetail(**msgspec.structs.asdict(found), tags=tags, trend=trend)


def account_people(reader: AudienceReader, key: str, *, with_contacts: bool) -> Rows[AccountPerson]:
    """Return an account's people with what each reads, the latest reader first."""
    store = reader.store
    row, found = find_account(reader, key)
    query = (
        "SELECT id FROM people WHERE account=? "
        "ORDER BY (SELECT max(day) FROM reads WHERE person = id) DESC, id LIMIT ? OFFSET ?"
    )

    def with_reads(person: PersonRow) -> AccountPerson:
        reads = reversed(load_sources(store, person.person).reads)
        latest = take(MAX_LATEST_READS, unique_everseen(reads, key=lambda read: read.url))
        described = [person_queries.describe_read(reader, read) for read in latest]
        return AccountPerson(**msgspec.structs.asdict(person), latest_reads=described)

    def between(start: int, stop: int) -> list[AccountPerson]:
        rows = [person for (person,) in store.all(query, row, stop - start, start)]
        people = person_queries.person_rows(reader, rows, with_contacts=with_contacts)
        return list(map(with_reads, people))

    return Rows(found.people, between)


def account_interests(reader: AudienceReader, key: str, kind: InterestKind) -> Rows[NamedInterest]:
    """Return an account's topics or entities with its people's scores summed, the highest first."""
    store = reader.store
    row, _ = find_account(reader, key)
    people = [person for (person,) in store.all("SELECT id FROM people WHERE account=?", row)]
    scores = interest_scores(reader, people, store.today, TAGGED if kind == "topics" else ENTITY)
    return person_queries.named_interests(reader, kind, strongest(scores.values(), None))


def search_accounts(reader: AudienceReader, text: str) -> Rows[AccountRow]:
    """Return the accounts with an id or a domain, or whose name starts so, the largest first.

    An account of a company's record is also found by any words that find the record.
    """
    prefix = company_id(text)
    if prefix.endswith(":"):
        return Rows.of([])
    companies, bounds = entries_with_words("companies", text)
    where = (
        f"{ACCOUNTS_WITH_IDS} OR spelling BETWEEN ?2 AND ?2 || char(0x10FFFF) "
        f"OR company IN (SELECT identity {companies})"
    )
    values = with_joined_accounts(reader.store, account_spellings(text)), prefix, *bounds
    query = (
        f"SELECT key, name, company, people FROM accounts WHERE {where} "
        "ORDER BY people DESC, key LIMIT ? OFFSET ?"
    )

    def between(start: int, stop: int) -> list[AccountRow]:
        return [AccountRow(*row) for row in reader.store.all(query, *values, stop - start, start)]

    return Rows(reader.store.one(f"SELECT count(*) FROM accounts WHERE {where}", *values), between)


def account_of_company(store: ReadStore, company: str) -> str | None:
    """Return the id of a company's account, or None if nobody of it is known."""
    key: str | None = store.one("SELECT key FROM accounts WHERE company=?", company)
    return key


def find_account(reader: AudienceReader, key: str) -> tuple[int, AccountRow]:
    """Return the row id and the row of the account that has this id, or had it before a match."""
    query = (
        f"SELECT id, key, name, company, people FROM accounts WHERE {ACCOUNTS_WITH_IDS} "
        "ORDER BY key = ?2 DESC, people DESC LIMIT 1"
    )
    for row, *values in reader.store.all(query, with_joined_accounts(reader.store, [key]), key):
        return row, AccountRow(*values)
    raise NotFound(f"No account has the id {key[:80]!r}.")
