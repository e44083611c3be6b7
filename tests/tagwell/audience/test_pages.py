import numpy as np
import pytest

from tagwell.audience import pages, segments, vector_index
from tagwell.audience.embeddings import embed_next_batch
from tagwell.audience.reader import AudienceReader, NotFound
from tests.audiences import page, profile, read, rows

pytestmark = pytest.mark.models


TEXTS = {
    "payments/0": "Banks fight card fraud as stolen credit card numbers are used for payments.",
    "payments/1": "Chargebacks rise when criminals pay online with stolen cards, merchants say.",
    "payments/2": "A new scam tricks bank customers into sending money to fraudsters.",
    "football/0": "The striker scored twice as United won the cup final on penalties.",
    "football/1": "The goalkeeper saved a penalty and the club stays top of the league.",
}


def url(path):
    return f"https://news.example/{path}"


def paths(answer):
    return [x.url.removeprefix(url("")) for x in rows(answer)]


@pytest.fixture
def site(filled):
    topics = {path: ["payments"] * path.startswith("pay") for path in TEXTS}
    filled.put("pages.enriched", *(page(url(x), text, *topics[x]) for x, text in TEXTS.items()))
    filled.embed()
    return filled


def test_the_index_follows_updates_and_deletes_also_when_it_was_saved(site, monkeypatch):
    monkeypatch.setattr(vector_index, "MAX_UNSAVED_CHANGES", 1)
    assert paths(pages.related(site.reader, url("football/0?utm_source=x")))[0] == "football/1"
    assert list(site.store.folder.glob("*.usearch"))
    monkeypatch.setattr(vector_index, "MAX_UNSAVED_CHANGES", 100)
    moved = page(url("payments/2"), "United lifted the cup after the striker's goals in the final.")
    site.put("pages.enriched", url("football/1"), moved, page(url("copy"), TEXTS["football/0"]))
    site.embed()
    for reader in (site.reader, AudienceReader(site.home, site.store)):
        found = paths(pages.related(reader, url("football/0")))
        assert (found[0], len(found)) == ("payments/2", 3)
    with pytest.raises(NotFound):
        pages.related(site.reader, url("football/1"))


DAMAGE = {
    "empty": lambda content: b"",
    "cut in its header": lambda content: content[:10],
    "cut in half": lambda content: content[: len(content) // 2],
    "zeroed vectors": lambda content: content[:8] + bytes(3000) + content[3008:],
    "format 1": lambda content: content[: -vector_index.TRAILER_BYTES],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt_once(damage, site, monkeypatch, caplog):
    monkeypatch.setattr(vector_index, "MAX_UNSAVED_CHANGES", 1)
    expected = rows(pages.related(site.reader, url("football/0")))
    [file] = site.store.folder.glob("*.usearch")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))

    for _ in range(2):
        assert (
            rows(pages.related(AudienceReader(site.home, site.store), url("football/0")))
            == expected
        )
        assert file.exists()
    assert caplog.text.count("is being rebuilt") == 1


def test_a_page_whose_text_is_the_same_is_not_embedded_again(site):
    site.put("pages.enriched", page(url("football/0"), TEXTS["football/0"], "fraud-prevention"))
    assert embed_next_batch(site.store, site.reader.embed) == 0
    assert paths(pages.search(site.reader, topic="fraud prevention")) == ["football/0"]


def test_search_by_phrase_topic_and_site(site):
    assert sorted(paths(pages.search(site.reader, "soccer match"))[:2]) == [
        "football/0",
        "football/1",
    ]
    parent = site.home.taxonomy("topics")["payments"].parent
    assert pages.search(site.reader, "soccer match", topic=parent).total == 3
    assert pages.search(site.reader, "soccer match", site="other.example").total == 0


def test_pages_and_phrases_match_across_languages(site):
    foreign = {
        "de": "Der Stürmer traf zweimal, und seine Mannschaft gewann das Endspiel um den Pokal.",
        "ja": "盗まれたクレジットカードによる不正な支払いが増え、銀行は対策を急いでいる。",
    }
    site.put("pages.enriched", *(page(url(x), text, title="") for x, text in foreign.items()))
    site.embed()
    assert paths(pages.related(site.reader, url("de")))[0] == "football/0"
    assert paths(pages.related(site.reader, url("ja")))[0].startswith("payments")
    found = paths(pages.search(site.reader, "un partido de fútbol"))
    assert set(found[:3]) == {"de", "football/0", "football/1"}
    site.put(
        "profiles", profile("fan", read("football", page=0)), profile("b", read("payments", page=0))
    )
    liking = rows(segments.visitors(site.reader, ["like=Betrug mit gestohlenen Kreditkarten"]))
    assert [x.visitor for x in liking] == ["b"]


def test_a_page_on_which_the_encoder_fails_holds_up_no_other(filled):
    def embed(texts, kind):
        return [None if "poison" in text else np.ones(4, np.float32) for text in texts]

    filled.put("pages.enriched", *(page(url(x), x) for x in ("poison", "first", "second")))
    assert [embed_next_batch(filled.store, embed) for _ in range(2)] == [3, 0]
    assert paths(pages.related(filled.reader, url("first"))) == ["second"]


def test_a_visitor_is_offered_and_found_by_what_they_read(site):
    fan = profile("fan", read("football", page=0))
    site.put("profiles", fan, profile("banker", read("payments", page=0), read("payments", page=1)))
    assert paths(pages.next_pages(site.reader, "fan"))[0] == "football/1"
    assert paths(pages.next_pages(site.reader, "banker"))[0] == "payments/2"
    for like, visitor in (("credit card theft", "banker"), (url("football/0"), "fan")):
        found = rows(segments.visitors(site.reader, [f"like={like}"]))
        assert [x.visitor for x in found] == [visitor]


def test_demand_is_reads_for_each_page_and_growth_is_of_the_share(site):
    reads = [read("payments", day) for day in range(105)]
    site.put("profiles", profile("a", *reads, *(read("fraud-prevention", x) for x in range(12))))
    scarce, steady = rows(pages.demand(site.reader))
    assert (scarce.topic, scarce.reads, scarce.pages) == ("fraud-prevention", 12, 0)
    assert (steady.reads, steady.pages, steady.reads_a_page) == (21, 3, 7)
    assert scarce.growth > 1 > steady.growth
