"""Candidate generation: the catalogue entries that a name may stand for, before context is read."""

from collections.abc import Iterator, Set

from tagwell_models.entities import person_names, place_names
from tagwell_models.entities.catalog_index import CatalogIndex, Spelling, SpellingSource
from tagwell_models.entities.coreference import NameMention, short_names
from tagwell_models.entities.name_normalization import (
    GROUP_WORDS,
    base_name,
    has_legal_form,
    is_acronym,
    name_key,
    name_words,
    parts_of,
    without_last,
    without_possessive,
)
from tagwell_models.entities.truecasing import Lexicon

MIN_TYPE_CONFIDENCE = 0.8
"""From this confidence on, a recognised type rules out an entry that can't be of that type."""
SOURCE_PRIORS = {
    SpellingSource.NAME: 0.5,
    SpellingSource.ALIAS: 0.25,
    SpellingSource.SHORTENED: 0.0,
    SpellingSource.UNQUALIFIED: -0.25,
}
PARTIAL_NAME_PRIOR = -1.0
"""The prior of initials, a surname or another piece of a name."""
HEAD_WORDS = {
    "ORG": ("party", "university"),
    "MISC": ("party", "championship", "championships"),
    "LOC": ("ocean", "sea", "river", "dc"),
}
"""Last words that are left out where the type is plain: Labour, Harvard, the Atlantic."""


def find_candidates(
    mention: NameMention, index: CatalogIndex, lexicon: Lexicon, named: Set[str] = frozenset()
) -> list[Spelling]:
    """Return one spelling for each entry, from the first form of the name that any entry has.

    `named` holds the keys of the other names in the text.
    """
    for key in dict.fromkeys(_keys(mention)):
        listed = [
            spelling for spelling in index.find(key) if spelling.source < SpellingSource.INITIALS
        ]
        listed.sort(key=lambda spelling: (spelling.entry.id, -prior(spelling, mention)))
        best: dict[str, Spelling] = {}
        for spelling in listed:
            if _is_usable(spelling, mention, key, lexicon):
                best.setdefault(spelling.entry.id, spelling)
        if best:
            return list(best.values())
    # A piece of a name counts only if it is a piece of one entry alone.
    pieces = {
        spelling.entry.id: spelling
        for spelling in index.find(mention.key)
        if _is_piece(spelling, mention, named, lexicon)
    }
    if len(pieces) != 1:
        return []
    [only] = pieces.values()
    is_common = mention.key in person_names.COMMON_NAMES or lexicon.is_common(mention.key)
    return [] if only.source == SpellingSource.SURNAME and is_common else [only]


def prior(spelling: Spelling, mention: NameMention) -> float:
    """Score how well the name alone, with its recognised type, fits the entry."""
    score = SOURCE_PRIORS.get(spelling.source, PARTIAL_NAME_PRIOR)
    listed = name_words(spelling.written)
    if has_legal_form(mention.words) and has_legal_form(listed):
        score += 3.0 if "".join(listed) == "".join(mention.words) else 1.0
    if spelling.written.islower() and not mention.written.islower():
        score -= 0.5
    if mention.span.type and spelling.types:
        # The first type is what the entry mainly is: a city's council must lose to its club.
        fit = 1.0 if mention.span.type == spelling.types[0] else 0.1
        score += mention.span.confidence * (fit if mention.span.type in spelling.types else -1.0)
    return score


def is_other_type(spelling: Spelling, mention: NameMention) -> bool:
    """Say whether recognition is sure of a type that this entry can't have, as with "Jordan".

    A country's name is also its team's, a product's its maker's, and many firms bear a person's
    full name, so those differences rule nothing out.
    """
    kind = mention.span.type
    types = spelling.types
    if kind is None or not types or kind in types or mention.span.confidence < MIN_TYPE_CONFIDENCE:
        return False
    if has_legal_form(mention.words) and kind == "ORG":
        return types != ("MISC",)
    is_firm_for_place = kind == "LOC" and types == ("ORG",)
    return len(mention.base) == 1 and (kind == "PER" or "PER" in types or is_firm_for_place)


def _keys(mention: NameMention) -> Iterator[str]:
    """Yield the keys to look a mention up by, the most literal first."""
    base = mention.base
    key = mention.key
    kind = mention.span.type
    yield key
    yield name_key(mention.written)
    yield name_key(without_possessive(mention.written))
    if kind == "PER":
        if len(base) > 1:
            short = person_names.without_middle_names(base)
            yield from map("".join, (short, *person_names.with_other_first_names(short)))
        return
    yield "".join(without_last(base, GROUP_WORDS))
    if mention.written.lower().endswith(".com"):
        yield "".join(base[:-1])
    if has_legal_form(mention.words):
        return
    yield from place_names.other_keys(key)
    if kind == "MISC":
        singular = key.removesuffix("s")
        yield from (singular, f"{singular}s", *place_names.other_keys(singular))
        yield f"{singular}party".replace("democratparty", "democraticparty")
    for cut in (1, 2):
        if len(base) > cut and "".join(base[:cut]) in ("us", "uk", "un", "eu"):
            yield place_names.usual_key("".join(base[:cut])) + "".join(base[cut:])
    if kind == "LOC" or not place_names.is_place(key):
        yield from (key + word for word in HEAD_WORDS.get(kind or "", ()))


def _is_usable(spelling: Spelling, mention: NameMention, key: str, lexicon: Lexicon) -> bool:
    """Say whether the mention may stand for the entry, although it is not spelled in full."""
    listed = name_words(spelling.written)
    if mention.is_namesake and has_legal_form(listed) and "".join(listed) != "".join(mention.words):
        return False
    if spelling.source != SpellingSource.SHORTENED:
        return True
    full = base_name(listed)
    if "PER" in spelling.types:
        # George W. Bush is not George H. W. Bush: a middle name may be left out, not changed.
        return person_names.without_middle_names(mention.base) == mention.base
    if "".join(without_last(full, GROUP_WORDS | {"com"})) == key:
        return mention.span.type == "ORG"
    # "General" is not General Motors, nor "China" China Airlines.
    is_word = all(map(lexicon.is_common, mention.base)) or place_names.is_place(key)
    return mention.span.type == "ORG" and not is_word


def _is_piece(spelling: Spelling, mention: NameMention, named: Set[str], lexicon: Lexicon) -> bool:
    """Say whether the mention may be the entry's initials, its surname or a part of its name."""
    if spelling.source == SpellingSource.INITIALS:
        return is_acronym(mention.written)
    if spelling.source == SpellingSource.SURNAME:
        return mention.span.type == "PER"
    if (
        spelling.source < SpellingSource.PART
        or mention.span.type == "PER"
        or place_names.is_place(mention.key)
    ):
        return False
    base = base_name(name_words(spelling.written))
    is_distinctive = (
        mention.span.type == "ORG"
        and "ORG" in spelling.types
        and mention.key not in person_names.COMMON_NAMES
        and not all(map(lexicon.is_common, mention.base))
    )
    if spelling.source == SpellingSource.START:
        return is_distinctive and mention.key in short_names(base, lexicon)
    owners = {"".join(owner) for part, owner in parts_of(base) if "".join(part) == mention.key}
    # Teams go by their nickname: the Dodgers.
    return not owners.isdisjoint(named) or (is_distinctive and mention.key.endswith("s"))
