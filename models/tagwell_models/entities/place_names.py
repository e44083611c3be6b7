"""The usual other names of countries, which a catalogue seldom lists."""

from functools import cache

import pycountry

from tagwell_models.countries.iso import translators
from tagwell_models.entities.name_normalization import name_key

_SAME_PLACE = """
    United States, United States of America, US, USA, America
    United Kingdom, UK, Britain, Great Britain
    United Arab Emirates, UAE
    European Union, EU
    United Nations, UN
    China, People's Republic of China, PRC
    Netherlands, Kingdom of the Netherlands, Holland
    Russia, Russian Federation
    Soviet Union, USSR
    South Korea, Republic of Korea
    Ireland, Republic of Ireland
    Czech Republic, Czechia
    Turkey, Türkiye
    Ivory Coast, Côte d'Ivoire
    Myanmar, Burma
    New York City, NYC
"""
_ADJECTIVES = """
    Afghan Afghanistan, African Africa, Algerian Algeria, American US, Argentine Argentina,
    Argentinian Argentina, Asian Asia, Australian Australia, Austrian Austria,
    Bangladeshi Bangladesh, Belgian Belgium, Brazilian Brazil, British UK, Bulgarian Bulgaria,
    Canadian Canada, Chilean Chile, Chinese China, Colombian Colombia, Croatian Croatia, Cuban Cuba,
    Czech Czechia, Danish Denmark, Dutch Netherlands, Egyptian Egypt, Emirati UAE, English England,
    Estonian Estonia, Ethiopian Ethiopia, European Europe, Filipino Philippines, Finnish Finland,
    French France, German Germany, Ghanaian Ghana, Greek Greece, Hungarian Hungary,
    Icelandic Iceland, Indian India, Indonesian Indonesia, Iranian Iran, Iraqi Iraq, Irish Ireland,
    Israeli Israel, Italian Italy, Japanese Japan, Kenyan Kenya, Latvian Latvia, Lebanese Lebanon,
    Lithuanian Lithuania, Malaysian Malaysia, Mexican Mexico, Moroccan Morocco, Nigerian Nigeria,
    NorthKorean NorthKorea, Norwegian Norway, Pakistani Pakistan, Palestinian Palestine,
    Peruvian Peru, Polish Poland, Portuguese Portugal, Qatari Qatar, Romanian Romania,
    Russian Russia, Saudi SaudiArabia, Scottish Scotland, Serbian Serbia, Singaporean Singapore,
    Slovak Slovakia, Slovenian Slovenia, SouthAfrican SouthAfrica, SouthKorean SouthKorea,
    Soviet USSR, Spanish Spain, Swedish Sweden, Swiss Switzerland, Syrian Syria, Taiwanese Taiwan,
    Thai Thailand, Turkish Turkey, Ukrainian Ukraine, Venezuelan Venezuela, Vietnamese Vietnam,
    Welsh Wales, NewYork NYC
"""

_LOCALES = {"no": ["nb_NO"], "pt": ["pt_BR", "pt"], "zh": ["zh_HK", "zh_TW", "zh_CN"]}
"""The languages whose translations of ISO 3166 are not under their own code."""
_EVERYDAY_NAMES = {
    "US": "EUA, EE. UU., VS, ABD, США, アメリカ, アメリカ合衆国, أمريكا",
    "UK": "Großbritannien, Grã-Bretanha, Gran Bretaña, Grande-Bretagne, "
    "Великобритания, イギリス, بريطانيا",
    "South Korea": "한국, 韓国, 韩国, Südkorea, Coreia do Sul, Corea del Sur, Corée du Sud",
    "Russia": "Russland, Rusia, Russie, Rusland, Rosja, Rusya, Россия, ロシア, 러시아, روسيا",
}
"""What news in other languages writes in place of the official names."""

_GROUPS = [tuple(map(name_key, line.split(","))) for line in _SAME_PLACE.strip().splitlines()]
_GROUP_OF = {key: group for group in _GROUPS for key in group}
_PLACE_OF = dict(pair.lower().split() for pair in _ADJECTIVES.split(","))


def usual_key(key: str) -> str:
    """Return the key of a place's usual name, such as that of "United States" for "U.S."."""
    return _GROUP_OF.get(key, (key,))[0]


def other_keys(key: str) -> tuple[str, ...]:
    """Return the keys of the place that a name, or an adjective such as "French", stands for."""
    place = _PLACE_OF.get(key)
    if place:
        return _GROUP_OF.get(place, (place,))
    return _GROUP_OF.get(key, ())


def is_adjective(key: str) -> bool:
    return key in _PLACE_OF and key not in _us_states()


def is_place(key: str) -> bool:
    """Say whether this names a country or a US state, or is the adjective of a country."""
    return bool(other_keys(key)) or key in _countries() or key in _us_states()


def is_country(key: str) -> bool:
    return key in _countries()


def is_abroad(key: str) -> bool:
    """Say whether this is the name or adjective of a country other than the United States."""
    return is_place(key) and key not in _us_states() and "usa" not in other_keys(key)


def is_us_state(key: str) -> bool:
    # These three also stand in lists of cities and countries: "London, New York and Tokyo".
    return key in _us_states() and key not in ("newyork", "washington", "georgia")


@cache
def english_keys(language: str) -> dict[str, str]:
    """Map the keys of the countries' names in a language to those of their English names."""
    names = country_names(language).items()
    return {name_key(name): usual_key(name_key(english)) for name, english in names}


@cache
def country_names(language: str) -> dict[str, str]:
    """Map the countries' names in a language to their English names."""
    names = {
        name.strip(): english
        for english, listed in _EVERYDAY_NAMES.items()
        for name in listed.split(",")
    }
    for translate in translators("iso3166-1", _LOCALES.get(language, [language])):
        for country in pycountry.countries:
            english = getattr(country, "common_name", country.name)
            names[translate(country.name)] = english
            names[translate(english)] = english
    return names


@cache
def _countries() -> frozenset[str]:
    listed = (getattr(country, "common_name", country.name) for country in pycountry.countries)
    return frozenset([*map(name_key, listed), *_PLACE_OF.values()])


@cache
def _us_states() -> frozenset[str]:
    return frozenset(name_key(s.name) for s in pycountry.subdivisions if s.country_code == "US")
