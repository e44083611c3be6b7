"""The forms that a person's name takes."""

from tagwell_models.entities.name_normalization import Words, without_last, word_set

TITLES = word_set("mr mrs ms miss dr prof professor sir dame lord lady president senator")
GENERATIONS = word_set("jr sr ii iii")
PARTICLES = word_set("al bin da de del della der di du el la le van von")
COMMON_NAMES = word_set("""
    adams ahmed alexander ali allen anderson bailey baker bell bennett brooks brown campbell carter
    chan charles chen choi clark clarke collins cook cooper cox cruz daniel david davies davis diaz
    edwards evans fernandez fischer fisher flores foster garcia george gomez gonzalez graham gray
    green gupta hall harris harrison henry hernandez hill howard huang hughes jackson james jenkins
    johnson jones jordan joseph kelly khan kim king kumar lee lewis li lin liu lopez martin martinez
    michael miller mitchell moore morgan morris muller murphy murray myers nelson nguyen park parker
    patel paul perez perry peterson phillips powell ramirez reed richardson rivera roberts robinson
    rodriguez rogers ross rossi russell ryan sanchez santos sato schmidt schneider scott shah sharma
    silva singh smith stewart sullivan suzuki tanaka taylor thomas thompson torres turner walker
    wang ward watson white williams wilson wong wood wright wu yang young zhang zhao zhou
""")
"""Too many people have these surnames for one of them alone to mean anyone in particular."""
_SHORT_FIRST_NAMES = """
    alex alexander, andy andrew, ben benjamin, bill william, bob robert, chris christopher,
    dan daniel, dave david, ed edward, jeff jeffrey, jim james, joe joseph, ken kenneth,
    liz elizabeth, matt matthew, mike michael, nick nicholas, sam samuel, steve steven,
    steve stephen, tim timothy, tom thomas, tony anthony
"""
_PAIRS = [tuple(pair.split()) for pair in _SHORT_FIRST_NAMES.split(",")]


def surname_of(words: Words) -> Words:
    """Return the surname with its particles, such as "von der Leyen"."""
    words = without_last(words, GENERATIONS)
    start = len(words) - 1
    while start > 1 and words[start - 1] in PARTICLES:
        start -= 1
    return words[start:]


def without_middle_names(words: Words) -> Words:
    surname = surname_of(words)
    return (words[0], *surname) if len(words) > len(surname) else words


def with_other_first_names(words: Words) -> list[Words]:
    """Return Timothy Cook for Tim Cook, and the other way round."""
    others = [name for pair in _PAIRS if words[0] in pair for name in pair if name != words[0]]
    return [(name, *words[1:]) for name in others]
