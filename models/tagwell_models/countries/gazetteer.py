"""Every known spelling of a place, and the countries that it may mean."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import pycountry
from more_itertools import map_reduce

from tagwell_models.countries import iso
from tagwell_models.countries.place_normalization import (
    initials,
    place_key,
    place_words,
    with_digraphs,
)

# Subdivisions in all languages would take seconds to load, and people seldom translate them.
_SUBDIVISION_LANGUAGES = ("en", "de", "es", "fr", "it")
_MAIN_LANGUAGES = (
    "de",
    "es",
    "fr",
    "it",
    "nl",
    "pt",
    "pt_BR",
    "pl",
    "tr",
    "ar",
    "zh_CN",
    "ja",
    "ko",
)
_CLDR_LOCALES = (
    *("en", "de", "es", "fr", "it", "nl", "pt", "pt_PT", "pl", "tr"),
    *("ar", "zh", "zh_Hant", "ja", "ko"),
)
# Where people write their state in place of their country, or its code after their town.
_FEDERATIONS = ("US", "CA", "AU")


class PlaceKind(IntEnum):
    """The kind of a place. Where a text names several countries, the higher kind decides."""

    REGION = 0
    OBSCURE = 1
    """One of thousands of subdivisions or rare translations: it may be a word by accident."""
    DEMONYM = 2
    CITY = 3
    STATE = 4
    COUNTRY = 5


class Place(NamedTuple):
    kind: PlaceKind
    probabilities: dict[str, float]
    """The probability of each country, for a text that is only this name."""


class Gazetteer:
    """Holds places by the key of their name. A name in two sources belongs to the first."""

    def __init__(self) -> None:
        data = iso.places()
        self.filler = frozenset(iso.listed(data["filler"]))
        self.junk = frozenset(map(place_key, iso.listed(data["junk"])))
        self.sovereigns = dict(_section("territories"))
        self.codes = {c.alpha_2: c.alpha_2 for c in pycountry.countries}
        self.codes |= {c.alpha_3: c.alpha_2 for c in pycountry.countries}
        self.codes |= {"UK": "GB", "GER": "DE", "SUI": "CH", "NED": "NL", "XK": "XK", "XKX": "XK"}
        # As a name it would lose its accent, and be Costa Rica's code.
        self.codes["ČR"] = "CZ"
        self.subdivision_codes = {(country, code) for _, country, code in iso.subdivisions()}
        self.us_states: dict[str, str] = {}
        """The code of each US state, by the key of its name and of its code."""
        self.state_codes: dict[str, set[str]] = defaultdict(set)
        self.places = {
            place_key(name): Place(
                PlaceKind.COUNTRY, {code: float(p) for code, p in probabilities.items()}
            )
            for name, probabilities in data["shared"].items()
        }
        self._add_well_known()
        self._add(iso.endonyms(), PlaceKind.COUNTRY, probability=0.98)
        self.often_misspelled = [
            name for name in self.places if name.isascii() and name not in self.filler
        ]
        """The names against which a typo is looked for."""
        self.country_words = map_reduce(
            ((place_words(name), code) for name, code in _english_names()),
            lambda country: initials(country[0]),
        )
        """The words and the code of each country's name, by its initials, for abbreviations."""
        self._add(iso.everyday_names(_CLDR_LOCALES), PlaceKind.COUNTRY, probability=0.98)
        self._add_translations(_MAIN_LANGUAGES, PlaceKind.COUNTRY, probability=0.98)
        # Or "Amérique du Sud" would be the US, with two words of filler.
        for name in iso.region_names(_CLDR_LOCALES):
            self.places.setdefault(place_key(name), Place(PlaceKind.REGION, {}))
        self._add_subdivisions()

    def _add_well_known(self) -> None:
        data = iso.places()
        self._add(iso.country_names(), PlaceKind.COUNTRY, probability=0.99)
        # Before the aliases, so that a taxonomy's label for Wales is not taken for all of the UK.
        self._add(_section("areas"), PlaceKind.STATE, probability=0.97)
        for section in ("names", "aliases", "other_names"):
            self._add(_section(section), PlaceKind.COUNTRY, probability=0.99)
        self._add(
            ((name, name) for name in iso.listed(data["unlisted"])),
            PlaceKind.COUNTRY,
            probability=0.99,
        )
        self.places |= {
            place_key(name): Place(PlaceKind.REGION, {}) for name in iso.listed(data["regions"])
        }
        self._add(iso.former_names(), PlaceKind.COUNTRY, probability=0.96)
        states = [state for state in iso.subdivisions() if state[1] in _FEDERATIONS]
        for name, country, code in states:
            self.state_codes[code].add(country)
            if country == "US":
                self.us_states |= dict.fromkeys([place_key(name), code.lower()], code)
        self._add(
            ((name, country) for name, country, _ in states), PlaceKind.STATE, probability=0.97
        )
        self._add(_section("cities"), PlaceKind.CITY, probability=0.95)
        self._add(_section("demonyms"), PlaceKind.DEMONYM, probability=0.94)

    def _add_subdivisions(self) -> None:
        names = [(name, country) for name, country, _ in iso.subdivisions()]
        self._add(_variants(names), PlaceKind.OBSCURE, probability=0.91)
        self._add_translations(None, PlaceKind.OBSCURE, probability=0.96)
        translated = {
            (translation, country)
            for translate in iso.translators("iso3166-2", _SUBDIVISION_LANGUAGES)
            for name, country in names
            if (translation := translate(name)) != name
        }
        self._add(_variants(translated), PlaceKind.OBSCURE, probability=0.85)

    def _add_translations(
        self, languages: Iterable[str] | None, kind: PlaceKind, probability: float
    ) -> None:
        names = list(iso.country_names())
        translated = {
            (translate(name), country)
            for translate in iso.translators("iso3166-1", languages)
            for name, country in names
        }
        self._add(translated, kind, probability)

    def _add(self, names: Iterable[tuple[str, str]], kind: PlaceKind, probability: float) -> None:
        """Add pairs of a name and a country. Countries that share a name share its probability."""
        if kind != PlaceKind.OBSCURE:
            names = [(form, code) for name, code in names for form in _typed_forms(name)]
        countries = defaultdict(set)
        for name, country in names:
            parts = place_words(name)
            spelling = "".join(parts)
            # In ISO, "Central" is a province and "Ain" a department. In a form they are not.
            vague = self.filler.issuperset(parts) or (len(spelling) < 4 and spelling.isascii())
            if spelling not in self.places and not (vague and kind == PlaceKind.OBSCURE):
                countries[spelling].add(country)
        # Thousands of names mean the same, and can share one object.
        shared: dict[frozenset[str], Place] = {}
        for name, found in countries.items():
            codes = frozenset(found)
            if codes not in shared:
                shared[codes] = Place(kind, dict.fromkeys(sorted(codes), probability / len(codes)))
            self.places[name] = shared[codes]


@cache
def gazetteer() -> Gazetteer:
    return Gazetteer()


def _english_names() -> list[tuple[str, str]]:
    return [*iso.country_names(), *_section("names"), *_section("aliases")]


def _section(name: str) -> Iterator[tuple[str, str]]:
    """Yield each name in a section of places.yaml, with its country."""
    for country, names in iso.places()[name].items():
        yield from ((name, country) for name in iso.listed(names))


def _typed_forms(name: str) -> list[str]:
    """Return a name, and its spelling without umlauts if it has any."""
    typed = with_digraphs(name)
    return [name] if typed == name.lower() else [name, typed]


def _variants(names: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Drop what ISO adds, as in "Cardiff [Caerdydd GB-CRD]" and "Asturias, Principado de"."""
    for name, country in names:
        yield re.split(r"[\[(,]", name)[0], country
