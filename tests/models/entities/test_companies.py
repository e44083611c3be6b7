import pytest

pytestmark = pytest.mark.models


def linked(model, value):
    [found] = model.predict([value])
    return found.entities


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("coca cola co", "coca-cola"),
        ("COCA-COLA", "coca-cola"),
        ("coke", "coca-cola"),
        ("nestle sa", "nestle"),
        ("johnson and johnson", "jnj"),
        ("wendys", "wendys"),
        ("target", "target"),
        ("apple", "apple"),
        ("mercury", "fintech"),
        ("cisco", "cisco"),
        ("3m", "3m"),
        ("Shopify Inc.", "shopify"),
        ("shopify.com", "shopify"),
        ("Jordan", "name:jordan"),
        ("Athens", "name:athens"),
        ("Emmanuel Macron", "name:emmanuelmacron"),
        ("Merck", "name:merck"),
        ("Foo Works GmbH & Co. KG", "name:fooworks"),
        ("KPMG", "name:kpmg"),
        ("株式会社さくら", "name:さくら"),
    ],
)
def test_a_value_is_one_organisation(company_names, value, expected):
    [entity] = linked(company_names, f" {value} ")
    assert (entity.id, entity.type, entity.spans) == (expected, "ORG", ((1, 1 + len(value)),))
    assert entity.linked != expected.startswith("name:")


@pytest.mark.parametrize(
    "value",
    ["", " - ", "N/A", "none", "Self-Employed", "student", "Freelance / Student", "asdf", "12345"],
)
def test_junk_is_no_company(company_names, value):
    assert linked(company_names, value) == ()


@pytest.mark.parametrize(
    "value",
    [
        *["freiberuflich", "Freiberufler/in", "SELBSTSTÄNDIG", "Étudiant(e)", "Auto entrepreneur"],
        *["Autónomo/a", "Libera professionista", "ZZP'er", "Öğrenci", "Самозанятый", "عمل حر"],
        *["自由职业", "フリーランス", "프리랜서", "ฟรีแลนซ์", "Rentnerin / privat"],
    ],
)
def test_having_no_company_is_understood_in_other_languages(company_names, value):
    assert linked(company_names, value) == ()


@pytest.mark.parametrize("value", ["Freiberuflich GmbH", "Privat Brauerei", "Smith&notes; Sons"])
def test_a_name_that_only_resembles_an_answer_or_an_escape_is_kept(company_names, value):
    assert [entity.name for entity in linked(company_names, value)] == [value]


@pytest.mark.parametrize(
    ("value", "same"),
    [
        ("Fjordlab AB (publ)", "Fjordlab"),
        ("PT. Sinar Kelapa (Persero) Tbk", "Sinar Kelapa"),
        ('АО "Полярис"', "Полярис"),
        ("UAB Gintaro Kelias", "Gintaro Kelias"),
        ("Fjordlab AS", "Fjordlab A/S"),
        ("Fjordlab OÜ", "Fjordlab ehf."),
        ("Vetrano SpA", "Vetrano S.n.c."),
        ("Lumo Sp. z o.o. sp.k.", "Lumo"),
        ("Lumo S.A. de C.V.", "Lumo EURL"),
        ("Lumo UG (haftungsbeschränkt)", "Lumo Aktiengesellschaft"),
        ("Ege Tekstil San. ve Tic. Ltd. Şti.", "Ege Tekstil A.Ş."),
        ("さくら電機株式会社", "(株)さくら電機"),
        ("远航物流股份有限公司", "远航物流"),
        ("주식회사 한빛", "㈜한빛"),
        ("شركة النخيل ذ.م.م", "النخيل"),
        ("Hale &amp; Daughters", "Hale & Daughters"),
        ("O&#39;Dowd Ltd", "O'Dowd"),
    ],
)
def test_legal_forms_and_escapes_change_no_id(company_names, value, same):
    [first], [second] = linked(company_names, value), linked(company_names, same)
    assert first.id == second.id


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Harbour Spa", "name:harbourspa"),
        ("Ashby Private", "name:ashbyprivate"),
        ("Fjordlab UK", "name:fjordlabuk"),
        ("Tours Unlimited", "name:toursunlimited"),
        ("PT Solutions", "name:ptsolutions"),
        ("SAS Institute", "name:sasinstitute"),
        ("U.S.C.", "name:usc"),
        ("4&20", "name:4and20"),
        ("Prudential plc", "name:prudentialplc"),
        ("Target Pty Ltd", "name:targetptyltd"),
        ("Nestle Ltd", "nestle"),
    ],
)
def test_a_word_that_tells_companies_apart_is_kept(company_names, value, expected):
    assert [entity.id for entity in linked(company_names, value)] == [expected]


def test_an_email_address_is_no_company(company_names):
    assert linked(company_names, "ana.ruiz@fjordlab.example") == ()


@pytest.mark.parametrize("name", ["Coca Cola Co.", "Cisco", "Brightwater Logistics Ltd"])
def test_a_form_and_a_page_give_one_id(company_names, with_catalog, name):
    [in_page] = linked(with_catalog, f"Shares of {name} rose on Monday.")
    [in_form] = linked(company_names, name.lower())
    assert in_form.id == in_page.id
