from collections import Counter

import pytest

from tagwell_models.entities.name_ids import company_id
from tagwell_models.results import FoundEntity
from tagwell_streams.accounts.directory import Directory
from tagwell_streams.accounts.resolver import Affiliation


def accounts(people, companies=()):
    """Return the account id of each person, who is a typed name and a domain."""
    directory = Directory()
    for company in companies:
        directory.companies.add(company["id"], company)
    affiliations = [
        Affiliation.of(name and FoundEntity(company_id(name), name, "ORG", False, ()), name, domain)
        for name, domain in people
    ]
    found = directory.match_all(Counter(affiliations))
    return [found[each] and found[each].id for each in affiliations]


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("Tarnwick Marine", "tarnwick.com"),
        ("Blue Fen Logistics", "bfl-group.de"),
        ("Köhlerhaus Bau", "koehlerhaus.de"),
        ("Техносфера", "tekhnosfera.ru"),
        ("蓝桥科技", "lanqiao.cn"),
    ],
)
def test_one_person_links_a_name_to_a_domain_that_fits_it(name, domain):
    found = accounts([(None, f"mail.{domain}"), (name, None), (name, domain)])
    assert found == [company_id(name)] * 3


@pytest.mark.parametrize(
    ("name", "domain"),
    [("Tarnwick Marine Ltd", "mail.tarnwick-marine.co.uk"), ("Köhlerhaus", "koehlerhaus.de")],
)
def test_a_name_and_the_domain_that_spells_it_are_one_account_though_nobody_gave_both(name, domain):
    assert accounts([(None, domain), (name, None)]) == [company_id(name)] * 2


def test_a_domain_is_not_joined_to_a_name_that_is_short_generic_or_known_at_another_domain():
    for name in ("TKW", "Logistics"):
        domain = f"{name.lower()}.com"
        assert accounts([(None, domain), (name, None)])[0] == f"domain:{domain}"
    people = [(None, "morlay.org"), ("Morlay", None)]
    assert accounts([*people, ("Morlay", "morlay.com")])[0] == "domain:morlay.org"
    record = {"id": "1", "name": "Morlay", "domain": "morlay.com"}
    assert accounts(people, [record]) == ["domain:morlay.org", "company:1"]


def test_the_spellings_at_one_domain_are_one_account():
    people = [
        ("Tarnwick", "tarnwick.com"),
        ("Tarnwick Marine", "tarnwick.com"),
        ("Tarnwick Marine", None),
        (None, "tarnwick.com"),
    ]
    assert set(accounts(people)) == {"name:tarnwick"}


def test_a_consultant_joins_no_two_firms():
    people = [("Tarnwick", "kedgwin.com"), ("Morlay", "kedgwin.com"), (None, "kedgwin.com")]
    assert accounts(people) == ["name:tarnwick", "name:morlay", "domain:kedgwin.com"]
    assert accounts(people[1:]) == ["name:morlay", "domain:kedgwin.com"]


def test_a_client_stays_apart_from_the_agency_whose_address_names_it():
    people = [("Kedgwin", "kedgwin.com"), *[("Morlay", "kedgwin.com")] * 3, ("Morlay", None)]
    found = accounts([*people, (None, "kedgwin.com")])
    assert found == ["name:kedgwin", *["name:morlay"] * 4, "name:kedgwin"]


def test_two_people_link_a_name_to_a_domain_that_is_unlike_it():
    people = [("山吹製作所", "ymbk.co.jp")] * 2 + [(None, "ymbk.co.jp")]
    assert set(accounts(people)) == {"name:山吹製作所"}


def test_a_colleague_brings_the_others_to_a_company_record():
    no_domain = {"id": "1", "name": "Blue Fen Logistics"}
    people = [("Blue Fen Logistics", "bfl.com"), (None, "bfl.com")]
    assert accounts(people, [no_domain]) == ["company:1"] * 2
    other_name = {"id": "2", "name": "TM Holding", "domain": "tarnwick.com"}
    people = [("Tarnwick Marine", "tarnwick.com"), ("Tarnwick Marine", None)]
    assert accounts(people, [other_name]) == ["company:2"] * 2


def test_a_colleague_does_not_settle_a_name_that_two_records_have():
    records = [{"id": end, "name": "Morlay", "domain": f"morlay.{end}"} for end in ("com", "org")]
    found = accounts([("Morlay", "morlay.com"), ("Morlay", None)], records)
    assert found == ["company:com", "name:morlay"]


def test_a_colleague_does_not_settle_a_domain_that_two_records_have():
    records = [{"id": x, "name": f"Morlay {x}", "domain": "morlay.com"} for x in ("Rail", "Ports")]
    found = accounts([("Morlay Rail", "morlay.com"), (None, "morlay.com")], records)
    assert found == ["company:Rail", "domain:morlay.com"]


def test_a_consumer_domain_is_no_account_and_links_nobody():
    people = [("Orange", "orange.fr"), ("Orange", "orange.fr"), (None, "orange.fr")]
    assert accounts(people) == ["name:orange", "name:orange", None]
