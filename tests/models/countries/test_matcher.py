import pycountry
import pytest
from babel import Locale, localedata
from babel.languages import get_official_languages

from tagwell_models.countries import CountryMatcher, country_taxonomy
from tagwell_models.taxonomy.tree import Label, Taxonomy

SPELLINGS = {
    "BR": ["Brasil", "Sao Paulo"],
    "CA": ["CA", "Toronto, CA", "London, Ontario", "Canda"],
    "CD": ["Congo, Democratic Republic of the", "Zaire", "DRC"],
    "CH": ["Switz.", "Schweiz", "Swiss"],
    "CI": ["cote divoire", "Ivory Coast"],
    "DE": ["Deutschland", "🇩🇪", "Germnay", "DE - Germany", "Berlin, DE", "Bayern", "deu"],
    "FR": ["Lyon, France", "Trifouilly, France", "Paris"],
    "GB": ["UK", "u.k.", "England, UK", "N. Ireland", "N. England", "UK (London)", "United Kindom"],
    "GE": ["Georgia", "Tbilisi, Georgia"],
    "HK": ["Hongkong", "Hong Kong, China"],
    "HT": ["probably Haiti"],
    "IN": ["भारत", "Bombay", "Inida"],
    "IS": ["Ísland"],
    "JP": ["日本"],
    "KN": ["St. Kitts & Nevis"],
    "NA": ["NA"],
    "NZ": ["N. Zealand"],
    "PG": ["Papua New Giunea"],
    "SS": ["S. Sudan", "Sudan, South"],
    "TZ": ["N. Tanzania"],
    "US": ["U.S.A.", "Austin, TX", "Atlanta, Georgia", "New Mexico", "Paris, Texas", "New Jersey"],
}
OTHER_SPELLINGS = {
    "AE": ["الامارات", "Utd Arab Emir.", "Zjednoczone Emiraty Arabskie"],
    "CA": ["Kelowna, CA"],
    "CF": ["Cent. Afr. Rep."],
    "CN": ["中国北京", "我来自中国", "Çin"],
    "DE": ["Kassel, DE", "ドイツ在住", "독일", "المانيا", "Niemcy"],
    "DO": ["Rep. Dominicana", "Rép. dominicaine"],
    "GB": ["İngiltere", "Norfolk, UK", "بريطانيا"],
    "GE": ["Kutaisi, Georgia"],
    "GQ": ["Equat Guinea"],
    "NF": ["Norfolk Island"],
    "SX": ["St. Maarten"],
    "US": [
        "Holland, Michigan",
        "Peru, IN",
        "Dover, DE 19901",
        "Springfield, IL",
        "Fresno CA",
        "ABD",
    ],
    "XK": ["Kosovo", "Kosova", "XK", "🇽🇰", "科索沃"],
}
LOCAL_SPELLINGS = {
    "AT": ["Oesterreich", "Graz, OESTERREICH"],
    "BR": ["Brasil - SP", "Brasil, SC", "SP/Brasil", "brasil (rj)"],
    "CH": ["Schwiez", "Zuerich"],
    "CR": ["CR"],
    "CZ": ["ČR", "čr", "C\u030cR", "Kolín, ČR"],
    "DK": ["Daenemark"],
    "FI": ["Kuopio, Suomi"],
    "HK": ["HK SAR", "HK S.A.R."],
    "HU": ["Magyarorszgá"],
    "IN": ["India - TN"],
    "IR": ["ایران"],
    "JP": ["ประเทศญี่ปุ่น"],
    "LA": ["ປະເທດລາວ"],
    "PL": ["PL based"],
    "TH": ["ประเทศไทย"],
    "US": ["Brazil, IN"],
}


@pytest.fixture(scope="module")
def matcher():
    return CountryMatcher(country_taxonomy())


def accepted(matcher, text):
    return [candidate.id for candidate in matcher.match(text) if candidate.confidence >= 0.9]


def test_the_starter_taxonomy_has_every_country_under_an_everyday_name():
    taxonomy = country_taxonomy()
    assert {label.id for label in taxonomy} == {"XK", *(c.alpha_2 for c in pycountry.countries)}
    assert [taxonomy[code].name for code in ("KR", "RU", "NO")] == [
        "South Korea",
        "Russia",
        "Norway",
    ]


def test_every_iso_name_and_code_is_accepted_as_its_country(matcher):
    for country in pycountry.countries:
        for text in (country.name, country.alpha_2, country.alpha_3):
            # ISO's short name for the Republic of the Congo is one that people use for both.
            assert text == "Congo" or accepted(matcher, text) == [country.alpha_2], text


@pytest.mark.parametrize(
    ("code", "text"),
    [
        (c, t)
        for table in (SPELLINGS, OTHER_SPELLINGS, LOCAL_SPELLINGS)
        for c in table
        for t in table[c]
    ],
)
def test_a_country_is_accepted_as_people_write_it(matcher, code, text):
    assert accepted(matcher, text) == [code]


@pytest.mark.parametrize(
    "text",
    [
        *["Germany/Austria", "US & UK", "Kenya or somewhere", "not US", "Europe / USA", "Congo"],
        *["Europe", "South America", "New Guinea", "Gulf of Mexico", "Sea of Japan", "Some Island"],
        *["Switzerland / FR", "no Italy", "Southern CA"],
        *["n/a", "N.A.", "na", "none", "-", "", "asdf", "12345", "contact us", "Head of IT"],
        *[
            "jordan@example.com",
            "Nigera",
            "Norfolk",
            "Texas, Mexico",
            "Nowhereville, DE",
            "France " * 100,
        ],
    ],
    ids=lambda text: text[:20],
)
def test_several_countries_regions_seas_and_junk_are_not_accepted(matcher, text):
    assert accepted(matcher, text) == []


@pytest.mark.parametrize("language", "en de fr es pt it nl pl tr ar zh ja ko".split())  # noqa: SIM905
def test_every_country_is_accepted_in_the_languages_of_the_forms(matcher, language):
    names = Locale(language).territories
    missed = [
        names[label.id]
        for label in country_taxonomy()
        if accepted(matcher, names[label.id]) != [label.id]
    ]
    # Each of these also means another place.
    assert set(missed) <= {"Congo", "Guiana", "Norfolk"}


def test_every_country_is_accepted_in_its_own_languages(matcher):
    names = {
        (Locale.parse(language).territories.get(label.id), label.id)
        for label in country_taxonomy()
        for language in get_official_languages(label.id, de_facto=True)
        if localedata.exists(language)
    }
    missed = {name for name, code in names if name and accepted(matcher, name) != [code]}
    assert len(names) > 250
    assert missed == set()


def test_each_of_several_countries_is_a_candidate(matcher):
    candidates = matcher.match("Spain or Portugal")
    assert {candidate.id for candidate in candidates} == {"ES", "PT"}
    assert sum(candidate.confidence for candidate in candidates) <= 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Deutschland", ["1"]),  # by its name
        ("Head office", ["1"]),  # the taxonomy's own alias
        ("Paris, France", ["FRA"]),  # by an id that is a code
        ("Amsterdam", ["benelux"]),  # by an alias that is a country
        ("Vienna, Austria", ["AU"]),  # the name counts for more than an id that is another code
        ("Australia", []),
        ("Africa", ["AF"]),
        ("Afghanistan", []),
        ("Conakry, Guinea, West Africa", ["gn"]),
        ("Guinea-Bissau", []),  # not in the taxonomy, and not Guinea either
        ("Cardiff, Wales", ["wales"]),
        ("Dayton, Ohio", ["ohio"]),
        ("England", []),
        ("Pristina, Kosovo", ["xk"]),
    ],
)
def test_a_users_taxonomy_may_have_other_ids_and_groups(text, expected):
    labels = [
        Label("AF", "Africa"),
        Label("gn", "Guinea", "AF"),
        Label("1", "Germany", aliases=("Head office",)),
        Label("FRA", "Sales area 2"),
        Label("benelux", "Benelux", aliases=("Belgium", "Netherlands", "Luxembourg")),
        Label("AU", "Austria"),
        Label("wales", "Wales"),
        Label("ohio", "Ohio"),
        Label("xk", "Kosovo"),
    ]
    assert accepted(CountryMatcher(Taxonomy(labels)), text) == expected


@pytest.mark.parametrize(
    "text",
    ["Amérique du Sud", "Amérique latine", "Güney Amerika", "Ameryka Łacińska", "南アメリカ"],
)
def test_a_continent_is_no_country_in_any_language(text):
    assert accepted(CountryMatcher(country_taxonomy()), text) == []
