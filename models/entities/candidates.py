"""Which entries of the catalogue a name may stand for, before any context is read."""

from collections.abc import Iterator

from models.entities import names, places
from models.entities.casing import Lexicon
from models.entities.index import CatalogIndex, Source, Spelling
from models.entities.mentions import Mention

SURE = 0.8
"""From this confidence on, a recognised type rules out an entry that can't be of that type."""


def candidates(mention: Mention, index: CatalogIndex, lexicon: Lexicon) -> list[Spelling]:
    """One spelling for each entry, from the first form of the name that any entry has."""
    for key in dict.fromkeys(_keys(mention)):
        usable = [s for s in index.find(key) if _is_usable(s, mention, lexicon)]
        if len(usable) > 1:
            # Initials are worth checking against the text only if nothing else has them.
            usable = [spelling for spelling in usable if spelling.source != Source.INITIALS]
        best: dict[str, Spelling] = {}
        for spelling in sorted(usable, key=lambda s: (s.entry.id, -prior(s, mention))):
            best.setdefault(spelling.entry.id, spelling)
        if best:
            return list(best.values())
    return []


def prior(spelling: Spelling, mention: Mention) -> float:
    """How well the name alone, with its recognised type, fits the entry."""
    score = (0.5, 0.25, 0.0, -0.25, -1.0)[spelling.source]
    listed = names.words_of(spelling.written)
    if names.has_legal_form(mention.words) and names.has_legal_form(listed):
        score += 3.0 if "".join(listed) == "".join(mention.words) else 1.0
    if spelling.written.islower() and not mention.written.islower():
        score -= 0.5
    if mention.span.type and spelling.types:
        # Some entries have types that fit either way. The first is what the entry mainly is.
        fit = 1.0 if mention.span.type == spelling.types[0] else 0.5
        score += mention.span.confidence * (fit if mention.span.type in spelling.types else -1.0)
    return score


def is_other_type(spelling: Spelling, mention: Mention) -> bool:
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


def _keys(mention: Mention) -> Iterator[str]:
    yield mention.key
    yield names.key_of(mention.written)
    yield names.key_of(names.without_possessive(mention.written))
    if mention.span.type == "PER":
        if len(without_initials := [word for word in mention.core if len(word) > 1]) > 1:
            yield "".join(without_initials)
        return
    if not names.has_legal_form(mention.words):
        yield from places.other_keys(mention.key)
        if mention.span.type == "MISC" and mention.key.endswith("s"):
            yield from places.other_keys(mention.key[:-1])
    yield "".join(names.without_last(mention.core, names.GROUP_WORDS))
    if mention.written.lower().endswith(".com"):
        yield "".join(mention.core[:-1])


def _is_usable(spelling: Spelling, mention: Mention, lexicon: Lexicon) -> bool:
    if spelling.source == Source.INITIALS:
        return names.is_acronym(mention.written)
    if spelling.source == Source.SHORTENED and "PER" not in spelling.types:
        full = names.core_of(names.words_of(spelling.written))
        if "".join(names.without_last(full, names.GROUP_WORDS | {"com"})) == mention.key:
            return mention.span.type == "ORG"
        # "General" is not General Motors, nor "China" China Airlines.
        is_word = all(map(lexicon.is_common, mention.core)) or places.is_place(mention.key)
        return mention.span.type == "ORG" and not is_word
    return True
