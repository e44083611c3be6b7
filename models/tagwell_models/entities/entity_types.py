"""Reads the free words that catalogues and models use for types as PER, ORG, LOC or MISC."""

from functools import lru_cache

from tagwell_models.entities.name_normalization import name_words, word_set
from tagwell_models.results import EntityType

# In order of precedence: a city with a council is typed as both, and is a place first.
TYPE_WORDS: dict[EntityType, frozenset[str]] = {
    "PER": word_set("""
        per person persons people human individual speaker author executive politician athlete
    """),
    "LOC": word_set("""
        loc gpe fac location locations place places geo geographic geographical geography country
        countries city cities town village state province county region continent island river
        lake mountain facility venue
    """),
    "ORG": word_set("""
        org organization organizations organisation organisations company companies corporation
        business enterprise firm startup brand vendor supplier manufacturer retailer publisher
        bank airline agency institution university school association nonprofit charity ngo
        government party team club band label sponsor exhibitor
    """),
    "MISC": word_set("""
        misc norp product products software app service technology event conference work art film
        movie book album song game award language languoid law planet element chemical drug
        disease taxon animal plant fruit food concept genre sport occupation position population
    """),
}
_TYPE_OF = {word: kind for kind, words in TYPE_WORDS.items() for word in words}


def type_of(label: str) -> EntityType | None:
    """Return the type of the label's last known word, so that a "software company" is a company."""
    return next((_TYPE_OF[word] for word in reversed(name_words(label)) if word in _TYPE_OF), None)


def is_language(labels: tuple[str, ...]) -> bool:
    return any(label.lower() in ("language", "languoid") for label in labels)


@lru_cache(maxsize=4096)
def types_of(labels: tuple[str, ...]) -> tuple[EntityType, ...]:
    """Return the types of these labels. An entry with no known label may be of any type."""
    found = {type_of(label) for label in labels}
    return tuple(kind for kind in TYPE_WORDS if kind in found)
