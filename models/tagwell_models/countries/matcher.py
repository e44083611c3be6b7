"""Turns the places that a text mentions into labels of a country taxonomy."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from tagwell_models.countries.gazetteer import Gazetteer, Place, PlaceKind, gazetteer
from tagwell_models.countries.mentions import MentionFinder, Mentions
from tagwell_models.countries.place_normalization import place_key, place_words
from tagwell_models.results import Candidate
from tagwell_models.taxonomy.tree import Taxonomy

MAX_TEXT_LENGTH = 300
"""Longer text is not the name of a place, and matches nothing."""

_MAX_PROBABILITY = 0.99
_HEDGING_WORDS = frozenset(
    {"not", "non", "no", "except", "outside", "excluding", "or", "ou", "oder", "between", "border"}
)
# An address that was typed into the wrong field, or "not available" in any spelling but Namibia's.
_NOT_A_PLACE = re.compile(r"\w@\w|://|^(?!NA$)\W*[nN]\W*[aA]\W*$")
_LIST = re.compile(r"[/&+]|\band\b", re.IGNORECASE)
_LABEL_PREFIX = "label:"
"""Marks a label that is no ISO country, such as a continent, among the codes of countries."""


class CountryMatcher:
    """Matches text to a taxonomy, which may have any ids, only some countries, and groups."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._gazetteer = gazetteer()
        # Reversed, so that the surest way to a country's label is the one that stays.
        self._labels = dict(reversed(list(_labels_of_countries(taxonomy, self._gazetteer))))
        self._finder = MentionFinder(self._gazetteer, self._taxonomy_places())

    def match(self, text: str) -> list[Candidate]:
        """Return the labels that the writer may have meant, the likeliest first."""
        text = text.strip()
        if len(text) > MAX_TEXT_LENGTH or _NOT_A_PLACE.search(text):
            return []
        label = self._taxonomy.find(text)
        if label:
            return [Candidate(label.id, _MAX_PROBABILITY)]
        by_label: dict[str, float] = defaultdict(float)
        mentions = self._finder.find(text)
        probabilities = _country_probabilities(
            mentions, self._gazetteer.sovereigns, listing=bool(_LIST.search(text))
        )
        for country, probability in probabilities.items():
            # A country that the taxonomy lacks has still taken its share.
            if country.startswith(_LABEL_PREFIX) or country in self._labels:
                by_label[self._labels.get(country) or country.removeprefix(_LABEL_PREFIX)] += (
                    probability
                )
        ranked = sorted(by_label.items(), key=lambda item: (-item[1], item[0]))
        return [
            Candidate(id_, round(min(probability, _MAX_PROBABILITY), 3))
            for id_, probability in ranked[:10]
        ]

    def _taxonomy_places(self) -> dict[str, Place]:
        """Return the taxonomy's names and aliases as places, to be found within a text."""
        countries = {id_: country for country, id_ in self._labels.items()}
        places = {}
        for label in self._taxonomy.resolving:
            for name in (label.name, *label.aliases):
                meant = self._taxonomy.find(name)
                spelling = place_key(name)
                if not meant or not place_words(name) or name in self._gazetteer.codes:
                    continue
                known = self._gazetteer.places.get(spelling)
                # The gazetteer also knows what else the name may mean, as with Georgia.
                if (
                    known
                    and known.kind >= PlaceKind.STATE
                    and meant.id in map(self._labels.get, known.probabilities)
                ):
                    continue
                kind = PlaceKind.REGION if self._taxonomy.children(meant.id) else PlaceKind.COUNTRY
                # "West Africa" or "South Asia" is not quite the group that the taxonomy has.
                probability = 0.8 if kind == PlaceKind.REGION else _MAX_PROBABILITY
                probabilities = {countries.get(meant.id, _LABEL_PREFIX + meant.id): probability}
                places[spelling] = Place(kind, probabilities)
        return places


def _labels_of_countries(taxonomy: Taxonomy, known: Gazetteer) -> Iterator[tuple[str, str]]:
    """Yield pairs of ISO code and label id: by name, then by a code as id, then by alias."""

    def country(name: str) -> str | None:
        place = known.places.get(place_key(name))
        if place and place.kind == PlaceKind.COUNTRY:
            likeliest = max(place.probabilities, key=place.probabilities.__getitem__)
            return likeliest if place.probabilities[likeliest] > 0.9 else None
        return None

    unnamed = []
    for label in taxonomy.resolving:
        code = country(label.name)
        if code:
            yield code, taxonomy[label.id].id
        else:
            unnamed.append(label)
    for label in unnamed:
        place = known.places.get(place_key(label.name))
        # AF may be Africa, NA North America, and GA the state of Georgia.
        is_other = place and (place.kind in (PlaceKind.REGION, PlaceKind.STATE))
        if not is_other and not taxonomy.children(label.id) and label.id.upper() in known.codes:
            yield known.codes[label.id.upper()], taxonomy[label.id].id
    for label in unnamed:
        for alias in label.aliases:
            code = known.codes.get(alias) or country(alias)
            if code:
                yield code, taxonomy[label.id].id


def _country_probabilities(
    mentions: Mentions, sovereigns: Mapping[str, str], *, listing: bool
) -> dict[str, float]:
    """Return the probability of each country, given all that the text mentions."""
    places = [place for place in mentions.places if place.probabilities]
    if not places:
        return {}
    top = max(place.kind for place in places)
    # "Lebanon, Ohio" and "Texas, Mexico" look alike, so a state may contradict a country.
    deciding = [place for place in places if place.kind >= min(top, PlaceKind.STATE)]
    named = {country for place in deciding for country in place.probabilities}
    owners = {sovereigns[country] for country in named if country in sovereigns}
    deciding = [place for place in deciding if not owners >= place.probabilities.keys()] or deciding
    agreed = set.intersection(*(set(place.probabilities) for place in deciding))
    if not agreed:
        probabilities: dict[str, float] = defaultdict(float)
        for place in deciding:
            for country, probability in place.probabilities.items():
                probabilities[country] += min(
                    probability / len(deciding), 0.5 / len(place.probabilities)
                )
        return {country: min(probability, 0.7) for country, probability in probabilities.items()}
    confirmed = {c for c in agreed if sum(c in place.probabilities for place in places) > 1}
    probabilities = {
        c: max(place.probabilities[c] for place in deciding) for c in confirmed or agreed
    }
    if len(confirmed) == 1:
        sure = max(
            sum(place.probabilities.values())
            for place in places
            if confirmed & {*place.probabilities}
        )
        probabilities = dict.fromkeys(confirmed, sure)
    others = {place.kind for place in mentions.places if named.isdisjoint(place.probabilities)}
    if (
        not _HEDGING_WORDS.isdisjoint(mentions.unknown)
        or (listing and (others or mentions.unknown))
        # "French Sudan" is not Sudan, and "German, in Spain" could mean either.
        or PlaceKind.DEMONYM in others
    ):
        factor = 0.6
    else:
        factor = _context_factor(
            PlaceKind.STATE if len(confirmed) == 1 else top, len(mentions.unknown), bool(others)
        )
    return {country: probability * factor for country, probability in probabilities.items()}


def _context_factor(kind: PlaceKind, unknown_words: int, other_places: bool) -> float:
    """Return the factor by which the rest of the text lowers a name's probability."""
    if not unknown_words and not other_places:
        return 1
    if kind >= PlaceKind.STATE:
        # Beside a country, words that are not known are most often a town or a street in it.
        return 0.95 if unknown_words <= 4 else 0.88
    return 0.7 if kind == PlaceKind.CITY and not other_places else 0.5
