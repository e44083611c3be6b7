"""Accounts in the registrations stage: companies and colleagues that come, change and go."""

import asyncio
import json
from contextlib import closing
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwell_streams import messages
from tagwell_streams.accounts import link_index
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.messages import Forget
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.enricher import Enricher
from tagwell_streams.settings import StreamSettings
from tagwell_streams.stages.tagging import account_sweep
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.streams.fakes import NOW, Partition, WordModels

TARNWICK = {"name": "Tarnwick Marine", "domain": "tarnwick.com"}
_offsets = count()


def message(key, value):
    encoded = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return Message(Origin("test", 0, next(_offsets)), NOW, key, encoded)


class Workers:
    """Two partitions of the stage on one directory, with the last account of each record."""

    def __init__(self):
        self.logs = {"companies": [], "links": []}
        self.partitions = [Partition(None), Partition(None)]
        self.accounts = {}
        self.profiles = {}
        self.published = 0
        self.restart()

    def restart(self):
        """Rebuild the directory from compacted streams, as after deleting its files."""
        self.directory = Directory()
        self.directory.companies.source = "test"
        for name, log in self.logs.items():
            compacted = {each.key: each for each in log}.values()
            getattr(self.directory, name).apply(sorted(compacted, key=lambda each: each.origin))
        for partition in self.partitions:
            partition.stage = TaggingStage("registrations", {}, WordModels(), None, self.directory)

    def write(self, name, key, value):
        self.logs[name].append(message(key, value))
        getattr(self.directory, name).apply(self.logs[name][-1:])

    def company(self, key, record):
        self.write("companies", key.encode(), record and {"record": record})

    async def register(self, number, company=None, domain=None, key=None):
        row = {"visitor": f"v{number}", "email": f"p{number}@{domain or 'gmail.com'}"}
        if key is None:
            row |= {"id": str(number), "company": company}
        intake = Intake({}, StreamSettings(), WordModels())
        outputs = await intake.accept("registrations", message(key, row))
        own = [each for each in outputs if each.stream == "internal.registrations"]
        await self.run(self.partitions[number % 2], *(messages.decode(x.value) for x in own))

    async def run(self, partition, *batch):
        for event in filter(None, await partition.run(*batch)):
            self.accounts[event["key"]] = event["account"]
            self.published += 1
        for output in partition.outputs:
            if output.stream == link_index.STREAM:
                self.write("links", output.key, output.value)
            elif output.stream == "internal.profiles":
                sent = messages.decode(output.value)
                self.profiles[sent.key] = sent.form.account

    async def settle(self):
        for partition in self.partitions:
            await self.run(partition)
            while partition.queued:
                batch, partition.queued = partition.queued, []
                await self.run(partition, *batch)

    def ids(self):
        return [account and account["id"] for _, account in sorted(self.accounts.items())]


@pytest.fixture
def workers():
    return Workers()


async def test_a_late_company_claims_its_people_and_a_deleted_one_releases_them(workers):
    await workers.register(0, "Tarnwikc Marine")
    await workers.register(1, domain="eu.tarnwick.com")
    await workers.register(2, "Morlay")
    await workers.settle()
    alone = ["Tarnwikc Marine", "domain:tarnwick.com", "Morlay"]
    assert workers.ids() == alone

    workers.company("7", TARNWICK)
    await workers.settle()
    account = {"id": "company:7", "name": "Tarnwick Marine", "company": "7"}
    assert workers.accounts["0"] == account | {"matched_by": "spelling"}
    assert workers.accounts["1"] == account | {"matched_by": "domain"}
    assert workers.profiles["v1"].company == "7"
    assert workers.published == 5

    workers.company("7", TARNWICK | {"description": "Boats"})
    await workers.settle()
    assert workers.published == 5

    workers.company("7", {"name": "Morlay Ltd"})
    await workers.settle()
    assert workers.ids() == [*alone[:2], "company:7"]

    workers.company("7", None)
    workers.restart()
    await workers.settle()
    assert workers.ids() == alone
    assert workers.profiles["v2"].company is None


async def test_a_visitor_who_was_only_identified_follows_too(workers):
    await workers.register(0, domain="tarnwick.com", key=b"\xffsegment:")
    await workers.settle()
    workers.company("7", TARNWICK)
    await workers.settle()
    assert (workers.profiles["v0"].company, workers.published) == ("7", 0)


async def test_a_company_with_more_people_than_one_step_takes_claims_them_all(workers, monkeypatch):
    monkeypatch.setattr(account_sweep, "MAX_REGISTRATIONS", 2)
    monkeypatch.setattr(account_sweep, "MAX_CHANGES", 1)
    for number in range(9):
        await workers.register(number, domain="tarnwick.com")
    await workers.settle()
    workers.company("6", {"name": "Morlay"})
    workers.company("7", TARNWICK)
    await workers.settle()
    assert workers.ids() == ["company:7"] * 9


async def test_forgetting_a_person_withdraws_the_link_that_they_made(workers):
    await workers.register(0, "Tarnwick", "tarnwick.com")
    await workers.register(1, domain="tarnwick.com")
    await workers.settle()
    assert workers.accounts["1"]["matched_by"] == "colleague"

    await workers.run(workers.partitions[0], Forget(marker("p0@tarnwick.com")))
    await workers.settle()
    assert workers.accounts["1"]["id"] == "domain:tarnwick.com"
    assert not [key for key in workers.partitions[0].store if key.startswith((b"watch", b"assign"))]


async def test_a_late_name_claims_the_domain_that_spells_it_until_its_sender_is_forgotten(workers):
    await workers.register(1, domain="tarnwick.com")
    await workers.settle()
    await workers.register(0, "Tarnwick")
    await workers.settle()
    assert workers.ids() == ["Tarnwick"] * 2

    await workers.run(workers.partitions[0], Forget(marker("p0@gmail.com")))
    await workers.settle()
    assert workers.accounts["1"]["id"] == "domain:tarnwick.com"


def test_no_file_of_a_running_worker_holds_a_withdrawn_link(tmp_path):
    def is_on_disk():
        return any(b"ada-quill" in file.read_bytes() for file in tmp_path.iterdir())

    vote = {"domain": "ada-quill.com", "account_id": "name:x", "name": "X", "person": "1"}
    with closing(link_index.LinkIndex(tmp_path / "links.db")) as links:
        links.apply([message(b"key", vote)])
        assert is_on_disk()
        links.apply([message(b"key", None)])
        assert not is_on_disk()


async def test_a_released_registration_is_sent_again_only_for_a_better_account(workers):
    await workers.register(0, "Tarnwick Marine")
    await workers.register(2, "Morlay")
    store = workers.partitions[0].store
    for key, value in list(store.items()):
        if key.startswith((b"watch/", b"assignment/", b"account-sweep")):
            del store[key]
        elif key.startswith(b"head/"):
            store[key] = json.dumps(json.loads(value) | {"account": None}).encode()
    workers.company("7", TARNWICK)
    await workers.settle()
    assert (workers.ids(), workers.published) == (["company:7", "Morlay"], 3)
    workers.company("8", {"name": "Morlay"})
    await workers.settle()
    assert workers.ids() == ["company:7", "company:8"]


NAMES = st.sampled_from([None, "Tarnwick", "Tarnwick Marine", "Tarnwikc", "TMW", "Morlay"])
DOMAINS = st.sampled_from([None, "tarnwick.com", "tarnwick.de", "morlay.com", "kedgwin.com"])
RECORDS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["Tarnwick", "Tarnwick Marine Works", "Morlay"]),
        "domain": DOMAINS,
        "parent_id": st.sampled_from([None, "a", "b"]),
    }
)
STEPS = st.one_of(
    st.tuples(st.just("company"), st.sampled_from("abc"), st.none() | RECORDS),
    st.tuples(st.just("register"), st.integers(0, 4), NAMES, DOMAINS),
    st.sampled_from([("settle",), ("restart",)]),
)


async def play(steps):
    workers = Workers()
    for name, *arguments in [*steps, ("settle",)]:
        result = getattr(workers, name)(*arguments)
        if asyncio.iscoroutine(result):
            await result
    return workers.accounts


@settings(max_examples=25, deadline=None)
@given(st.lists(STEPS, min_size=6, max_size=20))
def test_any_history_ends_with_the_accounts_of_a_fresh_start(steps):
    latest = {step[:2]: step for step in steps if len(step) > 1}
    fresh = [latest[key] for key in sorted(latest)]
    assert asyncio.run(play(steps)) == asyncio.run(play(fresh))


async def test_a_copy_is_rebuilt_if_its_file_is_damaged_or_of_another_log(tmp_path):
    path = tmp_path / "companies.db"
    path.write_bytes(b"not a database" * 100)
    for key in ("first", "second"):
        with closing(Database(tmp_path / key)) as log, closing(Directory(path)) as directory:
            value = json.dumps({"record": TARNWICK}).encode()
            events = [(key.encode(), value), (b"junk", b"[")]
            await log.append([Output("companies.enriched", *event) for event in events])
            await directory.catch_up_companies([log])
            assert directory.companies.find("domain:tarnwick.com", 9) == [key]


async def test_enriched_rows_match_earlier_companies_and_later_colleagues(tmp_path):
    async def enrich(stream, *rows):
        await directory.catch_up_companies([database])
        enricher = Enricher(database, {}, StreamSettings(), WordModels(), directory)
        answers = await enricher.enrich(stream, [message(None, row) for row in rows])
        return [json.loads(output.value) for [output] in answers]

    with closing(Database(tmp_path / "enrich.db")) as database, closing(Directory()) as directory:
        for _ in range(2):
            await enrich("companies", TARNWICK | {"id": 7})
        assert (await database.backlog("companies.enriched")).written == 1
        events = await enrich(
            "registrations",
            {"id": 1, "company": "Tarnwick Marine Ltd"},
            {"id": 2, "email": "a@morlay.com"},
            {"id": 3, "email": "b@morlay.com", "company": "Morlay"},
        )
        assert [event["account"]["id"] for event in events] == ["company:7", "Morlay", "Morlay"]
        assert directory.links.at_domain("morlay.com") == []
