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
        ("株式会社さくら", "name:株式会社さくら"),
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


@pytest.mark.parametrize("name", ["Coca Cola Co.", "Cisco", "Brightwater Logistics Ltd"])
def test_a_form_and_a_page_give_one_id(company_names, with_catalog, name):
    [in_page] = linked(with_catalog, f"Shares of {name} rose on Monday.")
    [in_form] = linked(company_names, name.lower())
    assert in_form.id == in_page.id
