"""The read store counts people, obeys their consent, and keeps only the listed contact fields."""

import csv
import io
import itertools
import time
from contextlib import closing

import pytest

from tagwell.audience import person_queries, projecting, segments
from tagwell.audience.indexer import CONTACTS
from tagwell.audience.store import NotFound
from tagwell.audience.surges import surges
from tagwell.audience.sync import catch_up
from tagwell.audience.write_ahead_log import purge_erased
from tagwell.writers.csv_rows import CsvWriter
from tagwell_core.errors import TagwellError
from tagwell_streams.runtimes.embedded.database import Database
from tests.audiences import Filled, interacting, person, profile, read, rows

FRAUD = read("fraud-prevention")
ADA = person(
    "laptop",
    "laptop",
    "phone",
    user_id="u-1",
    forms=[("1001", "expo", None)],
    account="Acme",
    seniority="vp",
)
NO_COOKIE = person("person:1", forms=[("1001", "summit", None)], account="Acme", country="DE")


def export(filled, *where, **options):
    text = CsvWriter().encode(rows(segments.visitors(filled.reader, where, **options)))
    return {x["person"]: x for x in csv.DictReader(io.StringIO(text.decode("utf-8-sig")))}


def stored_bytes(filled):
    purge_erased(filled.store)
    return b"".join(x.read_bytes() for x in filled.store.folder.glob("store.db*"))


@pytest.fixture
def ada(filled):
    filled.configure(contact_fields=["email", "name"])
    filled.put("profiles", profile("laptop", FRAUD), profile("phone", FRAUD, read("payments", 30)))
    filled.put("people", ADA, NO_COOKIE)
    filled.put_contact("laptop", email="ada@acme.example", name="Ada Quill", phone="555 0100")
    return filled


def test_an_export_has_a_row_for_each_person_with_ids_that_the_user_knows(ada):
    exported = export(ada)
    assert list(exported) == ["laptop", "person:1"]
    assert list(exported["laptop"])[:4] == ["visitor", "last_seen", "account", "account_name"]
    expected = {
        "visitor": "laptop",
        "visitors": "laptop|phone",
        "user_id": "u-1",
        "registrations": "expo:1001",
        "topics": "fraud-prevention|payments",
        "topic_names": "|".join(
            ada.home.taxonomy("topics")[x].name for x in ("fraud-prevention", "payments")
        ),
        "email": "ada@acme.example",
        "name": "Ada Quill",
    }
    assert expected.items() <= exported["laptop"].items()
    no_cookie = {"visitor": "", "email": "", "tags.country": "DE", "tag_names.country": "Germany"}
    assert no_cookie.items() <= exported["person:1"].items()
    assert "email" not in export(ada, with_contacts=False)["laptop"]
    [acme] = rows(segments.accounts(ada.reader))
    assert (acme.people, [x.score for x in acme.topics]) == (2, [1, 0.5])


def test_any_order_of_the_messages_gives_the_same_people(ada, tmp_path):
    steps = [
        ("profiles", profile("laptop", FRAUD)),
        ("profiles", profile("phone", FRAUD, read("payments", 30))),
        ("people", ADA),
        ("people", "phone"),
    ]
    expected = export(ada, "topics=payments", with_contacts=False)
    for number, order in enumerate(itertools.permutations(steps)):
        other = Filled(ada.home.path, folder=tmp_path / str(number))
        other.put("people", person("phone", "phone", country="FR"))
        for stream, event in order:
            other.put(stream, event)
        assert export(other, with_contacts=False) == expected
        assert other.store.all("SELECT * FROM reading") == ada.store.all("SELECT * FROM reading")
        other.store.close()


@pytest.mark.parametrize("who", ["laptop", "phone", "Ada@Acme.example", "expo:1001"])
def test_a_profile_is_found_by_any_identifier(ada, who):
    found = person_queries.profile(ada.reader, who)
    assert (found.person, found.user_id, len(found.reads)) == ("laptop", "u-1", 2)
    assert found.key == ("phone" if who == "phone" else "laptop")


def test_an_identifier_of_two_people_names_both(ada):
    with pytest.raises(TagwellError, match="laptop, person:1"):
        person_queries.profile(ada.reader, "1001")


def test_one_person_with_three_cookies_raises_no_surge(filled):
    steady = [read("payments", day) for day in range(0, 105, 7)]
    keen = [read("fraud-prevention", day, day % 2) for day in range(8)]
    filled.put("profiles", *(profile(f"other{n}", *steady) for n in range(30)))
    filled.put("profiles", *(profile(key, *steady, *keen) for key in "abc"))
    filled.put("people", *(person(key, key, account="Acme") for key in "abc"))
    assert surges(filled.reader).total == 1
    filled.put("people", person("a", *"abc", account="Acme"), "b", "c")
    assert surges(filled.reader).total == 0


def test_an_interaction_adds_its_weight(filled):
    long_ago = profile("attendee", read("payments", 60))
    filled.put("profiles", interacting(long_ago, "session", 3), profile("other", FRAUD))
    assert list(export(filled, "topics=payments")) == ["attendee"]
    filled.put("profiles", long_ago)
    assert not export(filled, "topics=payments")


def test_a_refusal_of_marketing_applies_at_once_even_to_a_running_export(ada):
    running = segments.visitors(ada.reader)
    ada.put("people", person("laptop", "laptop", "phone", account="Acme", marketing=False))
    assert [x.person for x in rows(running)] == ["person:1"]
    assert segments.visitors(ada.reader).total == 1
    assert rows(segments.accounts(ada.reader))[0].people == 2
    assert projecting.profiles_panel(ada.reader, "destination", "").users == ["person:1"]


def test_silence_is_a_refusal_when_opt_in_is_required(ada):
    ada.put("profiles", profile("anonymous", FRAUD), profile("willing", FRAUD))
    ada.put("people", person("willing", "willing", marketing=True))
    ada.configure(require_opt_in=["marketing"])
    assert list(export(ada)) == ["willing"]


def test_contact_fields_leave_the_store_when_the_setting_drops_them(ada):
    assert b"Quill" in stored_bytes(ada)
    assert b"555 0100" not in stored_bytes(ada)
    ada.configure(contact_fields=["email"])
    assert b"quill" not in stored_bytes(ada).lower()
    assert ada.store.positions(CONTACTS) == {}


def test_nothing_is_left_of_a_forgotten_person(ada):
    ada.put("people", "laptop")
    ada.put(CONTACTS, "laptop")
    ada.put("profiles", "laptop", "phone")
    with pytest.raises(NotFound):
        person_queries.profile(ada.reader, "ada@acme.example")
    for trace in (b"quill", b"ada@", b"laptop", b"u-1", b"expo:1001", b"news.example"):
        assert trace not in stored_bytes(ada).lower()


async def test_any_catch_up_finishes_an_erasure_that_was_interrupted_or_held_up(ada, tmp_path):
    def is_on_disk():
        return any(b"ada@" in x.read_bytes() for x in ada.store.folder.glob("store.db*"))

    with (
        closing(Database(tmp_path / "log.db")) as log,
        closing(ada.store.another_connection()) as other,
    ):
        with other.transaction("DEFERRED"):
            assert other.one("SELECT count(*) FROM contacts") == 1
            ada.put(CONTACTS, "laptop")
            await catch_up(ada.home, ada.store, log)
        assert is_on_disk()
        await catch_up(ada.home, other, log)
        assert not is_on_disk()


def test_a_person_with_no_profile_expires(ada, monkeypatch):
    later = time.time() + 401 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    ada.catch_up().remove_expired()
    assert list(export(ada)) == ["laptop"]


def test_a_saved_segment_can_be_a_projections_target(ada):
    segments.save_segment(ada.reader, "Top people", ["seniority=vp"])
    panel = projecting.profiles_panel(ada.reader, "source", '"segment=top people"')
    assert panel.users == ["laptop", "person:1"]
    assert panel.having("segment=Top people").tolist() == [True, False]
