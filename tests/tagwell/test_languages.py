"""Pages in other languages are extracted whole, and get the right topics or none."""

import json

import pytest

from tests.stack import json_lines

pytestmark = pytest.mark.models


PAGES = {
    "de": "Die Stadtwerke bauen einen großen Solarpark. Die Photovoltaikanlage liefert künftig Strom für zwölftausend Haushalte, und ein Speicher gleicht die Schwankungen aus.",  # noqa: E501
    "es": "La empresa construye un gran parque solar. Los paneles fotovoltaicos darán electricidad a doce mil hogares, y una batería compensará las variaciones del día.",  # noqa: E501
    "ru": "Компания строит большую солнечную электростанцию. Солнечные панели будут давать электричество двенадцати тысячам домов, а батарея сгладит колебания.",  # noqa: E501
    "ja": "電力会社は大規模な太陽光発電所を建設している。太陽光パネルは一万二千世帯に電気を供給し、蓄電池が出力の変動を補う。",  # noqa: E501
    "ar": "تبني الشركة محطة كبيرة للطاقة الشمسية. وستوفر الألواح الشمسية الكهرباء لاثني عشر ألف منزل، وستعوض بطارية تقلبات الإنتاج.",  # noqa: E501
    "hi": "कंपनी एक बड़ा सौर ऊर्जा संयंत्र बना रही है। सौर पैनल बारह हज़ार घरों को बिजली देंगे, और एक बैटरी उत्पादन के उतार-चढ़ाव को संभालेगी।",  # noqa: E501
}
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TAXONOMY = """
- {id: solar, name: Solar power, description: "Solar panels, solar farms and photovoltaic electricity."}
- {id: football, name: Football, description: "Football clubs, matches, players and leagues."}
- {id: banking, name: Banking, description: "Banks, loans, deposits and interest rates."}
"""  # noqa: E501


def enrich(tagwell):
    def html(language, text):
        # The declared charset is a leftover: the text is already decoded.
        head = f'<html lang="{language}"><head><meta charset="iso-8859-1"></head>'
        return f"{head}<body><nav><a href='/'>Home</a></nav><article><p>{text}</p></article></body>"

    rows = [{"url": f"https://news.example/{x}", "html": html(x, y)} for x, y in PAGES.items()]
    done = tagwell("enrich", "pages", "-", input="\n".join(map(json.dumps, rows)))
    events = json_lines(done.stdout)
    assert [event["record"]["text"] for event in events] == list(PAGES.values())
    return events


def test_the_defaults_give_each_page_its_language_and_its_topic(tagwell):
    events = enrich(tagwell)
    assert [event["language"] for event in events] == list(PAGES)
    for event in events:
        assert event["tags"]["topics"]["labels"][0]["id"] == "solar"


def test_a_multilingual_encoder_alone_gives_the_right_topic(tagwell, home):
    home.mkdir()
    (home / "few.yaml").write_text(TAXONOMY)
    task = {"stream": "pages", "taxonomy": "few.yaml", "multi_label": True}
    settings = {"models": {"encoder": MULTILINGUAL}, "tasks": {"topics": task}}
    (home / "tagwell.yaml").write_text(json.dumps(settings))
    for event in enrich(tagwell):
        assert [label["id"] for label in event["tags"]["topics"]["labels"]] == ["solar"]
