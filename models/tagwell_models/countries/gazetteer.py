"""Every known spelling of a place, and the countries that it may mean."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import pycountry

from tagwell_models.countries import iso
from tagwell_models.countries.spelling import key, words

# Subdivisions in all languages would take seconds to load, and people seldom translate them.
_SUBDIVISION_LANGUAGES = ("en", "de", "es", "fr", "it")
_MAIN_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt", "pt_BR")
# Where people write their state in place of their country, or its code after their town.
_FEDERATIONS = ("US", "CA", "AU")


class Kind(IntEnum):
    """Where a text names places in different countries, the higher kind decides."""

    REGION = 0
    OBSCURE = 1
    """One of thousands of subdivisions or rare translations: it may be a word by accident."""
    DEMONYM = 2
    CITY = 3
    STATE = 4
    COUNTRY = 5


class Place(NamedTuple):
    kind: Kind
    chances: dict[str, float]
    """For each country, the chance that it is meant by a text that is only this name."""


class Gazetteer:
    """Places by the key of their name. A name that two sources have belongs to the first."""

    def __init__(self) -> None:
        data = iso.places()
        self.filler = frozenset(iso.listed(data["filler"]))
        self.junk = frozenset(map(key, iso.listed(data["junk"])))
        self.sovereigns = dict(_section("territories"))
        self.codes = {c.alpha_2: c.alpha_2 for c in pycountry.countries}
        self.codes |= {c.alpha_3: c.alpha_2 for c in pycountry.countries}
        self.codes |= {"UK": "GB", "GER": "DE", "SUI": "CH", "NED": "NL"}
        self.state_codes: dict[str, set[str]] = defaultdict(set)
        self.places = {
            key(name): Place(Kind.COUNTRY, {code: float(p) for code, p in chances.items()})
            for name, chances in data["shared"].items()
        }
        self._add_well_known()
        self.often_misspelled = [name for name in self.places if name.isascii()]
        """The names against which a typo is looked for."""
        self._add_translations(_MAIN_LANGUAGES, Kind.COUNTRY, 0.98)
        self._add_subdivisions()

    def _add_well_known(self) -> None:
        data = iso.places()
        self._add(iso.country_names(), Kind.COUNTRY, 0.99)
        # Before the aliases, so that a taxonomy's label for Wales is not taken for all of the UK.
        self._add(_section("areas"), Kind.STATE, 0.97)
        for section in ("names", "aliases", "other_names"):
            self._add(_section(section), Kind.COUNTRY, 0.99)
        self._add(((name, name) for name in iso.listed(data["unlisted"])), Kind.COUNTRY, 0.99)
        self.places |= {key(name): Place(Kind.REGION, {}) for name in iso.listed(data["regions"])}
        self._add(iso.former_names(), Kind.COUNTRY, 0.96)
        states = [state for state in iso.subdivisions() if state[1] in _FEDERATIONS]
        for _, country, code in states:
            self.state_codes[code].add(country)
        self._add(((name, country) for name, country, _ in states), Kind.STATE, 0.97)
        self._add(_section("cities"), Kind.CITY, 0.95)
        self._add(_section("demonyms"), Kind.DEMONYM, 0.94)

    def _add_subdivisions(self) -> None:
        names = [(name, country) for name, country, _ in iso.subdivisions()]
        self._add(_variants(names), Kind.OBSCURE, 0.91)
        self._add_translations(None, Kind.OBSCURE, 0.96)
        translated = {
            (translation, country)
            for translate in iso.translators("iso3166-2", _SUBDIVISION_LANGUAGES)
            for name, country in names
            if (translation := translate(name)) != name
        }
        self._add(_variants(translated), Kind.OBSCURE, 0.85)

    def _add_translations(self, languages: Iterable[str] | None, kind: Kind, chance: float) -> None:
        names = list(iso.country_names())
        translated = {
            (translate(name), country)
            for translate in iso.translators("iso3166-1", languages)
            for name, country in names
        }
        self._add(translated, kind, chance)

    def _add(self, names: Iterable[tuple[str, str]], kind: Kind, chance: float) -> None:
        countries = defaultdict(set)
        for name, country in names:
            parts = words(name)
            spelling = "".join(parts)
            # In ISO, "Central" is a province and "Ain" a department. In a form they are not.
            vague = self.filler.issuperset(parts) or (len(spelling) < 4 and spelling.isascii())
            if spelling not in self.places and not (vague and kind == Kind.OBSCURE):
                countries[spelling].add(country)
        # Thousands of names mean the same, and can share one object.
        shared = cache(lambda codes: Place(kind, dict.fromkeys(sorted(codes), chance / len(codes))))
        self.places |= {name: shared(frozenset(codes)) for name, codes in countries.items()}


@cache
def gazetteer() -> Gazetteer:
    return Gazetteer()


def _section(name: str) -> Iterator[tuple[str, str]]:
    for country, names in iso.places()[name].items():
        yield from ((name, country) for name in iso.listed(names))


def _variants(names: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """ISO writes "Cardiff [Caerdydd GB-CRD]" and "Asturias, Principado de"."""
    for name, country in names:
        yield re.split(r"[\[(,]", name)[0], country
