"""Interest and its counts follow each page's current tags, and count a read once."""

import random

import msgspec
import pytest

from tagwell.audience import pages, person_queries, segments, trends
from tagwell.audience.indexer import ANONYMOUS_READS
from tagwell.audience.surges import current_surges, search_for_surges
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_models.taxonomy import edits
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams.events import ReadPage
from tests.audiences import Filled, page, person, profile, read, rows

TREE = [
    Label("money", "Money"),
    Label("cards", "Cards", "money"),
    Label("loans", "Loans", "money"),
    Label("sport", "Sport"),
]


def use(filled, taxonomy):
    write_taxonomy(filled.home.path / "taxonomies/topics.yaml", taxonomy)
    filled.catch_up()


def url(name):
    return read("old", page=name).url


def count(filled, *where):
    return segments.visitors(filled.reader, where).total


def demand(filled):
    return {x.topic: (x.reads, x.pages) for x in rows(pages.demand(filled.reader))}


@pytest.fixture
def site(filled):
    """One page has two topics. A faint reader read it 45 days ago, for a score of 0.35."""
    use(filled, Taxonomy(TREE))
    filled.put("pages.enriched", page(url("both"), "a", "cards", "loans"))
    filled.put("pages.enriched", page(url("general"), "b", "money"))
    filled.put("profiles", profile("faint", read("old", 45, "both")))
    filled.put("profiles", profile("keen", read("old", 0, "both"), read("old", 0, "general")))
    return filled


def test_a_merge_of_two_topics_counts_a_read_once(site):
    assert count(site, "topics=cards") == count(site, "topics=cards,loans") == 1
    use(site, edits.merge(site.home.taxonomy("topics"), ["loans"], "cards"))
    for _ in ("before the sweep", "after it"):
        assert count(site, "topics=cards") == count(site, "topics=loans") == 1
        assert demand(site) == {"cards": (1, 1), "money": (2, 2)}
        found = person_queries.profile(site.reader, "faint")
        assert [(x.id, x.score) for x in found.topics] == [("cards", 1)]
        site.put("pages.enriched", page(url("both"), "a", "cards"))


def test_a_new_topic_has_the_readers_of_its_pages(site):
    use(site, Taxonomy([*TREE, Label("wallets", "Wallets")]))
    assert count(site, "topics=wallets") == 0
    assert count(site, "topics=cards") == 1
    site.put("pages.enriched", page(url("both"), "a", "wallets", entities=["Visa"]))
    assert count(site, "topics=wallets") == count(site, "entity=Visa") == 1
    assert count(site, "topics=cards") == 0
    assert demand(site) == {"wallets": (1, 1), "money": (1, 1)}
    assert person_queries.profile(site.reader, "faint").reads[0].topics == ("wallets",)


def test_a_parents_row_agrees_with_its_own_list(site):
    found = {x.id: x for x in rows(trends.topics(site.reader))}
    assert (found["money"].pages, sum(found["money"].reads)) == (2, 3)
    for topic, row in found.items():
        listed = pages.search(site.reader, topic=topic)
        assert row.pages == listed.total == len(rows(listed))
    assert count(site, "topics=money") == 1


def test_a_view_without_consent_counts_for_its_page_only(site):
    view = ReadPage(url("general"), read("old").at, ())
    site.put_pairs(ANONYMOUS_READS, [(view.url, msgspec.json.encode(view))] * 2)
    site.put("pages.enriched", page(url("general"), "b", "sport"))
    site.put("profiles", "keen")
    assert (demand(site), count(site)) == ({"sport": (2, 1)}, 1)


def test_a_surge_shows_its_current_evidence(site):
    steady = [read("money", day) for day in range(0, 105, 7)]
    keen = [read("old", day, "both") for day in range(8)]
    site.put("profiles", *(profile(f"other{n}", *steady) for n in range(30)))
    site.put("profiles", *(profile(key, *steady, *keen) for key in "abc"))
    site.put("people", *(person(key, key, account="Acme") for key in "abc"))
    search = search_for_surges(site.reader)
    assert {(x.topic, x.people) for x in search.surges} == {("cards", 3), ("loans", 3)}

    site.put("profiles", profile("d", *keen))
    site.put("people", person("d", "d", account="Acme"))
    site.put("pages.enriched", page(url("both"), "a", "sport"))
    [surge] = current_surges(site.reader, search)
    assert (surge.topic, surge.people, surge.reads) == ("sport", 4, 32)
    site.put("people", "c", "d")
    assert current_surges(site.reader, search, "name:acme") == []


def test_a_store_that_followed_retagging_equals_one_built_from_the_end_state(filled, tmp_path):
    rng = random.Random(0)
    use(filled, Taxonomy(TREE))
    ids = [x.id for x in TREE]
    latest = {"pages.enriched": {}, "profiles": {}}
    questions = [f"topics={x}" for x in ids]
    for step in range(120):
        if step == 60:
            use(filled, edits.merge(Taxonomy(TREE), ["loans"], "sport"))
        stream = rng.choice(list(latest))
        if stream == "profiles":
            key = f"v{rng.randrange(12)}"
            days = rng.choices([0, 1, 40], k=rng.randint(1, 40))
            event = profile(key, *(read("cards", day, rng.randrange(8)) for day in days))
        else:
            key = read("cards", page=rng.randrange(8)).url
            event = page(key, "text", *rng.sample(ids, rng.randrange(4)))
        latest[stream][key] = key if rng.random() < 0.2 else event
        filled.put(stream, latest[stream][key])
        answers = [count(filled, x) for x in questions]
    fresh = Filled(filled.home.path, folder=tmp_path / "fresh")
    for stream, events in latest.items():
        fresh.put(stream, *events.values())
    assert any(answers)
    assert answers == [count(fresh, x) for x in questions]
    assert fresh.store.one("SELECT count(*) FROM reading WHERE capped < reads AND topic != ''")
    for query in ("SELECT * FROM reading", "SELECT * FROM publishing WHERE pages"):
        assert filled.store.all(query) == fresh.store.all(query)
