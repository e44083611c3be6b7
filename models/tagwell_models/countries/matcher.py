"""From the places that a text mentions to one label of a country taxonomy."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from tagwell_models.countries.gazetteer import Gazetteer, Kind, Place, gazetteer
from tagwell_models.countries.mentions import MentionFinder, Mentions
from tagwell_models.countries.spelling import key, words
from tagwell_models.results import Candidate
from tagwell_models.taxonomy.tree import Taxonomy

LONGEST_TEXT = 300
"""Longer text is not the name of a place, and matches nothing."""

_CERTAIN = 0.99
_DOUBTS = frozenset(
    {"not", "non", "no", "except", "outside", "excluding", "or", "ou", "oder", "between", "border"}
)
# An address that was typed into the wrong field, or "not available" in any spelling but Namibia's.
_NOT_A_PLACE = re.compile(r"\w@\w|://|^(?!NA$)\W*[nN]\W*[aA]\W*$")
_LIST = re.compile(r"[/&+]|\band\b", re.IGNORECASE)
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
        if len(text) > LONGEST_TEXT or _NOT_A_PLACE.search(text):
            return []
        if label := self._taxonomy.find(text):
            return [Candidate(label.id, _CERTAIN)]
        by_label: dict[str, float] = defaultdict(float)
        mentions = self._finder.find(text)
        chances = _weigh(mentions, self._gazetteer.sovereigns, listing=bool(_LIST.search(text)))
        for country, chance in chances.items():
            # A country that the taxonomy lacks has still taken its share of the chance.
            if country.startswith(_OWN) or country in self._labels:
                by_label[self._labels.get(country) or country.removeprefix(_OWN)] += chance
        ranked = sorted(by_label.items(), key=lambda item: (-item[1], item[0]))
        return [Candidate(id_, round(min(chance, _CERTAIN), 3)) for id_, chance in ranked[:10]]

    def _own_places(self) -> dict[str, Place]:
        """The taxonomy's names and aliases, for where they are only a part of a text."""
        countries = {id_: country for country, id_ in self._labels.items()}
        places = {}
        for label in self._taxonomy.resolving:
            for name in (label.name, *label.aliases):
                meant = self._taxonomy.find(name)
                spelling = key(name)
                if not meant or not words(name) or name in self._gazetteer.codes:
                    continue
                known = self._gazetteer.places.get(spelling)
                # The gazetteer also knows what else the name may mean, as with Georgia.
                if (
                    known
                    and known.kind >= Kind.STATE
                    and meant.id in map(self._labels.get, known.chances)
                ):
                    continue
                kind = Kind.REGION if self._taxonomy.children(meant.id) else Kind.COUNTRY
                # "West Africa" or "South Asia" is not quite the group that the taxonomy has.
                chance = 0.8 if kind == Kind.REGION else _CERTAIN
                chances = {countries.get(meant.id, _OWN + meant.id): chance}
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
    for label in taxonomy.resolving:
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


def _weigh(mentions: Mentions, sovereigns: Mapping[str, str], *, listing: bool) -> dict[str, float]:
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
    others = {place.kind for place in mentions.places if named.isdisjoint(place.chances)}
    if (
        not _DOUBTS.isdisjoint(mentions.unknown)
        or (listing and (others or mentions.unknown))
        # "French Sudan" is not Sudan, and "German, in Spain" could mean either.
        or Kind.DEMONYM in others
    ):
        trust = 0.6
    else:
        trust = _trust(
            Kind.STATE if len(confirmed) == 1 else top, len(mentions.unknown), bool(others)
        )
    return {country: chance * trust for country, chance in chances.items()}


def _trust(kind: Kind, unknown_words: int, other_places: bool) -> float:
    """How much the rest of the text leaves of a name's chance."""
    if not unknown_words and not other_places:
        return 1
    if kind >= Kind.STATE:
        # Beside a country, words that are not known are most often a town or a street in it.
        return 0.95 if unknown_words <= 4 else 0.88
    return 0.7 if kind == Kind.CITY and not other_places else 0.5
