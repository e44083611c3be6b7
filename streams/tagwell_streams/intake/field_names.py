"""Compares the names of a form's fields, however they are spelled."""

import re

MAX_NAME_LENGTH = 200
_SEPARATORS = re.compile(r"[\W_]+")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def plain_name(name: str) -> str:
    """Keep only the letters and digits, in lower case, so that "First Name" equals `firstName`."""
    return _SEPARATORS.sub("", name[:MAX_NAME_LENGTH]).lower()


def snake_case(name: str) -> str:
    """Return a name's words in lower case, joined by underscores."""
    return "_".join(filter(None, _WORD_BREAK.split(name[:MAX_NAME_LENGTH]))).lower()
