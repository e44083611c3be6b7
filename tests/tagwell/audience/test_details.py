"""The queries that open one person, account, topic or segment."""

import pytest

from tagwell.audience import account_queries, person_queries, topic_queries
from tagwell.audience.breakdowns import breakdown
from tagwell.audience.store import NotFound
from tagwell_core.errors import TagwellError
from tagwell_streams.events import Account
from tests.audiences import company, interacting, page, person, profile, read, rows

ACME = Account("company:7", "Acme GmbH", "7", "domain")
GUIDE = read("payments", page="guide")
NEWS = read("payments", 8, "news")


@pytest.fixture
def reader(filled):
    filled.configure(contact_fields=["email", "name"])
    filled.put("companies.enriched", company("7", "Acme GmbH", "payments", domain="acme.example"))
    filled.put(
        "pages.enriched",
        page(GUIDE.url, "a", "payments", title="Guide", entities=["Visa", "Adyen"]),
        page(NEWS.url, "b", "payments", title="News", entities=["Visa"]),
    )
    filled.put(
        "profiles",
        profile("bo", NEWS),
        profile("ada", NEWS),
        interacting(profile("mail", GUIDE), "download", 2),
        profile("anonymous", GUIDE),
    )
    filled.put(
        "people",
        person("ada", "ada", "mail", account=ACME, seniority="vp", country="DE"),
        person("bo", "bo", account=ACME, seniority="vp", marketing=False),
    )
    filled.put_contact("ada", email="ada@acme.example", name="Ada Quill")
    filled.put_contact("bo", email="bo@acme.example", name="Bo Quill")
    return filled.reader


def test_a_person_opens(reader):
    ada = person_queries.person(reader, "mail", with_contacts=True)
    assert (ada.person, ada.contact["name"], ada.reads, ada.marketing) == (
        "ada",
        "Ada Quill",
        2,
        True,
    )
    assert [x.name for x in ada.tags["country"]] == ["Germany"]
    assert person_queries.person(reader, "ada", with_contacts=False).contact == {}
    entities = rows(person_queries.interests(reader, "ada", "entities"))
    assert [(x.name, x.score) for x in entities] == [("Visa", 2.83), ("Adyen", 2)]
    assert [x.title for x in rows(person_queries.reads(reader, "ada"))] == ["Guide", "News"]
    assert [x.type for x in rows(person_queries.reads(reader, "ada", "interactions"))] == [
        "download"
    ]


def test_people_and_accounts_are_found(reader):
    def people(text, with_contacts=True):
        found = person_queries.search_people(reader, text, with_contacts=with_contacts)
        return sorted(x.person for x in rows(found))

    assert people("qui") == ["ada", "bo"]
    assert people("Quill, Ada") == people("ADA@acme.example") == people("mail") == ["ada"]
    assert people("quill", with_contacts=False) == people("q") == people("*") == []
    for text in ("acm", "Acme GmbH", "acme.example"):
        assert [x.people for x in rows(account_queries.search_accounts(reader, text))] == [2]
    for text in ("globex", "", "?"):
        assert account_queries.search_accounts(reader, text).total == 0


def test_a_name_is_found_without_its_accents_and_an_account_by_a_later_word(reader, filled):
    filled.put_contact("bo", email="bo@acme.example", name="Bo Müller")
    filled.put("companies.enriched", company("7", "Banco Acme GmbH", "payments"))
    filled.put("people", person("ada", "ada", account=Account("company:7", "Banco Acme", "7")))
    filled.put("people", person("bo", "bo"))

    for text in ("muller", "MÜLLER"):
        [found] = rows(person_queries.search_people(reader, text, with_contacts=True))
        assert found.person == "bo"
    for text in ("acme", "acme banc"):
        assert [x.people for x in rows(account_queries.search_accounts(reader, text))] == [1]


def test_an_account_opens(reader):
    acme = account_queries.account(reader, "name:acme")
    assert (acme.account, [x.id for x in acme.tags["sector"]]) == ("company:7", ["payments"])
    assert [(x.reads, x.readers) for x in acme.trend[-3:]] == [(0, 0), (2, 2), (1, 1)]
    ada, bo = rows(account_queries.account_people(reader, "company:7", with_contacts=True))
    assert [x.title for x in ada.latest_reads] == ["Guide", "News"]
    assert (ada.contact["name"], bo.marketing, bo.contact) == ("Ada Quill", False, {})
    [topic] = rows(account_queries.account_interests(reader, "company:7", "topics"))
    assert (topic.id, topic.score) == ("payments", 3.66)
    with pytest.raises(NotFound):
        account_queries.account(reader, "name:globex")


def test_a_topic_opens_with_the_topics_below_it(reader):
    parent = reader.taxonomy("topics")["payments"].parent
    opened = topic_queries.topic(reader, parent, weeks=3)
    assert [(x.reads, x.published) for x in opened.series] == [(0, 0), (2, 0), (2, 2)]
    assert opened.series[-1].start.toordinal() == GUIDE.at.toordinal() - 6
    assert topic_queries.topic(reader, "payments").path[-1].id == parent
    assert rows(topic_queries.topic_children(reader, parent))[0].id == "payments"
    entities = rows(topic_queries.topic_entities(reader, parent))
    assert [(x.name, x.pages) for x in entities] == [("Visa", 2), ("Adyen", 1)]
    readers = topic_queries.topic_readers(reader, parent, with_contacts=False)
    assert readers.total == 2
    assert [x.person for n in range(3) for x in readers.between(n, n + 1)] == ["ada", "anonymous"]


@pytest.mark.parametrize(
    ("by", "label"), [("seniority", "vp"), ("country", "DE"), ("sector", "payments")]
)
def test_a_segment_is_broken_down(reader, by, label):
    shares = rows(breakdown(reader, by, ["topics=payments"]))
    assert [(x.id, x.people, x.share) for x in shares] == [(label, 1, 0.5), (None, 1, 0.5)]
    assert breakdown(reader, by, ["site=other.example"]).total == 0


def test_a_breakdown_needs_a_task_on_people_or_companies(reader):
    with pytest.raises(TagwellError, match="seniority"):
        breakdown(reader, "topics")
