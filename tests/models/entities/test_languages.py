"""Entities on pages that are not in English. No sentence here is among the shipped examples."""

import pytest
import spacy

from tagwell_models.entities.catalog import CatalogEntry
from tagwell_models.entities.multilingual.sentences import parse, read_examples
from tagwell_models.interface import ENTITIES

pytestmark = pytest.mark.models

GERMAN = "Die Ingenieurin Sabine Keller wechselt im Frühjahr von Toyota zu einer Werft in Bremen."


def mentions(model, text):
    [found] = model.predict([text])
    return {(text[a:b], entity.type) for entity in found.entities for a, b in entity.spans}


@pytest.mark.parametrize(
    ("text", "person", "company", "place"),
    [
        (GERMAN, "Sabine Keller", "Toyota", "Bremen"),
        (
            "O engenheiro Paulo Mendes trabalha para a empresa Siemens e vai morar em Curitiba.",
            *("Paulo Mendes", "Siemens", "Curitiba"),
        ),
        (
            "Ingenjören Karin Berglund arbetar på företaget Spotify och bor i Malmö.",
            *("Karin Berglund", "Spotify", "Malmö"),
        ),
        ("工程师王小明离开了微软，明年将搬到成都。", "王小明", "微软", "成都"),
        (
            "技術者の山田太郎さんはトヨタの社員で、来年名古屋に引っ越す。",
            "山田太郎",
            "トヨタ",
            "名古屋",
        ),
    ],
)
def test_names_are_found_and_nouns_are_not(without_catalog, text, person, company, place):
    assert mentions(without_catalog, text) == {(person, "PER"), (company, "ORG"), (place, "LOC")}


def test_a_text_with_no_name_has_no_entity(without_catalog):
    text = "Die Wartung der Heizungsanlage übernimmt der Vermieter, die Kosten trägt der Mieter."
    assert mentions(without_catalog, text) == set()


@pytest.mark.parametrize(
    "text",
    [
        "Die Ausfuhren nach Norwegen sind im vergangenen Jahr gestiegen.",
        "ノルウェーへの輸出は昨年増えました。",
        "지난해 노르웨이에서 수입이 늘었다.",
        "ปีที่แล้วการส่งออกไปนอร์เวย์เพิ่มขึ้น",
    ],
)
def test_a_country_has_one_id_in_every_language(without_catalog, text):
    [found] = without_catalog.predict([text])
    assert [(entity.id, entity.type) for entity in found.entities] == [("name:norway", "LOC")]


def test_the_catalogue_is_matched_where_there_are_no_spaces(open_entity_model):
    names = {"cloud": "青云办公", "pen": "あおぞらペン", "way": "바른길", "thai": "น้ำใส"}
    catalog = [CatalogEntry(key, name, types=("product",)) for key, name in names.items()]
    model = open_entity_model(ENTITIES, catalog)

    def linked(text):
        entities = model.linker.link(model.splitter.split(text), [])
        return [(entity.id, text[slice(*entity.spans[0])]) for entity in entities]

    assert linked("我们都在用青云办公开会。") == [("cloud", "青云办公")]
    assert linked("新しいあおぞらペンを買った。") == [("pen", "あおぞらペン")]
    assert linked("우리는 바른길에서 주문했다.") == [("way", "바른길")]
    assert linked("ฉันซื้อน้ำใสทุกวัน") == [("thai", "น้ำใส")]
    assert linked("우리는 올바른길을 찾았다.") == []


def test_a_language_can_have_its_own_spacy_pipeline(open_entity_model, tmp_path):
    nlp = spacy.blank("de")
    nlp.add_pipe("entity_ruler").add_patterns([{"pattern": "Werft", "label": "FAC"}])
    nlp.to_disk(tmp_path)
    model = open_entity_model(ENTITIES, [], ner_by_language={"de": f"spacy:{tmp_path}"})
    assert mentions(model, GERMAN) == {("Werft", "LOC")}
    assert mentions(model, "She has moved to Bremen with her family.") == {("Bremen", "LOC")}


def test_with_no_multilingual_encoder_only_the_catalogue_is_matched(open_entity_model):
    catalog = [CatalogEntry("toyota", "Toyota", types=("company",))]
    model = open_entity_model(ENTITIES, catalog, multilingual_encoder=None)
    assert mentions(model, GERMAN) == {("Toyota", "ORG")}


def test_every_mark_in_the_examples_is_well_formed():
    for sentences in read_examples().values():
        assert not {"[", "]"} & set("".join(parse(marked).text for marked in sentences))
