"""Matches numbers and ranges to labels that are ranges, such as company sizes or budgets.

An encoder would go by their digits, and take "5001-10000" for "201-1000".
"""

import math
import re
from typing import NamedTuple

from tagwell_core.text import fold, words
from tagwell_models.taxonomy.tree import Label, Taxonomy

MAX_TEXT_LENGTH = 80
NUMBER = re.compile(
    r"""(?<![a-z\d])(?:(?P<grouped>\d{1,3}(?:[,.'’ ]\d{3})+)(?!\d) | (?P<plain>\d+(?:[.,]\d+)?))
    (?:\ ?(?P<unit>万|(?:k|thousand|mm?|mio|million|bn|billion)\b))?""",
    re.VERBOSE,
)
UNITS = {"k": 1e3, "t": 1e3, "万": 1e4, "m": 1e6, "b": 1e9}
"""By a unit's first letter."""
ABOVE = re.compile(
    r"""[+>≥]|以上|이상|أكثر|\b(?:over|above|more|plus|at\ least|über|mehr|ab|m[aá]i?s|più|oltre
    |meer|ponad|powyżej|fazla|üzeri|более|больше)\b""",
    re.VERBOSE,
)
BELOW = re.compile(
    r"""[<≤]|以下|未満|이하|미만|أقل|\b(?:under|below|less|fewer|up\ to|unter|weniger|bis|moins
    |jusqu|menos|hasta|até|meno|fino|minder|tot|poniżej|az|менее|до)\b""",
    re.VERBOSE,
)
NEGATION = re.compile(r"\b(?:not?|nicht|pas|non|não)\b")
QUALIFIER = re.compile(
    r"""about|approx\w*|around|roughly|ca|circa|etwa|rund|environ|unos|cerca|ongeveer|około|between
    |zwischen|entre|from|von|than|als|[dq][eiu]+|dan|niż|up|to|at|least|in|within|next|the|we|are
    |have|usd|eur|gbp|chf|no|not|nicht|约|約""",
    re.VERBOSE,
)
"""Any other word before a number makes it a name or a date: "Fortune 500", "since 2019"."""
DAYS = {
    r"days?|tagen?|jours?|d[ií]as?|giorni": 1,
    r"weeks?|wochen?|semaines?|semanas?|settiman[ae]": 7,
    r"months?|monat(?:en?)?|mois|m[eê]s(?:es)?|mes[ei]": 30,
    r"quarters?": 90,
    r"years?|jahr(?:en?)?|ans?|a[ñn]os?|ann[io]": 360,
}
"""How many days each unit of time has."""
OPEN_END_FACTOR = 10
"""A value such as "500+" is taken to reach this many times its start."""


class Range(NamedTuple):
    low: float
    high: float


class RangeMatcher:
    def __init__(self, taxonomy: Taxonomy) -> None:
        leaves = [label for label in taxonomy if not taxonomy.children(label.id)]
        spans = [_days_in(f"{label.name} {label.description}") for label in leaves]
        self._unit = next(filter(None, spans), None)
        """If the labels are spans of time, the days in the unit of the first."""
        self._own_words = {word for x in leaves for word in words(f"{x.name} {x.description}")}
        ranges = {label.id: self._range_of(label) for label in leaves}
        self._ranges = {label_id: found for label_id, found in ranges.items() if found}
        n_wide = sum(found.low < found.high for found in self._ranges.values())
        if n_wide < 2 or 2 * n_wide < len(leaves):
            self._ranges = {}

    def shares(self, text: str) -> dict[str, float] | None:
        """Return how much of a value lies in each label, or None if either is not numeric."""
        if not self._ranges or len(text) > MAX_TEXT_LENGTH or not any(map(str.isdigit, text)):
            return None
        value = self._in_own_unit(text) if self._is_a_quantity(text) else None
        if value is None:
            return {}
        if value.low == value.high:
            holding = [x for x, (low, high) in self._ranges.items() if low <= value.low <= high]
            return {label_id: 1 / len(holding) for label_id in holding}
        # Small companies and budgets are commoner than large ones, so the scale is logarithmic.
        lowest = min(found.low for found in self._ranges.values())
        start = math.log1p(lowest if value.low == 0 and lowest < value.high else value.low)
        end = math.log1p(
            OPEN_END_FACTOR * (value.low + 1) if math.isinf(value.high) else value.high
        )
        overlaps = {
            label_id: max(0, min(end, math.log1p(high)) - max(start, math.log1p(low)))
            for label_id, (low, high) in self._ranges.items()
        }
        total = max(end - start, sum(overlaps.values()))
        return {label_id: overlap / total for label_id, overlap in overlaps.items()}

    def _is_a_quantity(self, text: str) -> bool:
        """Say whether a text's number measures what the labels do."""
        pieces = re.split(r"\d", fold(text))
        before = pieces[0]
        after = pieces[-1]
        leading = (word for word in words(before) if any(map(str.isalpha, word)))
        if not all(word in self._own_words or _is_qualifier(word) for word in leading):
            return False
        if self._unit is None:
            return _days_in(after) is None
        return _days_in(after) is not None or not any(map(str.isalpha, after))

    def _in_own_unit(self, text: str) -> Range | None:
        found = parse_range(text)
        days = _days_in(text)
        if found is None or days is None or self._unit is None:
            return found
        return Range(found.low * days / self._unit, found.high * days / self._unit)

    def _range_of(self, label: Label) -> Range | None:
        texts = (label.name, *label.aliases, label.description)
        return next(filter(None, map(self._in_own_unit, texts)), None)


def parse_range(text: str) -> Range | None:
    """Read "35", "about 1,200 staff", "50-99", "€1-5m", "500+" or "under 10"."""
    folded = fold(text) if len(text) <= MAX_TEXT_LENGTH else ""
    found = list(NUMBER.finditer(folded))
    numbers = list(map(_number, found))
    units = [UNITS[match["unit"][0]] if match["unit"] else 1 for match in found]
    if len(found) == 2:
        shares_unit = not found[0]["unit"] and numbers[0] < numbers[1]
        low = numbers[0] * (units[1] if shares_unit else units[0])
        high = numbers[1] * units[1]
        return Range(low, high) if low <= high else None
    if len(found) != 1:
        return None
    number = numbers[0] * units[0]
    is_above = bool(ABOVE.search(folded))
    if not is_above and not BELOW.search(folded):
        return Range(number, number)
    is_negated = bool(NEGATION.search(folded))
    return Range(number, math.inf) if is_above != is_negated else Range(0, number)


def _number(match: re.Match[str]) -> float:
    if match["grouped"]:
        return float(re.sub(r"\D", "", match["grouped"]))
    return float(match["plain"].replace(",", "."))


def _is_qualifier(word: str) -> bool:
    return bool(QUALIFIER.fullmatch(word) or ABOVE.search(word) or BELOW.search(word))


def _days_in(text: str) -> int | None:
    """Return the days in the unit of time that follows a number, or that opens the text."""
    folded = fold(text)
    return next(
        (n for unit, n in DAYS.items() if re.search(rf"(?:^|\d)\W*(?:{unit})\b", folded)), None
    )
