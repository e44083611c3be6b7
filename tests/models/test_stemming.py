import pytest

from tagwell_models.stemming import SNOWBALL_ALGORITHMS, segment, stem, stems


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("en", "Invoices", "invoice"),
        (None, "Invoices", "invoice"),
        ("de", "Rechnungen", "Rechnung"),
        ("fr", "factures", "facture"),
        ("pl", "faktury", "faktura"),
        ("tr", "İşçiler", "işçi"),
        ("ar", "الكتاب،", "كِتَاب"),
        ("hi", "किताबें।", "किताब"),
        ("ko", "환불을", "환불"),
    ],
)
def test_inflected_forms_share_a_stem(language, one, other):
    assert stems(one, language) == stems(other, language)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("「銀行」の金利", ["銀行", "の", "金利"]),
        ("申请退款，SAP经理", ["申请", "退款", "sap", "经理"]),
        ("ฉันต้องการยกเลิก", ["ฉัน", "ต้องการ", "ยกเลิก"]),
        ("हिन्दी किताबें।", ["हिन्दी", "किताबें"]),
        ("Zoë’s C++ R&D", ["zoës", "c++", "r", "and", "d"]),
    ],
)
def test_words_are_found_in_any_script(text, expected):
    assert segment(text) == expected


def test_half_of_a_surrogate_pair_does_not_stop_the_stemmer():
    assert stems("invoices \ud83d")[0] == "invoic"


def test_every_listed_stemmer_exists_and_other_languages_keep_their_words():
    assert {stem("x", language) for language in SNOWBALL_ALGORITHMS} == {"x"}
    assert stem("books", "vi") == "books"
