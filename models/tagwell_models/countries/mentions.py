"""Finding the places that a text mentions, spelled right or nearly so."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tagwell_models.countries.gazetteer import Gazetteer, Kind, Place
from tagwell_models.countries.spelling import key, words

_LONGEST_NAME_WORDS = 8
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_CODE_AT_END = re.compile(r"(?:(?<=\w)[ ,(/-]+|^)([A-Za-z]{2,3})[ .)\d-]*$")
_CODE_AT_START = re.compile(r"^([A-Z]{2,3}) ?[-:,(/]")
_SEAS = frozenset({"sea", "ocean", "gulf", "strait", "straits", "channel", "mer", "golfe"})


class Mentions(NamedTuple):
    places: list[Place]
    unknown: list[str]
    """The words that are neither part of a place nor filler."""


class MentionFinder:
    def __init__(self, gazetteer: Gazetteer, own: Mapping[str, Place]) -> None:
        """`own` is the names of a taxonomy, which come before the gazetteer's."""
        self._gazetteer = gazetteer
        self._own = own
        self._well_known = list(dict.fromkeys([*own, *gazetteer.often_misspelled]))

    def find(self, text: str) -> Mentions:
        parts = words(text)
        if "".join(parts) in self._gazetteer.junk:
            return Mentions([], parts)
        if whole := self._whole(text, parts):
            return Mentions([whole, *self._flags(text)], [])
        # A typo in one word of "Papua New Guinea" must not leave the others to name a place.
        # But "E. Timor" is not a typo of anything, since its name is there in full.
        core = "".join(word for word in parts if not self._is_filler(word))
        if len(parts) > 1 and not self._place(core) and (whole := self._typo(parts)):
            return Mentions([whole], [])
        places = self._flags(text)
        unknown: list[str] = []
        for is_place, run in groupby(self._scan(parts), lambda item: isinstance(item, Place)):
            items = list(run)
            if is_place:
                places += [item for item in items if isinstance(item, Place)]
                continue
            rest = [w for w in items if isinstance(w, str) and not self._is_filler(w)]
            if typo := self._typo(rest):
                places.append(typo)
            else:
                unknown += rest
        for code in self._codes(text, parts):
            if place := self._code(code, alone=len(parts) <= 1):
                places.append(place)
                unknown = [word for word in unknown if word != code.lower()]
        return Mentions(places, unknown)

    def _whole(self, text: str, parts: Sequence[str]) -> Place | None:
        """The place if the text is one name, which may be turned round: "Sudan, South"."""
        name, _, qualifier = text.partition(",")
        place = self._place("".join(parts)) or self._place(key(f"{qualifier} {name}"))
        if not place and len(parts) == 1 and len(parts[0]) >= 4 and text.endswith("."):
            return self._shortened(parts[0])
        # "Nigera" is Niger in some language, but as likely a slip for Nigeria.
        if place and place.kind == Kind.OBSCURE and (typo := self._typo(parts)):
            if typo.kind == Kind.COUNTRY and typo.chances.keys() != place.chances.keys():
                both = place.chances | typo.chances
                return Place(Kind.OBSCURE, {c: chance / len(both) for c, chance in both.items()})
            return typo if typo.kind == Kind.COUNTRY else place
        return place

    def _place(self, spelling: str) -> Place | None:
        return self._own.get(spelling) or self._gazetteer.places.get(spelling)

    def _is_filler(self, word: str) -> bool:
        return word in self._gazetteer.filler or word.isdigit()

    def _scan(self, parts: Sequence[str]) -> list[Place | str]:
        """The text with each name replaced by its place. Longer names are taken first."""
        found: dict[int, Place] = {}
        taken: set[int] = set()
        for length in range(min(len(parts), _LONGEST_NAME_WORDS), 0, -1):
            for start in range(len(parts) - length + 1):
                span = range(start, start + length)
                if taken.isdisjoint(span) and (place := self._place_at(parts, span)):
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
        if not place and name[0] == "north" and (new := self._place("".join(["new", *name[1:]]))):
            old = self._place("".join(name[1:]))
            if not old or old.kind < Kind.STATE or new.kind == Kind.REGION:
                place = new
        if not place:
            return None
        # The Sea of Japan is not Japan, and New Holland is not Holland.
        before = [word for word in parts[: span.start] if not self._is_filler(word)][-1:]
        if before == ["new"] or not _SEAS.isdisjoint([*before, *parts[span.stop :][:1]]):
            return Place(Kind.OBSCURE, dict.fromkeys(place.chances, 0.2))
        if place.kind == Kind.OBSCURE:
            return Place(place.kind, {c: 0.85 * chance for c, chance in place.chances.items()})
        return place

    def _shortened(self, spelling: str) -> Place | None:
        """The one country whose name starts like this, as with "Switz."."""
        names = (name for name in self._well_known if name.startswith(spelling))
        places = [place for name in names if (place := self._place(name))]
        if len({tuple(place.chances) for place in places}) != 1:
            return None
        place = max(places, key=lambda place: place.kind)
        chances = {country: 0.93 * chance for country, chance in place.chances.items()}
        return Place(place.kind, chances) if place.kind == Kind.COUNTRY else None

    def _typo(self, parts: Sequence[str]) -> Place | None:
        spelling = "".join(parts)
        if len(spelling) < 5:
            return None
        most_edits = 1 if len(spelling) < 8 else 2
        near = process.extract(
            spelling, self._well_known, scorer=OSA.distance, score_cutoff=most_edits, limit=5
        )
        # "Austin, TX" is as near to "Austin" as a typo is, but it holds that name whole.
        whole = ("".join(parts[1:]), "".join(parts[:-1]))
        nearest = [name for name, edits, _ in near if edits == near[0][1] and name not in whole]
        places = [place for name in nearest if (place := self._place(name))]
        if not places:
            return None
        trust = _typo_trust(spelling, nearest[0], int(near[0][1]))
        meanings = len({tuple(place.chances) for place in places})
        chances = {c: p * trust / meanings for place in places for c, p in place.chances.items()}
        kind = max(place.kind for place in places)
        return Place(kind if trust > 0.9 else min(kind, Kind.OBSCURE), chances)

    def _flags(self, text: str) -> list[Place]:
        codes = ("".join(chr(ord(c) - 0x1F1E6 + ord("A")) for c in f) for f in _FLAG.findall(text))
        return [Place(Kind.COUNTRY, {c: 0.99}) for c in codes if c in self._gazetteer.codes]

    def _codes(self, text: str, parts: Sequence[str]) -> list[str]:
        """Codes are also words, so one counts only by itself, or at either end of a text."""
        if len(parts) <= 1:
            return ["".join(filter(str.isalpha, text))]
        text = re.sub(r"(?<=\b[A-Z])\.", "", text)
        found = [m[1] for pattern in (_CODE_AT_START, _CODE_AT_END) if (m := pattern.search(text))]
        codes = [code for code in found if code.isupper() or f", {code}" in text]
        if "us" in parts and ("US" in text or all(self._is_filler(w) for w in parts if w != "us")):
            codes.append("US")
        # IS and AND stand for "island" and for nothing among the words.
        unique = dict.fromkeys(code for code in codes if code.lower() in parts)
        return [code for code in unique if not self._place(code.lower())]

    def _code(self, code: str, *, alone: bool) -> Place | None:
        code = code.upper()
        country = self._gazetteer.codes.get(code)
        states = sorted(self._gazetteer.state_codes.get(code, ()))
        if country and (alone or code == "US"):
            return Place(Kind.COUNTRY, {country: 0.97})
        # After a town, CA is California or Canada, and only the town can tell.
        countries = list(dict.fromkeys([*states, *filter(None, [country])]))
        if not countries:
            return None
        if len(countries) > 1 and "US" in states:
            # Writing a code after the town is above all an American habit.
            rest = dict.fromkeys(countries, 0.2 / (len(countries) - 1))
            return Place(Kind.STATE, rest | {"US": 0.75})
        kind = Kind.STATE if states else Kind.CITY
        chance = 0.95 if len(code) == 2 else 0.92
        return Place(kind, dict.fromkeys(countries, chance / len(countries)))


def _typo_trust(spelling: str, name: str, edits: int) -> float:
    """A slip in a long name is safe to mend. In a short one it often makes another word."""
    letters_per_edit = max(len(spelling), len(name)) / edits
    if spelling[0] != name[0] and letters_per_edit < 8:
        return 0.6
    if letters_per_edit >= 6 or sorted(spelling) == sorted(name):
        return 0.96
    return 0.92 if letters_per_edit > 4 else 0.75
