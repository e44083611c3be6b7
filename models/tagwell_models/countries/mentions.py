"""Finds the places that a text mentions, by name, code or flag, and despite typos."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tagwell_models.countries.gazetteer import Gazetteer, Place, PlaceKind
from tagwell_models.countries.place_normalization import initials, place_key, place_words
from tagwell_models.countries.towns import match_town

_MAX_NAME_WORDS = 8
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_CODE_AT_END = re.compile(r"(?:(?<=\w)[ ,(/-]+|^)([^\W\d_]{2,3})[ .)\d-]*$")
_CODE_AT_START = re.compile(r"^([A-Z]{2,3}) ?[-:,(/]")
_NAME_AND_CODE = (
    re.compile(r"(?P<name>.*?\w)(?P<gap>[ ,(/–-]+)(?P<code>[A-Za-z]{2,3})[.)]?"),
    re.compile(r"(?P<code>[A-Za-z]{2,3})(?P<gap>[ ,/–-]+)(?P<name>\w.*)"),
)
_SEAS = frozenset({"sea", "ocean", "gulf", "strait", "straits", "channel", "mer", "golfe"})


class Mentions(NamedTuple):
    places: list[Place]
    unknown: list[str]
    """The words that are neither part of a place nor filler."""


class MentionFinder:
    def __init__(self, gazetteer: Gazetteer, taxonomy_places: Mapping[str, Place]) -> None:
        """`taxonomy_places` is the names of a taxonomy, which come before the gazetteer's."""
        self._gazetteer = gazetteer
        self._taxonomy_places = taxonomy_places
        self._well_known = list(dict.fromkeys([*taxonomy_places, *gazetteer.often_misspelled]))

    def find(self, text: str) -> Mentions:
        """Return the places in a text, and the words that are left over."""
        text = unicodedata.normalize("NFC", text)
        parts = place_words(text)
        if "".join(parts) in self._gazetteer.junk:
            return Mentions([], parts)
        whole = self._match_whole_text(text, parts)
        # A taxonomy may have a label for the state itself.
        if not whole and place_key(text.rpartition(",")[2]) not in self._taxonomy_places:
            whole = match_town(text, self._gazetteer)
        whole = whole or self._match_country_and_state(text) or self._match_lone_code(text, parts)
        if whole:
            return Mentions([whole, *self._find_flags(text)], [])
        # A typo in one word of "Papua New Guinea" must not leave the others to name a place.
        # But "E. Timor" is not a typo of anything, since its name is there in full.
        core = "".join(word for word in parts if not self._is_filler(word))
        if len(parts) > 1 and not self._place(core):
            whole = self._match_typo(parts)
            if whole:
                return Mentions([whole], [])
        places = self._find_flags(text)
        unknown: list[str] = []
        for is_place, run in groupby(self._scan(parts), lambda item: isinstance(item, Place)):
            items = list(run)
            if is_place:
                places += [item for item in items if isinstance(item, Place)]
                continue
            rest = [w for w in items if isinstance(w, str) and not self._is_filler(w)]
            typo = self._match_typo(rest)
            if typo:
                places.append(typo)
            else:
                unknown += rest
        for code in self._find_codes(text, parts):
            place = self._match_code(code, alone=len(parts) <= 1)
            if place:
                places.append(place)
                unknown = [word for word in unknown if word != place_key(code)]
        return Mentions(places, unknown)

    def _match_whole_text(self, text: str, parts: Sequence[str]) -> Place | None:
        """Return the place if the text is one name, which may be inverted: "Sudan, South"."""
        name, _, qualifier = text.partition(",")
        place = self._place("".join(parts)) or self._place(place_key(f"{qualifier} {name}"))
        if not place and len(parts) == 1 and len(parts[0]) >= 4 and text.endswith("."):
            return self._match_abbreviation(parts[0])
        if not place and len(parts) > 1:
            return self._match_shortened_words(parts)
        # "Nigera" is Niger in some language, but as likely a slip for Nigeria.
        typo = self._match_typo(parts) if place and place.kind == PlaceKind.OBSCURE else None
        if place and typo:
            if (
                typo.kind == PlaceKind.COUNTRY
                and typo.probabilities.keys() != place.probabilities.keys()
            ):
                both = place.probabilities | typo.probabilities
                return Place(
                    PlaceKind.OBSCURE,
                    {c: probability / len(both) for c, probability in both.items()},
                )
            return typo if typo.kind == PlaceKind.COUNTRY else place
        return place

    def _match_country_and_state(self, text: str) -> Place | None:
        """Return the country if the text is its name and the code of a part of it: "Brasil, SC"."""
        for found in filter(None, (pattern.fullmatch(text) for pattern in _NAME_AND_CODE)):
            code = found["code"].upper()
            is_word = found["gap"].isspace() and code != found["code"]
            is_second_country = "/" in found["gap"] and code in self._gazetteer.codes
            place = self._place(place_key(found["name"]))
            if is_word or is_second_country or not place or place.kind != PlaceKind.COUNTRY:
                continue
            if all((c, code) in self._gazetteer.subdivision_codes for c in place.probabilities):
                return place
        return None

    def _match_lone_code(self, text: str, parts: Sequence[str]) -> Place | None:
        """Return the country if the text is its code in capitals and filler, as with "HK SAR"."""
        words = [word for word in parts if not self._is_filler(word)]
        if len(parts) < 2 or len(words) != 1:
            return None
        code = words[0].upper()
        # "Southern CA" is in California.
        if code not in text or code in self._gazetteer.state_codes or self._place(words[0]):
            return None
        return self._match_code(code, alone=True)

    def _place(self, spelling: str) -> Place | None:
        return self._taxonomy_places.get(spelling) or self._gazetteer.places.get(spelling)

    def _is_filler(self, word: str) -> bool:
        return word in self._gazetteer.filler or word.isdigit()

    def _scan(self, parts: Sequence[str]) -> list[Place | str]:
        """Return the words with each name replaced by its place. Longer names go first."""
        found: dict[int, Place] = {}
        taken: set[int] = set()
        for length in range(min(len(parts), _MAX_NAME_WORDS), 0, -1):
            for start in range(len(parts) - length + 1):
                span = range(start, start + length)
                place = self._place_at(parts, span) if taken.isdisjoint(span) else None
                if place:
                    found[start] = place
                    taken.update(span)
        return [found.get(i, word) for i, word in enumerate(parts) if i in found or i not in taken]

    def _place_at(self, parts: Sequence[str], span: range) -> Place | None:
        name = parts[span.start : span.stop]
        # "Island" is Iceland in German, but not within a longer text.
        if len(name) == 1 and self._is_filler(name[0]):
            return None
        place = self._place("".join(name))
        # N. is short for New as well as for North, but N. England is in England.
        if not place and name[0] == "north":
            new = self._place("".join(["new", *name[1:]]))
            old = self._place("".join(name[1:]))
            if new and (not old or old.kind < PlaceKind.STATE or new.kind == PlaceKind.REGION):
                place = new
        if not place:
            return None
        # The Sea of Japan is not Japan, and New Holland is not Holland.
        before = [word for word in parts[: span.start] if not self._is_filler(word)][-1:]
        if before == ["new"] or not _SEAS.isdisjoint([*before, *parts[span.stop :][:1]]):
            return Place(PlaceKind.OBSCURE, dict.fromkeys(place.probabilities, 0.2))
        if place.kind == PlaceKind.OBSCURE:
            return Place(
                place.kind,
                {c: 0.85 * probability for c, probability in place.probabilities.items()},
            )
        return place

    def _match_abbreviation(self, spelling: str) -> Place | None:
        """Return the one country whose name starts like this, as with "Switz."."""
        names = (name for name in self._well_known if name.startswith(spelling))
        places = list(filter(None, map(self._place, names)))
        if len({tuple(place.probabilities) for place in places}) != 1:
            return None
        place = max(places, key=lambda place: place.kind)
        probabilities = {
            country: 0.93 * probability for country, probability in place.probabilities.items()
        }
        return Place(place.kind, probabilities) if place.kind == PlaceKind.COUNTRY else None

    def _match_shortened_words(self, parts: Sequence[str]) -> Place | None:
        """Return the one country whose words start like these, as with "Eq. Guinea"."""
        # Less could start any word, as in "no co".
        if min(map(len, parts)) < 2 or sum(map(len, parts)) < 8:
            return None
        countries = {
            country
            for name, country in self._gazetteer.country_words.get(initials(parts), ())
            if all(map(str.startswith, name, parts))
        }
        return Place(PlaceKind.COUNTRY, {countries.pop(): 0.94}) if len(countries) == 1 else None

    def _match_typo(self, parts: Sequence[str]) -> Place | None:
        """Return the well-known place that these words are a misspelling of, if any."""
        spelling = "".join(parts)
        if len(spelling) < 5:
            return None
        max_edits = 1 if len(spelling) < 8 else 2
        near = process.extract(
            spelling, self._well_known, scorer=OSA.distance, score_cutoff=max_edits, limit=5
        )
        # "Austin, TX" is as near to "Austin" as a typo is, but it holds that name whole.
        whole = ("".join(parts[1:]), "".join(parts[:-1]))
        nearest = [name for name, edits, _ in near if edits == near[0][1] and name not in whole]
        places = list(filter(None, map(self._place, nearest)))
        if not places:
            return None
        confidence = _typo_confidence(spelling, nearest[0], int(near[0][1]))
        meanings = len({tuple(place.probabilities) for place in places})
        probabilities = {
            c: p * confidence / meanings for place in places for c, p in place.probabilities.items()
        }
        kind = max(place.kind for place in places)
        return Place(kind if confidence > 0.9 else min(kind, PlaceKind.OBSCURE), probabilities)

    def _find_flags(self, text: str) -> list[Place]:
        """Return the countries of the flag emoji in a text."""
        codes = ("".join(chr(ord(c) - 0x1F1E6 + ord("A")) for c in f) for f in _FLAG.findall(text))
        return [Place(PlaceKind.COUNTRY, {c: 0.99}) for c in codes if c in self._gazetteer.codes]

    def _find_codes(self, text: str, parts: Sequence[str]) -> list[str]:
        """Return the codes that stand alone or at either end. Elsewhere they are just words."""
        if len(parts) <= 1:
            return ["".join(filter(str.isalpha, text))]
        text = re.sub(r"(?<=\b[A-Z])\.", "", text)
        matches = (_CODE_AT_START.search(text), _CODE_AT_END.search(text))
        found = [match[1] for match in matches if match]
        codes = [code for code in found if code.isupper() or f", {code}" in text]
        if "us" in parts and ("US" in text or all(self._is_filler(w) for w in parts if w != "us")):
            codes.append("US")
        # IS and AND stand for "island" and for nothing among the words.
        unique = dict.fromkeys(code for code in codes if place_key(code) in parts)
        return [code for code in unique if not self._place(code.lower())]

    def _match_code(self, code: str, *, alone: bool) -> Place | None:
        """Return the countries that a country's or a state's code may mean."""
        code = code.upper()
        country = self._gazetteer.codes.get(code)
        states = sorted(self._gazetteer.state_codes.get(code, ()))
        if country and (alone or code == "US"):
            return Place(PlaceKind.COUNTRY, {country: 0.97})
        # After a town, CA is California or Canada, and only the town can tell.
        countries = list(dict.fromkeys([*states, *filter(None, [country])]))
        if not countries:
            return None
        if len(countries) > 1 and "US" in states:
            # Writing a code after the town is above all an American habit.
            rest = dict.fromkeys(countries, 0.2 / (len(countries) - 1))
            return Place(PlaceKind.STATE, rest | {"US": 0.75})
        kind = PlaceKind.STATE if states else PlaceKind.CITY
        probability = 0.95 if len(code) == 2 else 0.92
        return Place(kind, dict.fromkeys(countries, probability / len(countries)))


def _typo_confidence(spelling: str, name: str, edits: int) -> float:
    """Return the confidence in a correction. A typo in a short name often makes another word."""
    letters_per_edit = max(len(spelling), len(name)) / edits
    if spelling[0] != name[0] and letters_per_edit < 8:
        return 0.6
    if letters_per_edit >= 6 or sorted(spelling) == sorted(name):
        return 0.96
    return 0.92 if letters_per_edit > 4 else 0.75
