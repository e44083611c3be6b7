import csv
import io
import random

import pytest

from tagwell.audience import segments
from tagwell.audience.reader import AudienceReader
from tagwell.writers.csv_rows import CsvWriter
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_streams.events import Account
from tests.audiences import Filled, company, profile, read, rows

FRAUD = read("fraud-prevention")
WANTED = ["seniority=director+", "sector=Fintech", "country=Germany", "topics=fraud prevention"]


def who(filled, *where):
    return [x.visitor for x in rows(segments.visitors(filled.reader, where))]


@pytest.fixture
def people(filled):
    usual = {"account": "Acme", "seniority": "vp", "country": "DE"}
    by_domain = Account("domain:acme.example", "acme.example")
    filled.put(
        "profiles",
        profile("vp", FRAUD, **usual),
        profile("by-domain", FRAUD, **usual | {"account": by_domain, "seniority": "director"}),
        profile("manager", FRAUD, **usual | {"seniority": "manager"}),
        profile("french", FRAUD, **usual | {"country": "FR"}),
        profile("elsewhere", FRAUD, **usual | {"account": "Globex"}),
        profile("long-ago", read("fraud-prevention", 31), **usual),
        profile("anonymous", read("payments")),
        profile("bot", FRAUD, crawler=True, **usual),
    )
    acme = company("7", "Acme GmbH", "payments", domain="https://www.Acme.example/")
    filled.put("companies.enriched", acme)
    return filled


def test_conditions_follow_ranks_hierarchies_and_decay(people):
    assert who(people, *WANTED) == ["vp", "by-domain"]
    assert who(people, "country!=DE") == ["french", "anonymous"]
    assert who(people, "account=Globex, acme.example", "seniority=manager") == ["manager"]
    assert len(who(people)) == 7
    people.put("companies.enriched", "7")
    assert who(people, *WANTED) == []


def test_a_company_joins_its_accounts(people):
    first, second = rows(segments.accounts(people.reader))
    assert (first.account, first.company, first.people) == ("name:acme", "7", 5)
    assert (first.topics[0].id, first.topics[0].score) == ("fraud-prevention", 4.49)
    assert (second.name, second.people) == ("Globex", 1)


def test_a_saved_segment_survives_a_merge_of_labels(people):
    assert segments.save_segment(people.reader, "fraud", ["topics=fraud-prevention"]).visitors == 5
    merged = edits.merge(people.home.taxonomy("topics"), ["fraud-prevention"], "payments")
    write_taxonomy(people.home.path / "taxonomies/topics.yaml", merged)
    assert rows(segments.segments(people.reader))[0].visitors == 6
    assert who(people, "fraud", "country=FR") == ["french"]
    segments.delete_segment(people.reader, "fraud")
    assert segments.segments(people.reader).total == 0


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("colour=red", "one of these fields"),
        ("country=Atlantis", "not one label of country"),
        ("country=DE+", "audience.ranks.country"),
        ("entity=Nobody", "No entity"),
        ("country=,", "1 to 300 values"),
        ("nope", "nor a saved segment"),
    ],
)
def test_a_mistake_is_named(people, where, message):
    with pytest.raises(TagwellError, match=message):
        who(people, where)


def test_a_store_that_followed_changes_answers_as_one_built_from_the_end_state(filled, tmp_path):
    rng, latest = random.Random(0), {}
    questions = [[], ["country=DE"], ["topics=payments"], ["sector=fintech"], ["country!=FR"]]
    filled.put("companies.enriched", acme := company("1", "Acme", "payments"))
    for _ in range(15):
        for key in rng.sample([f"v{n}" for n in range(40)], 12):
            topics = rng.choices(["payments", "fraud-prevention"], k=rng.randrange(4))
            reads = (read(x, rng.randrange(60)) for x in topics)
            own = {"country": rng.choice(["DE", "FR"]), "account": rng.choice(["Acme", "Globex"])}
            latest[key] = key if rng.random() < 0.3 else profile(key, *reads, **own)
            filled.put("profiles", latest[key])
        answers = [sorted(who(filled, *x)) for x in questions]
    fresh = Filled(tmp_path / "fresh")
    fresh.put("profiles", *latest.values())
    fresh.put("companies.enriched", acme)
    assert all(answers)
    assert answers == [sorted(who(fresh, *x)) for x in questions]
    for query in ("SELECT * FROM reading", "SELECT key, company, people FROM accounts ORDER BY 1"):
        assert filled.store.all(query) == fresh.store.all(query)


def test_a_store_that_may_have_missed_a_tombstone_starts_again(people):
    reader = AudienceReader(people.home, people.store)
    assert segments.visitors(reader).total
    people.store.set_fact("read", 0)
    people.store.reset_if_stale("test")
    assert (segments.visitors(reader).total, people.store.positions("profiles")) == (0, {})


def test_no_text_becomes_a_formula(filled):
    filled.put("profiles", profile("=1+1", account=Account("name:x", " @SUM(A1)"), country="NA"))
    exported = CsvWriter().encode(rows(segments.visitors(filled.reader))).decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(exported))
    assert [row[x] for x in ("visitor", "account_name", "tags.country")] == [
        "'=1+1",
        "' @SUM(A1)",
        "NA",
    ]
