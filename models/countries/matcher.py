"""From the places that a text mentions to one label of a country taxonomy."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from models.countries.gazetteer import Gazetteer, Kind, Place, gazetteer
from models.countries.mentions import MentionFinder, Mentions
from models.countries.spelling import key, words
from models.results import Candidate
from models.taxonomy import Taxonomy

LONGEST_TEXT = 300
"""Longer text is not the name of a place, and matches nothing."""

_CERTAIN = 0.99
_DOUBTS = frozenset(
    {"not", "non", "no", "except", "outside", "excluding", "or", "ou", "oder", "between", "border"}
)
_NOT_AVAILABLE = re.compile(r"(?!NA$)\W*[nN]\W*[aA]\W*")
_OWN = "label:"
"""Marks a label that is no ISO country, such as a continent, among the codes of countries."""


class CountryMatcher:
    """The taxonomy may have any ids, only some countries, and groups such as continents."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._gazetteer = gazetteer()
        # Reversed, so that the surest way to a country's label is the one that stays.
        self._labels = dict(reversed(list(_labels_of_countries(taxonomy, self._gazetteer))))
        self._finder = MentionFinder(self._gazetteer, self._own_places())

    def match(self, text: str) -> list[Candidate]:
        """Likeliest first. A confidence is the chance that the writer meant that label."""
        text = text.strip()
        if len(text) > LONGEST_TEXT:
            return []
        if _NOT_AVAILABLE.fullmatch(text):
            return []
        if label := self._taxonomy.find(text):
            return [Candidate(label.id, _CERTAIN)]
        by_label: dict[str, float] = defaultdict(float)
        for country, chance in _weigh(self._finder.find(text), self._gazetteer.sovereigns).items():
            # A country that the taxonomy lacks has still taken its share of the chance.
            if country.startswith(_OWN) or country in self._labels:
                by_label[self._labels.get(country) or country.removeprefix(_OWN)] += chance
        ranked = sorted(by_label.items(), key=lambda item: (-item[1], item[0]))
        return [Candidate(id_, round(min(chance, _CERTAIN), 3)) for id_, chance in ranked[:10]]

    def _own_places(self) -> dict[str, Place]:
        """The taxonomy's names and aliases, for where they are only a part of a text."""
        countries = {id_: country for country, id_ in self._labels.items()}
        places = {}
        for label in self._taxonomy.labels:
            for name in (label.name, *label.aliases):
                meant = self._taxonomy.find(name)
                spelling = key(name)
                if not meant or not words(name) or name in self._gazetteer.codes:
                    continue
                known = self._gazetteer.places.get(spelling)
                # The gazetteer also knows what else the name may mean, as with Georgia.
                if known and known.kind >= Kind.STATE and meant.id in map(self._labels.get, known.chances):
                    continue
                kind = Kind.REGION if self._taxonomy.children(meant.id) else Kind.COUNTRY
                chances = {countries.get(meant.id, _OWN + meant.id): _CERTAIN}
                places[spelling] = Place(kind, chances)
        return places


def _labels_of_countries(taxonomy: Taxonomy, known: Gazetteer) -> Iterator[tuple[str, str]]:
    """Pairs of ISO code and label id: by name, then by an id that is a code, then by alias."""

    def country(name: str) -> str | None:
        place = known.places.get(key(name))
        if place and place.kind == Kind.COUNTRY:
            likeliest = max(place.chances, key=place.chances.__getitem__)
            return likeliest if place.chances[likeliest] > 0.9 else None
        return None

    unnamed = []
    for label in taxonomy.labels:
        if code := country(label.name):
            yield code, taxonomy[label.id].id
        else:
            unnamed.append(label)
    for label in unnamed:
        place = known.places.get(key(label.name))
        # AF may be Africa, NA North America, and GA the state of Georgia.
        is_other = place and (place.kind in (Kind.REGION, Kind.STATE))
        if not is_other and not taxonomy.children(label.id) and label.id.upper() in known.codes:
            yield known.codes[label.id.upper()], taxonomy[label.id].id
    for label in unnamed:
        for alias in label.aliases:
            if code := known.codes.get(alias) or country(alias):
                yield code, taxonomy[label.id].id


def _weigh(mentions: Mentions, sovereigns: Mapping[str, str]) -> dict[str, float]:
    """The chance of each country, given all that the text mentions."""
    places = [place for place in mentions.places if place.chances]
    if not places:
        return {}
    top = max(place.kind for place in places)
    # "Lebanon, Ohio" and "Texas, Mexico" look alike, so a state may contradict a country.
    deciding = [place for place in places if place.kind >= min(top, Kind.STATE)]
    named = {country for place in deciding for country in place.chances}
    owners = {sovereigns[country] for country in named if country in sovereigns}
    deciding = [place for place in deciding if not owners >= place.chances.keys()] or deciding
    agreed = set.intersection(*(set(place.chances) for place in deciding))
    if not agreed:
        chances: dict[str, float] = defaultdict(float)
        for place in deciding:
            for country, chance in place.chances.items():
                chances[country] += min(chance / len(deciding), 0.5 / len(place.chances))
        return {country: min(chance, 0.7) for country, chance in chances.items()}
    confirmed = {c for c in agreed if sum(c in place.chances for place in places) > 1}
    chances = {c: max(place.chances[c] for place in deciding) for c in confirmed or agreed}
    if len(confirmed) == 1:
        sure = max(sum(place.chances.values()) for place in places if confirmed & {*place.chances})
        chances = dict.fromkeys(confirmed, sure)
    trust = _trust(mentions, top, confirmed=len(confirmed) == 1, agreed=agreed)
    return {country: chance * trust for country, chance in chances.items()}


def _trust(mentions: Mentions, top: Kind, *, confirmed: bool, agreed: set[str]) -> float:
    """How much the rest of the text leaves of a name's chance."""
    if not _DOUBTS.isdisjoint(mentions.unknown):
        return 0.5
    others = [place for place in mentions.places if agreed.isdisjoint(place.chances)]
    if top >= Kind.STATE or confirmed:
        # Beside a country, a word that is not known is most often a town in it.
        return 0.97 if mentions.unknown or others else 1
    if top == Kind.CITY and not others:
        return 0.85 if mentions.unknown else 1
    return 0.6 if mentions.unknown or others else 1
