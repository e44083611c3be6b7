"""Linking alone: each text marks the spans that recognition would hand over, as [words|TYPE]."""

import re

import pytest

from tagwell_models.entities.passage import Span

pytestmark = pytest.mark.models


MARK = re.compile(r"\[([^|\]]+)\|(\w+)\]")


def link(model, marked):
    spans, removed = [], 0
    for mark in MARK.finditer(marked):
        start = mark.start() - removed
        spans.append(Span(start, start + len(mark[1]), mark[2], 0.99))
        removed += len(mark[0]) - len(mark[1])
    text = MARK.sub(r"\1", marked)
    entities = model.linker.link(model.splitter.split(text), spans)
    assert all(entity.linked != entity.id.startswith("name:") for entity in entities)
    return {entity.id: [text[start:end] for start, end in entity.spans] for entity in entities}


def test_spellings_of_a_name_come_to_one_id(with_catalog, without_catalog):
    text = "[Coca Cola Co.|ORG] is [The Coca-Cola Company|ORG], or [Coca-Cola|ORG]."
    mentions = ["Coca Cola Co.", "The Coca-Cola Company", "Coca-Cola"]
    assert link(with_catalog, text) == {"coca-cola": mentions}
    assert link(without_catalog, text) == {"name:cocacola": mentions}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Nestle|ORG] grew.", "nestle"),
        ("[Nestle\u0301's|ORG] sales grew.", "nestle"),
        ("[Cisco|ORG] grew.", "cisco"),
        ("[Merck KGaA|ORG] grew.", "merck-de"),
        ("[Merck & Co.|ORG] grew.", "merck-us"),
        ("Sales in the [U.S.|LOC] grew.", "usa"),
        ("She drank a [Coca-Cola|MISC].", "cola-drink"),
        ("[Apple|ORG] unveiled a laptop with a faster chip.", "apple"),
        ("The band signed with [Apple|ORG] and released two albums.", "apple-records"),
        ("The probe will orbit [Mercury|LOC] next year.", "planet"),
        ("[Mercury|ORG] offers credit cards to founders.", "fintech"),
        ("Ranchers from all over Texas came to [Paris|LOC].", "paris-tx"),
        ("They toured France and ended in [Paris|LOC].", "paris-fr"),
        ("Massachusetts has many labs in [Cambridge|LOC].", "cambridge-ma"),
        ("Critics of [Macron|PER] marched.", "macron"),
        ("[Emmanuel J. Macron|PER] spoke.", "macron"),
        ("The [U.S. Senate|ORG] voted.", "senate"),
        ("The [WHO|ORG] warned of a risk to health.", "who"),
        ("An [English|MISC] bank failed.", "england"),
        ("The book is in [English|MISC].", "english"),
        ("Analysts at [Goldman|ORG] agreed.", "goldman"),
        ("They crossed into [Jordan|LOC].", "jordan"),
    ],
)
def test_a_name_links_to_the_entry_that_fits(with_catalog, text, expected):
    assert list(link(with_catalog, text)) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "[Jordan|PER] said she would call.",
        "[John Smith|PER] spoke.",
        "[Macron|ORG] makes football shirts.",
        "[Brigitte Macron|PER] spoke, and [Macron|PER] left.",
        "[Merck|ORG] grew.",
        "[Taylor|PER] spoke.",
        "The [Senate|ORG] of [Italy|LOC] voted.",
        "The [WHO|ORG] played in Leeds.",
        "We wrote about [Paris|LOC] last week.",
        "[General|ORG] grew.",
        "[Apple Hospitality|ORG] grew.",
        "[Shopifly|ORG] grew.",
        "They rowed in [Cambridge|LOC].",
        "They played in [Athens|LOC], [Ohio|LOC].",
        "[Wendy|PER]'s book is out.",
        "[Police|ORG] closed the road.",
        "The [Australian Broadcasting Corporation|ORG] ([ABC|ORG]) said so.",
    ],
)
def test_a_guess_stays_unlinked(with_catalog, text):
    found = link(with_catalog, text)
    assert found
    assert all(entity_id.startswith("name:") for entity_id in found)


def test_one_name_can_be_two_entries_in_one_text(with_catalog):
    found = link(with_catalog, "[Paris|LOC], [Texas|LOC] is not [Paris|LOC], [France|LOC].")
    assert list(found) == ["paris-tx", "name:texas", "paris-fr", "name:france"]


def test_part_of_a_name_links_if_the_text_names_the_rest(with_catalog):
    assert list(link(with_catalog, "In the [US|LOC], the [Senate|ORG] voted.")) == ["usa", "senate"]


def test_a_full_name_elsewhere_decides_a_shared_one(with_catalog):
    found = link(with_catalog, "[Apple Records|ORG] was sold. [Apple|ORG] had no comment.")
    assert found == {"apple-records": ["Apple Records", "Apple"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Macron|ORG] wins\n\n[Emmanuel Macron|PER] won. [Macron|PER] spoke.", {"macron": 3}),
        ("[Ada Quill|PER] spoke. Ms [Quill|PER] left.", {"name:adaquill": 2}),
        ("The [World Health Organization|ORG] met. The [WHO|ORG] agreed.", {"who": 2}),
        ("[Goldman Sachs|ORG] rose, [Goldman|ORG] said.", {"goldman": 2}),
        ("[Brix Tannhauser|ORG] rose, [Brix|ORG] said.", {"name:brixtannhauser": 2}),
        ("[Google Cloud|ORG] is in [Google|ORG].", {"name:googlecloud": 1, "name:google": 1}),
        ("[Ann Jordan|PER] flew to [Jordan|LOC].", {"name:annjordan": 1, "jordan": 1}),
    ],
)
def test_a_short_mention_joins_only_its_own_full_name(with_catalog, text, expected):
    assert {key: len(mentions) for key, mentions in link(with_catalog, text).items()} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Shopify stores are growing.", {"shopify": ["Shopify"]}),
        ("We shop at Best Buy now.", {"best-buy": ["Best Buy"]}),
        ("Target Corp. said so.", {"target": ["Target Corp."]}),
        ("Tape from 3M holds for 3m years.", {"3m": ["3M"]}),
        ("[Shopify and Best Buy|ORG] met.", {"shopify": ["Shopify"], "best-buy": ["Best Buy"]}),
        ('They sang "Help" and Help came.', {"help": ["Help"]}),
        ("[Johnson|PER] & [Johnson|PER] grew.", {"jnj": ["Johnson & Johnson"]}),
    ],
)
def test_the_catalogue_finds_what_recognition_missed(with_catalog, text, expected):
    assert link(with_catalog, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Police said that the police missed their target.",
        "Next week, click Next to go on. Target your ads well.",
        "Ten Ways To Target Your Next Customer",
        "Why This Laptop Is The Best Buy Of The Year",
        "It was the best buy of all.",
        "We did our Best. Buy it.",
        "We met General\nMotors were running.",
    ],
)
def test_ordinary_words_in_the_catalogue_do_not_link(with_catalog, text):
    assert link(with_catalog, text) == {}


def test_another_legal_form_is_another_company_unless_the_text_says_otherwise(with_catalog):
    assert list(link(with_catalog, "[Coca-Cola Oy|ORG] builds saunas.")) != ["coca-cola"]
    assert list(link(with_catalog, "[Coca-Cola Oy|ORG] bottles drinks.")) == ["coca-cola"]
    assert list(link(with_catalog, "[Nestle Oy|ORG] builds saunas.")) == ["name:nestle"]
    assert list(link(with_catalog, "[Cisco Systems Ltd|ORG] grew.")) == ["cisco"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Jordan lost to Oman, as Vera Jordan had said.", "LOC"),
        ("Vera Jordan came. Jordan lost to Oman.", "PER"),
        ("Jordan wins again\nVera Jordan has won.", "PER"),
        ("Then Dr. Jordan came.", "PER"),
    ],
)
def test_a_countrys_name_is_a_person_only_once_they_are_introduced(with_catalog, text, kind):
    names = re.finditer("(Vera )?Jordan", text)
    spans = [Span(*name.span(), "PER", 0.9) for name in names]
    entities = with_catalog.linker.link(with_catalog.splitter.split(text), spans)
    [short] = [span[:2] for span in spans if span.end - span.start == len("Jordan")]
    assert [entity.type for entity in entities if short in entity.spans] == [kind]
