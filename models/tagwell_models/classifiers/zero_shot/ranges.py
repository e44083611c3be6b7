"""Matches numbers and ranges to labels that are ranges, such as company sizes or budgets.

An encoder would go by their digits, and take "5001-10000" for "201-1000".
"""

import math
import re
from typing import NamedTuple

from tagwell_core.text import fold
from tagwell_models.taxonomy.tree import Label, Taxonomy

MAX_TEXT_LENGTH = 80
NUMBER = re.compile(
    r"""(?:(?P<grouped>\d{1,3}(?:[,.'’ ]\d{3})+)(?!\d) | (?P<plain>\d+(?:[.,]\d+)?))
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
OPEN_END_FACTOR = 10
"""A value such as "500+" is taken to reach this many times its start."""


class Range(NamedTuple):
    low: float
    high: float


class RangeMatcher:
    def __init__(self, taxonomy: Taxonomy) -> None:
        leaves = [label for label in taxonomy if not taxonomy.children(label.id)]
        ranges = {label.id: _range_of(label) for label in leaves}
        self._ranges = {label_id: found for label_id, found in ranges.items() if found}
        n_wide = sum(found.low < found.high for found in self._ranges.values())
        if n_wide < 2 or 2 * n_wide < len(leaves):
            self._ranges = {}

    def shares(self, text: str) -> dict[str, float] | None:
        """Return how much of a value lies in each label, or None if either is not numeric."""
        value = parse_range(text) if self._ranges else None
        if value is None:
            return None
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
    if ABOVE.search(folded):
        return Range(number, math.inf)
    return Range(0 if BELOW.search(folded) else number, number)


def _number(match: re.Match[str]) -> float:
    if match["grouped"]:
        return float(re.sub(r"\D", "", match["grouped"]))
    return float(match["plain"].replace(",", "."))


def _range_of(label: Label) -> Range | None:
    texts = (label.name, *label.aliases, label.description)
    return next(filter(None, map(parse_range, texts)), None)
