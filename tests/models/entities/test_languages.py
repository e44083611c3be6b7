"""Entities on pages that are not in English. No sentence here is among the shipped examples."""

import numpy as np
import pytest
import spacy

from tagwell_models.entities.catalog import CatalogEntry
from tagwell_models.entities.multilingual.refinement import refine_spans
from tagwell_models.entities.multilingual.sentences import parse, read_examples
from tagwell_models.entities.passage import Span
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


@pytest.mark.parametrize(
    "text",
    [
        "Die Wartung der Heizungsanlage übernimmt der Vermieter, die Kosten trägt der Mieter.",
        "Całością steruje system, który przewiduje, jakie produkty będą potrzebne.",
        "Авіаційна служба оприлюднила правила для безпілотників.",
        "وقال مدير هيئة المياه إن السدود لم تمتلئ منذ خمس سنوات.",
        "存储芯片厂商把更多产线转向高带宽内存。",
        "外婆坐在桂花树下，摇着蒲扇给我讲故事。",
        "통신사들은 기지국을 늘리고 단독 모드로 망을 전환할 계획이다.",
        "주파수 경매를 앞두고 이동통신 3사의 경쟁이 시작됐다.",
    ],
)
def test_a_text_with_no_name_has_no_entity(without_catalog, text):
    assert mentions(without_catalog, text) == set()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Kraków zbuduje nową linię tramwajową do lotniska.", {"Kraków"}),
        ("سافر أحمد حسن إلى باريس لحضور المؤتمر.", {"أحمد حسن", "باريس"}),
        ("김민수 씨는 지난주 부산에서 열린 회의에 참석했다.", {"김민수", "부산"}),
    ],
)
def test_a_name_needs_no_telling_capital(without_catalog, text, names):
    assert {name for name, _ in mentions(without_catalog, text)} == names


def test_a_thai_name_is_not_cut_inside_a_word(without_catalog):
    passage = without_catalog.splitter.split("🚆 กระทรวงคมนาคมเปิดเผยแผนสร้างทางรถไฟสายใหม่")
    [span] = refine_spans(passage, [Span(3, 14, "ORG", 1.0)], np.ones(len(passage.words)))
    assert passage.text[span.start : span.end] == "กระทรวงคมนาคม"


def test_a_language_that_the_encoder_lacks_gets_only_the_catalogue_s_names(open_entity_model):
    model = open_entity_model(ENTITIES, [CatalogEntry("toyota", "Toyota", types=("company",))])
    swahili = (
        "Wakazi wa kijiji hicho wamepokea gari jipya kutoka Toyota kwa ajili ya wagonjwa. "
        "Awamu ya pili ya mradi huo itaanza mwaka ujao. Zaidi ya watu elfu moja watanufaika."
    )
    found = model.predict([swahili, GERMAN])
    assert [entity.id for entity in found[0].entities] == ["toyota"]
    assert len(found[1].entities) == 3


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
