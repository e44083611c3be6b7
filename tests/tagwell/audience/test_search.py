"""The console's search by words, and a segment's mailing list."""

import pytest

from tagwell.audience import search_queries, segment_queries
from tagwell.audience.store import NotFound, ReadStore
from tagwell_core.errors import TagwellError
from tests.audiences import company, page, person, registration, rows

URL = "https://news.example/a"
FORMS = "registrations.enriched"


def values(filled, text, hidden=()):
    found = search_queries.search_values(filled.reader, text, hidden)
    return [(x.text, x.records) for x in rows(found)]


@pytest.mark.parametrize(
    ("text", "is_found"),
    [
        ("CAFÉ", True),
        ("cafe fees", True),
        ("fee", True),
        (f" {URL}?utm_source=x", True),
        ("fe", False),
        ("cafe rent", False),
        ("https://", False),
        ("%", False),
        ("", False),
    ],
)
def test_a_page_is_found_by_its_url_or_by_words_of_its_title(filled, text, is_found):
    filled.put("pages.enriched", page(URL, "A text", title="Card fees at the café"))
    assert [x.url for x in rows(search_queries.search_pages(filled.reader, text))] == [
        URL
    ] * is_found


def test_a_renamed_company_is_found_by_its_new_name_alone(filled):
    filled.put("companies.enriched", company("7", "Globex", "payments"))
    filled.put("companies.enriched", company("7", "Initech", "payments", domain="ini.example"))
    texts = ("globex", "initech", "ini.example", "7")
    assert [search_queries.search_companies(filled.reader, x).total for x in texts] == [0, 1, 1, 1]


def test_values_are_counted_and_a_deleted_one_leaves_no_word_behind(filled):
    titles = {"1": "Head of Sales", "2": "head of  SALES", "3": "Sales Wizard"}
    for _ in range(2):
        filled.put(FORMS, *(registration(key, job_title=x) for key, x in titles.items()))
    assert values(filled, "sales") == [("Head of Sales", 2), ("Sales Wizard", 1)]
    filled.put(FORMS, "1", "3")
    assert values(filled, "sales") == [("Head of Sales", 1)]
    filled.put(FORMS, "2")
    for table in ("search_entries", "search_records", "search_words"):
        assert not filled.store.all(f"SELECT * FROM {table}")


def test_a_hidden_fields_value_is_neither_found_nor_opened(filled):
    filled.put(FORMS, registration("1", name="Ada Sales", job_title="Sales"))
    assert values(filled, "sales", hidden=["name"]) == [("Sales", 1)]
    [name] = rows(search_queries.search_values(filled.reader, "ada", ()))
    with pytest.raises(NotFound):
        search_queries.value_registrations(filled.reader, "name", name.id, ["name"])


def test_a_store_from_before_the_search_is_read_again(filled):
    filled.put("pages.enriched", page(URL, "A text"))
    filled.store.sql.executescript("DROP TABLE search_words; PRAGMA user_version = 3;")
    upgraded = ReadStore(filled.store.folder)
    assert upgraded.positions("pages.enriched") == {}
    assert upgraded.all("SELECT * FROM search_words") == []
    upgraded.close()


def test_a_mailing_has_each_address_once_and_none_that_anyone_refuses(filled):
    with pytest.raises(TagwellError, match="contact_fields"):
        segment_queries.mailing_list(filled.reader, [])
    filled.configure(contact_fields=["name", "email"])
    addresses = {"a": "a@x.example", "b": "A@x.example", "c": "c@x.example", "d": "c@x.example"}
    people = (person(key, country="DE", marketing=key != "d") for key in "abcde")
    filled.put("people", *people, person("f", country="FR"))
    for key, address in (addresses | {"f": "f@x.example"}).items():
        filled.put_contact(key, email=address)
    [row] = rows(segment_queries.mailing_list(filled.reader, ["country=DE"]))
    assert list(row.items())[:2] == [("email", "a@x.example"), ("name", None)]


def test_a_broken_condition_is_named_so_that_it_can_be_removed(filled):
    draft = segment_queries.draft(filled.reader, ["country=DE", "account=gone"])
    good, broken = draft.conditions
    assert (good.values[0].name, broken.where, draft.people) == ("Germany", "account=gone", None)
    assert "gone" in broken.problem
