"""Rewords the services' errors, which are written for the command line, for the console."""

import re
from pathlib import Path

SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`])")
COMMAND_LINE_ADVICE = re.compile(r"`tagwell | --[a-z]")


def plain_words(message: str, home: Path) -> str:
    """Return a service's message without its advice on commands, and without the home's path."""
    first, *rest = SENTENCE_END.split(message.replace(f"{home}/", ""))
    return " ".join([first, *(x for x in rest if not COMMAND_LINE_ADVICE.search(x))])
