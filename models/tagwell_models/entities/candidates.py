"""Which entries of the catalogue a name may stand for, before any context is read."""

from collections.abc import Iterator, Set

from tagwell_models.entities import names, people, places
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.index import CatalogIndex, Source, Spelling
from tagwell_models.entities.mentions import NameMention, short_names

SURE = 0.8
"""From this confidence on, a recognised type rules out an entry that can't be of that type."""


HEAD_WORDS = {
    "ORG": ("party", "university"),
    "MISC": ("party", "championship", "championships"),
    "LOC": ("ocean", "sea", "river", "dc"),
}
"""Last words that are left out where the type is plain: Labour, Harvard, the Atlantic."""


def candidates(
    mention: NameMention, index: CatalogIndex, lexicon: Lexicon, named: Set[str] = frozenset()
) -> list[Spelling]:
    """One spelling for each entry, from the first form of the name that any entry has.

    `named` holds the keys of the other names in the text.
    """
    for key in dict.fromkeys(_keys(mention)):
        listed = [s for s in index.find(key) if s.source < Source.INITIALS]
        best: dict[str, Spelling] = {}
        for spelling in sorted(listed, key=lambda s: (s.entry.id, -prior(s, mention))):
            if _is_usable(spelling, mention, key, lexicon):
                best.setdefault(spelling.entry.id, spelling)
        if best:
            return list(best.values())
    # A piece of a name counts only if it is a piece of one entry alone.
    loose = {
        s.entry.id: s for s in index.find(mention.key) if _is_piece(s, mention, named, lexicon)
    }
    if len(loose) != 1:
        return []
    [only] = loose.values()
    is_plain = mention.key in people.COMMON_NAMES or lexicon.is_common(mention.key)
    return [] if only.source == Source.SURNAME and is_plain else [only]


def prior(spelling: Spelling, mention: NameMention) -> float:
    """How well the name alone, with its recognised type, fits the entry."""
    score = (0.5, 0.25, 0.0, -0.25, -1.0, -1.0, -1.0, -1.0)[spelling.source]
    listed = names.words_of(spelling.written)
    if names.has_legal_form(mention.words) and names.has_legal_form(listed):
        score += 3.0 if "".join(listed) == "".join(mention.words) else 1.0
    if spelling.written.islower() and not mention.written.islower():
        score -= 0.5
    if mention.span.type and spelling.types:
        # The first type is what the entry mainly is: a city's council must lose to its club.
        fit = 1.0 if mention.span.type == spelling.types[0] else 0.1
        score += mention.span.confidence * (fit if mention.span.type in spelling.types else -1.0)
    return score


def is_other_type(spelling: Spelling, mention: NameMention) -> bool:
    """Whether recognition is sure of a type that this entry can't have, as with "Jordan".

    A country's name is also its team's, a product's its maker's, and many firms bear a person's
    full name, so those differences rule nothing out.
    """
    kind, types = mention.span.type, spelling.types
    if kind is None or not types or kind in types or mention.span.confidence < SURE:
        return False
    if names.has_legal_form(mention.words) and kind == "ORG":
        return types != ("MISC",)
    is_firm_for_place = kind == "LOC" and types == ("ORG",)
    return len(mention.core) == 1 and (kind == "PER" or "PER" in types or is_firm_for_place)


def _keys(mention: NameMention) -> Iterator[str]:
    core, key, kind = mention.core, mention.key, mention.span.type
    yield key
    yield names.key_of(mention.written)
    yield names.key_of(names.without_possessive(mention.written))
    if kind == "PER":
        if len(core) > 1:
            short = people.without_middle_names(core)
            yield from map("".join, (short, *people.with_other_first_names(short)))
        return
    yield "".join(names.without_last(core, names.GROUP_WORDS))
    if mention.written.lower().endswith(".com"):
        yield "".join(core[:-1])
    if names.has_legal_form(mention.words):
        return
    yield from places.other_keys(key)
    if kind == "MISC":
        singular = key.removesuffix("s")
        yield from (singular, f"{singular}s", *places.other_keys(singular))
        yield f"{singular}party".replace("democratparty", "democraticparty")
    for cut in (1, 2):
        if len(core) > cut and "".join(core[:cut]) in ("us", "uk", "un", "eu"):
            yield places.usual_key("".join(core[:cut])) + "".join(core[cut:])
    if kind == "LOC" or not places.is_place(key):
        yield from (key + word for word in HEAD_WORDS.get(kind or "", ()))


def _is_usable(spelling: Spelling, mention: NameMention, key: str, lexicon: Lexicon) -> bool:
    if spelling.source != Source.SHORTENED:
        return True
    full = names.core_of(names.words_of(spelling.written))
    if "PER" in spelling.types:
        # George W. Bush is not George H. W. Bush: a middle name may be left out, not changed.
        return people.without_middle_names(mention.core) == mention.core
    if "".join(names.without_last(full, names.GROUP_WORDS | {"com"})) == key:
        return mention.span.type == "ORG"
    # "General" is not General Motors, nor "China" China Airlines.
    is_word = all(map(lexicon.is_common, mention.core)) or places.is_place(key)
    return mention.span.type == "ORG" and not is_word


def _is_piece(spelling: Spelling, mention: NameMention, named: Set[str], lexicon: Lexicon) -> bool:
    if spelling.source == Source.INITIALS:
        return names.is_acronym(mention.written)
    if spelling.source == Source.SURNAME:
        return mention.span.type == "PER"
    if spelling.source < Source.PART or mention.span.type == "PER" or places.is_place(mention.key):
        return False
    core = names.core_of(names.words_of(spelling.written))
    is_distinctive = (
        mention.span.type == "ORG"
        and "ORG" in spelling.types
        and mention.key not in people.COMMON_NAMES
        and not all(map(lexicon.is_common, mention.core))
    )
    if spelling.source == Source.START:
        return is_distinctive and mention.key in short_names(core, lexicon)
    owners = {
        "".join(whose) for part, whose in names.parts_of(core) if "".join(part) == mention.key
    }
    # Teams go by their nickname: the Dodgers.
    return not owners.isdisjoint(named) or (is_distinctive and mention.key.endswith("s"))
