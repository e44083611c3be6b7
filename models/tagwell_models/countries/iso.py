"""The sources of place names: ISO 3166 with its translations, CLDR, and places.yaml."""

import gettext
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pycountry
import yaml
from babel import localedata
from babel.languages import get_official_languages

from tagwell_models.taxonomy.tree import Label, Taxonomy

KOSOVO = Label("XK", "Kosovo")
"""ISO has no code for it. This is the one that the EU and CLDR use."""


@cache
def places() -> dict[str, Any]:
    """Return the sections of places.yaml."""
    text = Path(__file__).with_name("places.yaml").read_text(encoding="utf-8")
    # The base loader makes text of everything, so NO stays Norway.
    sections: dict[str, Any] = yaml.load(text, yaml.BaseLoader)
    return sections


def listed(names: str) -> list[str]:
    """Split a value of places.yaml into its items."""
    return [name.strip() for name in names.split("|") if name]


def country_taxonomy() -> Taxonomy:
    """Return the countries of ISO 3166-1 and Kosovo under everyday names, with alpha-2 ids."""
    labels = (
        Label(
            id=country.alpha_2,
            name=places()["names"].get(country.alpha_2)
            or getattr(country, "common_name", country.name),
            aliases=tuple(listed(places()["aliases"].get(country.alpha_2, ""))),
        )
        for country in pycountry.countries
    )
    return Taxonomy(sorted([*labels, KOSOVO], key=lambda label: label.id))


def country_names() -> Iterator[tuple[str, str]]:
    """Yield each short, common and official English name in ISO 3166-1, with its country."""
    for country in pycountry.countries:
        for field in ("name", "common_name", "official_name"):
            name = getattr(country, field, None)
            if name:
                yield name, country.alpha_2
    yield KOSOVO.name, KOSOVO.id


def everyday_names(locales: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the name that CLDR gives each country in these locales, with the country."""
    countries = {country for _, country in country_names()}
    for locale in locales:
        names = _territories(locale)
        yield from ((name, code) for code, name in names.items() if code in countries)


def endonyms() -> Iterator[tuple[str, str]]:
    """Yield the names that CLDR gives each country in its official languages, with the country."""
    countries = defaultdict(list)
    for country in sorted({country for _, country in country_names()}):
        for language in get_official_languages(country, de_facto=True):
            countries[language].append(country)
    for language in filter(localedata.exists, countries):
        names = _territories(language)
        yield from ((names[code], code) for code in countries[language] if code in names)


def region_names(locales: Iterable[str]) -> Iterator[str]:
    """Yield the names that CLDR gives continents and their parts in these locales."""
    for locale in locales:
        yield from (name for code, name in _territories(locale).items() if code.isdigit())


def _territories(locale: str) -> dict[str, str]:
    # localedata.load would keep all of each locale's data in memory for good.
    data = Path(localedata.resolve_locale_filename(locale)).read_bytes()
    names: dict[str, str] = pickle.loads(data).get("territories", {})
    return names


def former_names() -> Iterator[tuple[str, str]]:
    """Yield the countries of ISO 3166-3 that went on as one country, with that country."""
    for former in pycountry.historic_countries:
        successor = former.alpha_4[2:]
        if pycountry.countries.get(alpha_2=successor):
            yield former.name.partition(",")[0], successor


def subdivisions() -> Iterator[tuple[str, str, str]]:
    """Yield the name, the country and the local code of each subdivision in ISO 3166-2."""
    for subdivision in pycountry.subdivisions:
        country, _, code = subdivision.code.partition("-")
        yield subdivision.name, country, code


def translators(
    domain: str, languages: Iterable[str] | None = None
) -> Iterator[Callable[[str], str]]:
    """Yield a translator of ISO's names for each language, or for all that pycountry has."""
    for language in languages or sorted(p.name for p in Path(pycountry.LOCALES_DIR).iterdir()):
        file = Path(pycountry.LOCALES_DIR, language, "LC_MESSAGES", f"{domain}.mo")
        # gettext.translation would keep every catalogue in memory for good.
        if file.exists():
            with file.open("rb") as stream:
                yield gettext.GNUTranslations(stream).gettext
