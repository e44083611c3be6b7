import csv
import io
import json
import random
from contextlib import closing

import pytest

from tagwell.audience import segments
from tagwell.audience.joined_accounts import catch_up_links
from tagwell.audience.reader import AudienceReader
from tagwell.writers.csv_rows import CsvWriter
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.taxonomy import edits
from tagwell_streams.accounts.domains import work_domain
from tagwell_streams.accounts.link_index import vote_of
from tagwell_streams.accounts.resolver import Affiliation
from tagwell_streams.events import Account
from tagwell_streams.runtimes.embedded.database import Database
from tests.audiences import Filled, company, interacting, person, profile, read, rows

FRAUD = read("fraud-prevention")
ACME = company("7", "Acme GmbH", "payments", domain="https://www.Acme.example/")
WANTED = ["seniority=director+", "sector=Fintech", "country=Germany", "topics=fraud prevention"]


def who(filled, *where):
    return [x.visitor for x in rows(segments.visitors(filled.reader, where))]


@pytest.fixture
def people(filled):
    usual = {"account": Account("company:7", "Acme", "7"), "seniority": "vp", "country": "DE"}
    forms = {
        "vp": usual,
        "director": usual | {"seniority": "director"},
        "manager": usual | {"seniority": "manager"},
        "french": usual | {"country": "FR"},
        "elsewhere": usual | {"account": "Globex"},
        "long-ago": usual,
        "bot": usual,
    }
    filled.put(
        "profiles",
        *(profile(key, FRAUD) for key in list(forms)[:5]),
        profile("long-ago", read("fraud-prevention", 31)),
        profile("anonymous", read("payments")),
        profile("bot", FRAUD, crawler=True),
    )
    filled.put("people", *(person(key, key, **form) for key, form in forms.items()))
    filled.put("companies.enriched", ACME)
    return filled


def test_conditions_follow_ranks_hierarchies_and_decay(people):
    assert who(people, *WANTED) == ["vp", "director"]
    assert who(people, "country!=DE") == ["french", "anonymous"]
    assert who(people, "account=Globex, acme.example", "seniority=manager") == ["manager"]
    assert len(who(people)) == 7
    people.put("companies.enriched", "7")
    assert who(people, *WANTED) == []


def test_accounts_come_with_their_people_and_interests(people):
    first, second = rows(segments.accounts(people.reader))
    assert (first.account, first.company, first.people) == ("company:7", "7", 5)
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
    fresh.put("companies.enriched", acme)
    fresh.put("profiles", *latest.values())
    assert all(answers)
    assert answers == [sorted(who(fresh, *x)) for x in questions]
    for query in ("SELECT * FROM reading", "SELECT key, company, people FROM accounts ORDER BY 1"):
        assert filled.store.all(query) == fresh.store.all(query)


def test_a_store_that_may_have_missed_a_tombstone_starts_again(people):
    reader = AudienceReader(people.home, people.store)
    assert segments.visitors(reader).total
    people.store.set_fact("read", 0)
    people.store.reset_if_stale(people.store.get_fact("recipe"))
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


def test_the_accounts_and_segments_of_release_1_stay_whole(filled):
    saved = {"acme": [{"field": "account", "values": ["name:acme"]}]}
    filled.home.segments_file.write_text(json.dumps({"format": 1, "segments": saved}))
    by_domain = Account("domain:acme.example", "acme.example")
    filled.put("companies.enriched", ACME)
    filled.put("profiles", profile("a", account="Acme"), profile("b", account=by_domain))
    assert who(filled, "acme") == who(filled, "sector=fintech") == ["a", "b"]
    assert [x.people for x in rows(segments.accounts(filled.reader))] == [2]

    matched = Account("company:7", "Acme GmbH", "7", "domain")
    filled.put("people", person("a", "a", account=matched), person("b", "b", account=matched))
    assert who(filled, "acme") == ["a", "b"]


def test_conditions_ask_for_a_type_a_site_or_a_form(filled):
    scan = interacting(profile("scanned", read("payments", site="expo.example")), "badge_scan", 2)
    filled.put("profiles", scan, profile("reader", FRAUD))
    filled.put("people", person("reader", "reader", forms=[("1", None, "Expo, Berlin")]))
    for where in ("interaction=badge_scan", "type=Badge scan", "site=https://Expo.example:8443"):
        assert who(filled, where) == ["scanned"]
    for where in ("form=expo, berlin", "interaction=view,download", "site!=expo.example"):
        assert who(filled, where) == ["reader"]
    assert who(filled, "form=newsletter") == []


@pytest.mark.parametrize("name", ["Q3: C-level (DACH) / 50% off?", "a=b", "決済 🚀"])
def test_a_segment_is_named_freely_and_can_be_edited(people, name):
    saved = segments.save_segment(people.reader, name, WANTED)
    assert who(people, name) == who(people, *saved.where) == ["vp", "director"]
    segments.save_segment(people.reader, "renamed", [name, "seniority=vp"], former_name=name)
    assert [(x.name, x.visitors) for x in rows(segments.segments(people.reader))] == [
        ("renamed", 1)
    ]


@pytest.mark.parametrize("name", [" ", "two\nlines", "x" * 201, "country=DE"])
def test_a_name_that_could_not_be_used_again_is_refused(people, name):
    with pytest.raises(TagwellError, match="name"):
        segments.save_segment(people.reader, name, [])


async def test_a_saved_domain_keeps_its_people_when_they_join_their_colleagues(filled, tmp_path):
    own = Account("domain:tarnwick.com", "tarnwick.com")
    joint = Account("name:tarnwick marine", "Tarnwick Marine")
    filled.put("people", person("a", "a", account=own), person("x", "x", account="Other"))
    segments.save_segment(filled.reader, "target", ["account=tarnwick.com"])
    colleague = Affiliation(joint.name, joint, work_domain("b@tarnwick.com"))
    with closing(Database(tmp_path / "log.db")) as log:
        await log.append([vote_of("1", colleague, "b")])
        await catch_up_links(filled.store, log)
    filled.put("people", *(person(key, key, account=joint) for key in "ab"))
    assert sorted(who(filled, "target")) == ["a", "b"]
    assert sorted(who(filled, "account=mail.tarnwick.com")) == ["a", "b"]
