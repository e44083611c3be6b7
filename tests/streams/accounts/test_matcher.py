import pytest

from benchmarks.accounts.quality import score, tagwell_answers
from benchmarks.accounts.tuning_set import load_tuning_set
from tagwell_streams.accounts import blocking
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.company_index import CompanyIndex
from tagwell_streams.accounts.domains import work_domain
from tagwell_streams.accounts.matcher import match_company
from tagwell_streams.accounts.names import parse_name

COMPANIES, REGISTRANTS = load_tuning_set()


def index_of(companies):
    index = CompanyIndex()
    for company in companies:
        index.add(company["id"], company)
    return index


@pytest.fixture(scope="module")
def index():
    return index_of(COMPANIES)


def test_the_tuning_set_has_no_wrong_match_and_few_missed_ones():
    scores = score(tagwell_answers(COMPANIES, REGISTRANTS), REGISTRANTS)
    assert scores["precision"] == 1
    assert scores["recall"] >= 0.98


def test_the_order_of_the_companies_changes_no_match(index):
    backwards = index_of(reversed(COMPANIES))
    for row in REGISTRANTS:
        query = row["company"], row["email"]
        assert match_company(*query, index) == match_company(*query, backwards)


@pytest.mark.parametrize(
    ("name", "address", "company", "matched_by"),
    [
        (None, "a@mail.brightwaterlogistics.com", "brightwater", "domain"),
        ("Brightwater Logistics LLC", "a@gmail.com", "brightwater", "name"),
        ("Pinecrest Diagnostics", None, "lumora", "alias"),
        ("NAMC", None, "nwam", "acronym"),
        ("Brigthwater Logistics", None, "brightwater", "spelling"),
        ("Технопласт", None, "tekhno", "spelling"),
        ("Wren Analytics", "a@kestrel.com", "wren", "name"),
    ],
)
def test_a_match_says_what_it_rests_on(index, name, address, company, matched_by):
    match = match_company(name, address, index)
    assert (match.company.id, match.matched_by) == (company, matched_by)


@pytest.mark.parametrize(
    "text",
    [
        *("a@gmail.com", "sfr.fr", "i.softbank.jp", "yahoo.com.ar", "yopmail.com", "", "[", "x"),
        *("gmail.con", "hotmail.cmo", "outloook.com", "yahooo.com", "nhs.net", "acme.pec.it"),
    ],
)
def test_a_consumer_domain_or_no_domain_is_no_work_domain(text):
    assert work_domain(text) is None


@pytest.mark.parametrize("host", ["grail.com", "gail.co.in", "incloud.de", "acme.onmicrosoft.com"])
def test_a_firm_that_resembles_a_mail_service_or_is_its_tenant_has_its_own_domain(host):
    assert work_domain(f"a@{host}").registrable == host


@pytest.mark.parametrize(
    ("record", "name", "address", "is_match"),
    [
        ({"name": "Bank of Ireland"}, "Bank of Iceland", None, False),
        ({"name": "Tarnwick Marine"}, "Tarnwick Marine Credit Union", None, False),
        ({"name": "Self-employed"}, "Self Employed Designer", None, False),
        ({"name": "University of Ash", "domain": "ash.edu"}, "Ash University", "wu.edu", False),
        ({"name": "Morlay", "aliases": "Kedgwin, Tarnwick"}, "Tarnwick", None, True),
        ({"name": "Morlay", "aliases": "Barrow, Finch & Keane"}, "Finch Keane", None, False),
        ({"name": "Morlay", "aliases": ["Kedgwin", "Inc."]}, "Inc.", None, False),
        ({"name": "Nordische Telekom", "domain": "telekom.example"}, "Telekom", None, True),
        ({"name": "蓝桥技术", "domain": "bluspan.cn"}, "Bluspan Technologies", None, True),
        ({"name": "Bluspan Air", "domain": "bluspan.cn"}, "Bluspan Technologies", None, False),
        ({"name": "TKW Morlay", "domain": "tm.example"}, "TKW", "tkwmorlay.com", True),
        ({"name": "上海明华科技有限公司"}, "上海明华科技", "a@qq.com", True),
        ({"name": "上海明华科技有限公司"}, "上海明华", None, True),
        ({"name": "上海明华科技有限公司"}, "明华科技", None, True),
        ({"name": "上海明华科技有限公司"}, "北京明华科技", None, False),
        ({"name": "上海明华科技"}, "上海明华科技有限公司", None, True),
        ({"name": "深圳市明华科技有限公司"}, "深圳明华科技", None, True),
        ({"name": "深圳市明华科技有限公司"}, "深圳市明华科技", None, True),
        ({"name": "成都明华科技有限公司"}, "成都明华科技", None, True),
        ({"name": "北京银行股份有限公司"}, "北京银行", None, True),
        ({"name": "北京银行股份有限公司"}, "上海银行股份有限公司", None, False),
        ({"name": "Köhlerhaus Bau"}, "Fa. Köhlerhaus Bau", None, True),
    ],
)
def test_near_names_are_told_apart(record, name, address, is_match):
    assert bool(match_company(name, address, index_of([record | {"id": "1"}]))) == is_match


@pytest.mark.parametrize("parent", ["NULL", "N/A", "-", 0, "000000000000000AAA"])
def test_a_placeholder_for_no_parent_makes_no_group(parent):
    names = ("Kedgwin", "Morlay")
    index = index_of({"id": x, "name": x, "domain": f"{x}.com", "parent_id": parent} for x in names)
    assert match_company("Morlay", "kedgwin.com", index).company.id == "Kedgwin"


def test_a_shared_domain_goes_to_the_record_that_it_is_named_after():
    names = ("Morlay (old)", "Morlay UK Ltd", "Morlay GmbH")
    index = index_of({"id": name, "name": name, "domain": "morlay.com"} for name in names)
    assert match_company(None, "morlay.com", index).company.id == "Morlay GmbH"


def test_a_university_in_the_free_mail_list_is_a_work_domain():
    assert work_domain("a@u.nus.edu.sg").registrable == "nus.edu.sg"


@pytest.mark.parametrize("brand", ["Torvi", "Palindra", "Belorvanit", "Mandrivoltapurisk"])
def test_every_single_edit_after_the_first_letter_shares_a_blocking_key(brand):
    keys = blocking.company_keys(Company("1", brand))
    for at in range(1, len(brand)):
        head = brand[:at]
        edits = [brand[at + 1 :], f"g{brand[at:]}", f"g{brand[at + 1 :]}"]
        edits.append(brand[at : at + 2][::-1] + brand[at + 2 :])
        for tail in edits:
            assert keys.keys() & blocking.fuzzy_keys(parse_name(head + tail)), head + tail


def test_a_group_with_many_subsidiaries_on_one_domain_keeps_its_top_and_each_name():
    group = [{"id": "z", "name": "Zenova Holding", "domain": "zenova.com"}]
    for n in range(100):
        group.append({"id": str(n), "name": f"Unit {n}", "domain": "zenova.com", "parent_id": "z"})
    index = index_of(group)
    assert match_company(None, "zenova.com", index).company.id == "z"
    assert match_company("Unit 99", "zenova.com", index).company.id == "99"


def test_odd_records_and_a_cycle_of_parents_do_no_harm():
    index = index_of(
        [
            {"id": "a", "name": "Alderon", "domain": "xq.com", "parent_id": "b", "aliases": 7},
            {"id": "b", "name": "Borvik", "domain": "xq.com", "parent_id": "a", "aliases": [{}]},
            {"id": "c", "name": "!!!", "domain": "http://[", "parent_id": []},
            {"id": "d", "domain": "nameless-firm.com"},
        ]
    )
    assert match_company("Borvik", "xq.com", index).company.id == "b"
    assert match_company("!!!", None, index) is None
    assert match_company("word " * 5000, "nameless-firm.com", index).company.id == "d"


def test_a_parent_is_in_the_same_id_source():
    assert Company.of("crm:2", {"parent_id": 1, "id_source": "crm"}).parent_id == "crm:1"
