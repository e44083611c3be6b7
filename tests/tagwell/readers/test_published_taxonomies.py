"""Small taxonomies of our own, laid out as each publisher lays out theirs."""

import csv
import json

import openpyxl
import pytest

from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import export_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.taxonomy.tree import Label

TABLES = {
    "IAB 3": (
        """Relational ID System|||Tiered Categories
        Unique ID|Parent|Name|Tier 1|Tier 2|Tier 3
        1||Boats|Boats
        x9|1|Sails|Boats|Sails""",
        [("1", "Boats", None), ("x9", "Sails", "1")],
    ),
    "IAB Audience": (
        """Unique ID|Parent ID|Condensed Name (1st, 2nd, Last Tier)|Tier 1|Tier 2
        1|1|Boats|Boats
        2|1|Boats / Sails|Boats|Sails""",
        [("1", "Boats", None), ("2", "Sails", "1")],
    ),
    "ISIC": (
        """Code|Description
        A|Farms
        01|Crops
        011|Rice
        B|Mines
        05|Coal""",
        [
            ("A", "Farms", None),
            ("01", "Crops", "A"),
            ("011", "Rice", "01"),
            ("B", "Mines", None),
            ("05", "Coal", "B"),
        ],
    ),
    "names under the word that the codes are named after": (
        """Track Code|Beschreibung|Track
        T1|Hacking and privacy|Trust
        T2|Banks and payments|B2B""",
        [("T1", "Trust", None), ("T2", "B2B", None)],
    ),
    "names under an unknown heading": (
        """ID|Hall|Stand|Theme|Description
        1|North|EX-1|Trust|Hacking and privacy
        2|North|EX-2|Money|Banks and payments""",
        [("1", "Trust", None), ("2", "Money", None)],
    ),
    "names under an unknown heading, with no codes": (
        """Zone|Description
        Trust|Hacking and privacy
        Money|Banks and payments""",
        [("Trust", "Trust", None), ("Money", "Money", None)],
    ),
    "descriptions as names, with notes after them": (
        """Code|Description|Owner
        T1|Trust|Ada
        T2|Money|Max""",
        [("T1", "Trust", None), ("T2", "Money", None)],
    ),
    "descriptions as names, after people, dates and addresses": (
        """Code|Owner|Since|Page|Description
        T1|Ada|4 Jan 2024|https://a.example/t|Growing of cereals, leguminous crops and oil seeds
        T2|Max|5 Jan 2024|https://a.example/m|Marine fishing""",
        [
            ("T1", "Growing of cereals, leguminous crops and oil seeds", None),
            ("T2", "Marine fishing", None),
        ],
    ),
    "descriptions as names, after a column that is as long": (
        """Code|Curator|Description
        T1|Ada Byron|Trust
        T2|Max Born|Money""",
        [("T1", "Trust", None), ("T2", "Money", None)],
    ),
    "descriptions as names, after the group that the codes are named after": (
        """Sector Code|Sector|Description
        A1|A|Farming
        A2|A|Fishing""",
        [("A1", "Farming", None), ("A2", "Fishing", None)],
    ),
    "ids that are words with underscores": (
        """id|hint
        real_estate|ask Ada first
        money|ask Max first""",
        [("real_estate", "real_estate", None), ("money", "money", None)],
    ),
    "ids that are words, with notes after them": (
        """id|owner
        trust|Ada
        money|Max""",
        [("trust", "trust", None), ("money", "money", None)],
    ),
    "a parent's id and code": (
        """ID|CODE|HEADING|PARENT_ID|PARENT_CODE
        A|A|Farms
        011|01.1|Crops|A|A""",
        [("A", "Farms", None), ("011", "Crops", "A")],
    ),
    "parents by code beside ids": (
        """ID|Code|Name|Parent Code
        1|2|Boats
        2|1|Kites
        3|7|Sails|2""",
        [("1", "Boats", None), ("2", "Kites", None), ("3", "Sails", "1")],
    ),
    "sorted by level": (
        """Code|Name|Level
        1|Boats|1
        2|Kites|1
        11|Sails|2""",
        [("1", "Boats", None), ("2", "Kites", None), ("11", "Sails", "1")],
    ),
    "an outline": (
        """Code|Name
        1|Boats
        1.1|Sails
        10|Kites""",
        [("1", "Boats", None), ("1.1", "Sails", "1"), ("10", "Kites", None)],
    ),
    "codes for the lowest level": (
        """Code|Category|Subcategory
        1|Boats|Sails
        2||Oars
        3|BOATS|Masts""",
        [
            ("Boats", "Boats", None),
            ("1", "Sails", "Boats"),
            ("2", "Oars", "Boats"),
            ("3", "Masts", "Boats"),
        ],
    ),
    "categories that are no path": (
        """id|name|category|subcategory
        a|Sails|Stock
        b|Oars|Stock|Old""",
        [("a", "Sails", None), ("b", "Oars", None)],
    ),
    "IAB 1": (
        """IAB Code|Tier|IAB Category
        IAB1|Tier 1|Boats
        IAB1-1|Tier 2|Sails
        IAB1-12|Tier 2|Oars
        IAB10|Tier 1|Kites""",
        [
            ("IAB1", "Boats", None),
            ("IAB1-1", "Sails", "IAB1"),
            ("IAB1-12", "Oars", "IAB1"),
            ("IAB10", "Kites", None),
        ],
    ),
    "IPTC": (
        """Topics, last updated in May
        NewsCode-URI|NewsCode-QCode (flat)|Level1/NewsCode|Level2/NewsCode|Level3/NewsCode|RetiredDate|Name (de)|Name (en-GB)
        u1|t:1|t:1||||Boote|Boats
        u2|t:2||t:2||2019-10-07T12:00:00+00:00|Takelage|Rigging
        u3|t:3|||t:3||Segel|Sails""",  # noqa: E501
        [("t:1", "Boats", None), ("t:3", "Sails", "t:1")],
    ),
    "NAICS": (
        """The structure of 2022
        Change Indicator|2022 NAICS Code|2022 NAICS Title
        |31-33|MakingT
        *|321|Wood WorkT
        |3219|Oars
        T = agreed by three countries""",
        [("31-33", "Making", None), ("321", "Wood Work", "31-33"), ("3219", "Oars", "321")],
    ),
    "ISCO": (
        """Level|ISCO 08 Code|Title EN|Definition|Tasks include
        1|0|Forces|They serve.|Serving
        2|01|Officers|They lead.|Leading
        1|1|Heads|They plan.|Planning""",
        [("0", "Forces", None), ("01", "Officers", "0"), ("1", "Heads", None)],
    ),
    "NACE": (
        """Order|Level|Code|Parent|Description
        1|1|A||Farming
        2|2|01|A|Crops""",
        [("A", "Farming", None), ("01", "Crops", "A")],
    ),
    "ESCO": (
        """conceptType|conceptUri|iscoGroup|preferredLabel|altLabels|description|code
        Occupation|u:a|110|sailor||Sails.|0110.1
        Occupation|u:b|110|bosun||Whistles.|0110.1.2""",
        [
            ("0", "ISCO 0", None),
            ("01", "ISCO 01", "0"),
            ("011", "ISCO 011", "01"),
            ("0110", "ISCO 0110", "011"),
            ("u:a", "sailor", "0110"),
            ("u:b", "bosun", "u:a"),
        ],
    ),
    "ESCO's ISCO groups": (
        """conceptType|conceptUri|code|preferredLabel
        ISCOGroup|u:2|2|Experts
        ISCOGroup|u:21|21|Engineers""",
        [("2", "Experts", None), ("21", "Engineers", "2")],
    ),
    "a team's codes": (
        """Our industries
        Code|Name|Parent Code
        1|Boats|0
        12|Sails|1.0
        123|Kites|""",
        [("1", "Boats", None), ("12", "Sails", "1"), ("123", "Kites", None)],
    ),
    "a flat list, whose numbers are no hierarchy": (
        """Code|Title
        1|Boats
        10|Kites""",
        [("1", "Boats", None), ("10", "Kites", None)],
    ),
    "codes that pandas saved as floats": (
        """Code|Name|Parent Code
        1.0|Boats|
        2.0|Sails|1.0""",
        [("1", "Boats", None), ("2", "Sails", "1")],
    ),
    "parents by name": (
        """Sector ID|Sector Name|Parent Name
        B|Boats|
        S|Sails|boats""",
        [("B", "Boats", None), ("S", "Sails", "B")],
    ),
    "paths, with merged cells": (
        """Category|Sub-category
        Boats|Sails
        |Oars""",
        [
            ("Boats", "Boats", None),
            ("Boats > Sails", "Sails", "Boats"),
            ("Boats > Oars", "Oars", "Boats"),
        ],
    ),
}
TURTLE = """@prefix s: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
<urn:b> a s:Concept; s:prefLabel "Boats"@en, "Boote"@de; s:narrower <urn:s>, <urn:o> .
<urn:s> a s:Concept; xl:prefLabel [ xl:literalForm "Sails"@en ]; s:altLabel "Jibs, mains"@en;
    s:definition "Tuch."@de, "Cloth."@en; s:broader <urn:elsewhere> .
<urn:o> a s:Concept; s:prefLabel "Oars"; owl:deprecated true .
"""
CONCEPTS = (
    Label("urn:b", "Boats", translations={"de": "Boote"}),
    Label("urn:o", "Oars", "urn:b", retired=True),
    Label("urn:s", "Sails", "urn:b", "Cloth.", ("Jibs, mains",)),
)


def write_table(path, text):
    rows = [line.strip().split("|") for line in text.splitlines()]
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ";").writerows(rows)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@pytest.mark.parametrize("layout", TABLES)
def test_a_table_gives_its_ids_names_and_parents(tmp_path, layout, suffix):
    text, expected = TABLES[layout]
    taxonomy = read_taxonomy(write_table(tmp_path / f"labels{suffix}", text))
    assert [(label.id, label.name, label.parent) for label in taxonomy] == expected


@pytest.mark.parametrize("suffix", [".csv", ".json", ".yaml"])
def test_translations_are_kept_found_and_exported(tmp_path, suffix):
    text = "Code|English Name|name_pt_br|Name (no)|Synonyms\nB|Boats|Barcos|Båter|ships, vessels"
    taxonomy = read_taxonomy(write_table(tmp_path / "labels.csv", text))
    translations = {"no": "Båter", "pt-BR": "Barcos"}
    assert taxonomy["B"] == Label(
        "B", "Boats", aliases=("ships", "vessels"), translations=translations
    )
    assert taxonomy.find("BARCOS").id == "B"
    assert KnownValues.of(taxonomy).find("båter") == ["B"]
    export_taxonomy(tmp_path / f"again{suffix}", taxonomy)
    assert read_taxonomy(tmp_path / f"again{suffix}").version == taxonomy.version


def test_a_name_that_a_label_shares_with_its_only_child_means_the_child(tmp_path):
    text = "NAICS Code|Title\n11111|Bean Farming\n111110|Bean Farming"
    taxonomy = read_taxonomy(write_table(tmp_path / "labels.csv", text))
    assert (
        KnownValues.of(taxonomy).find("bean farming")
        == [taxonomy.find("bean farming").id]
        == ["111110"]
    )


@pytest.mark.parametrize(
    ("suffix", "syntax"), [(".ttl", "turtle"), (".rdf", "xml"), (".jsonld", "json-ld")]
)
def test_a_skos_scheme_is_read_in_each_syntax(tmp_path, suffix, syntax):
    from rdflib import Graph

    path = tmp_path / f"scheme{suffix}"
    Graph().parse(data=TURTLE).serialize(path, syntax)
    assert read_taxonomy(path).labels == CONCEPTS


def test_news_codes_json_is_read_by_its_qcodes(tmp_path):
    concepts = [
        {"uri": "u:1", "qcode": "t:1", "prefLabel": {"de": "Boote", "en-GB": "Boats"}},
        {"uri": "u:2", "qcode": "t:2", "definition": {"en-GB": "Cloth."}, "broader": ["u:1"]},
    ]
    (tmp_path / "codes.json").write_text(json.dumps({"conceptSet": concepts}, indent=1))
    assert read_taxonomy(tmp_path / "codes.json").labels == (
        Label("t:1", "Boats", translations={"de": "Boote"}),
        Label("t:2", "t:2", "t:1", "Cloth."),
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "Old Code,New Code,Name\n1,2,Boats", "could be a label's id: old_code, new_code"),
        ("t.csv", "Name,Email\nAda,ada@acme.example", "no column with the labels' ids"),
        ("t.csv", "Code,Name,Level\nB,Boats,1\nK,Kites,1\nS,Sails,2", "sorted by level"),
        ("t.ttl", "not turtle", "can't be read as SKOS"),
        ("t.xml", "<rss/>", "no SKOS scheme"),
        ("t.jsonld", '{"@context": ["context.jsonld"], "@graph": []}', "is not fetched"),
    ],
)
def test_a_file_that_is_no_taxonomy_is_refused_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(TagwellError, match=cause):
        read_taxonomy(tmp_path / name)


def test_names_that_may_stand_after_their_descriptions_are_not_guessed(tmp_path):
    file = tmp_path / "tracks.csv"
    file.write_text("Description,Theme,Code\nHacking and privacy,Trust,T1\nRetail banks,Money,T2\n")

    with pytest.raises(TagwellError, match="may be in 'theme' or in the description"):
        read_taxonomy(file)
