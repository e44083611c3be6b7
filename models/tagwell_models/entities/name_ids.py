"""Makes the id of a name that the catalogue lacks. It loads no model, so a worker can use it."""

from tagwell_models.entities import place_names
from tagwell_models.entities.name_normalization import (
    MAX_NAME_LENGTH,
    NAMESAKES,
    Words,
    name_key,
    name_words,
    unlinked_id,
)


def unlinked_name_id(words: Words, key: str) -> str:
    """Return the id for a name's words and key. Only a namesake keeps its legal form."""
    whole = "".join(words)
    return unlinked_id(whole if whole in NAMESAKES else place_names.usual_key(key))


def company_id(name: str) -> str:
    """Return the id that a company of this name has when the catalogue lacks it."""
    name = name[:MAX_NAME_LENGTH]
    return unlinked_name_id(name_words(name), name_key(name))
