"""Takes a task's input apart: the value in a template, the items of a list, a customer's turns."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.small_talk import count_content_words
from tagwell_models.conversations import Exchange, exchanges
from tagwell_models.tasks import CONTEXT_FIELDS, PLACEHOLDER

MAX_VALUE_LENGTH = 1000
LIST_SEPARATOR = re.compile(r"([,;|，；、،؛])")
SURE_SEPARATOR = re.compile(r"[;|；、؛]")
"""A comma is as likely to be part of a sentence."""
LOOSE_SEPARATOR = re.compile(
    r"([,;|，；、،؛/]| (?:[+&]|and|und|et|y|e|en|i|ve|и|و) )", re.IGNORECASE
)
EXCEPT = "except|excluding|apart from|but not|außer|sauf|excepto|exceto|tranne|behalve|oprócz|кроме"
EXCLUSION = re.compile(
    rf"\b(?:{EXCEPT}|not interested|no interest|kein interesse|pas intéressée?)\b.*", re.IGNORECASE
)
ALL_EXCEPT = re.compile(
    rf"(?:anything|everything|all|alles|tout|todo|tudo|tutto|wszystko|вс[её]),? (?:{EXCEPT})\b",
    re.IGNORECASE,
)
MAX_SHORT_LENGTH = 80
MAX_PARTS_OF_A_NAME = 6
MAX_WORDS_OF_AN_ITEM = 8
MAX_TURNS = 20
MAX_REPLY_LENGTH = 160


def list_items(value: str, is_known: Callable[[str], object]) -> list[str] | None:
    """Return the items of a multi-select value, or None if the value is no list.

    A known name stays whole, even if it has a comma.
    """
    items = _split(value, LIST_SEPARATOR, is_known)
    if items is None or not LIST_SEPARATOR.search(value):
        return None
    return items if any(map(is_known, items)) or SURE_SEPARATOR.search(value) else None


def choices(value: str, is_known: Callable[[str], object]) -> list[str] | None:
    """Return what a short answer to a multi-select field names, or None for a longer text.

    People who type their answer also join items by "and" or a slash, and may rule some out.
    """
    wanted = value if is_known(value) else EXCLUSION.sub("", value[: MAX_VALUE_LENGTH + 1])
    items = _split(wanted, LOOSE_SEPARATOR, is_known)
    is_short = len(wanted.split()) <= MAX_WORDS_OF_AN_ITEM and len(wanted) <= MAX_SHORT_LENGTH
    return items if is_short or list_items(wanted, is_known) else None


def only_rules_out(value: str) -> bool:
    """Say whether a short value names only what it does not mean: "anything except meat"."""
    return len(value) <= MAX_SHORT_LENGTH and ALL_EXCEPT.match(value) is not None


def _split(
    value: str, separator: re.Pattern[str], is_known: Callable[[str], object]
) -> list[str] | None:
    """Split a value of one line, unless an item would be a sentence."""
    if len(value) > MAX_VALUE_LENGTH or "\n" in value:
        return None
    # Separators are at the odd positions.
    pieces = separator.split(value.strip("[]"))
    items = []
    start = 0
    while start < len(pieces):
        ends = range(min(len(pieces), start + 2 * MAX_PARTS_OF_A_NAME - 1), start, -2)
        end = next((x for x in ends if is_known("".join(pieces[start:x]))), start + 1)
        items.append("".join(pieces[start:end]).strip(" '\""))
        start = end + 1
    if any(len(item.split()) > MAX_WORDS_OF_AN_ITEM and not is_known(item) for item in items):
        return None
    return list(filter(None, items))


class Request(NamedTuple):
    """A turn of the customer's that may ask for something, with more and more of its context."""

    said: str
    followed_up: str
    """With the customer's next turn."""
    in_dialogue: str
    """With the reply between the two, which often names what a vague request is about."""


def requests_in(value: str) -> list[Request] | None:
    """Return the customer's first turns that are not small talk, or None for no conversation."""
    turns = exchanges(value)
    if turns is None:
        return None
    requests = [
        Request(
            turn.said,
            f"{turn.said} {following.said}".strip(),
            f"{turn.said} {turn.reply[:MAX_REPLY_LENGTH]} {following.said}".strip(),
        )
        for turn, following in pairwise([*turns[:MAX_TURNS], Exchange("", "")])
        if not is_junk(turn.said)
    ]
    # A request may look like a name: "Cancel Subscription".
    return [request for request in requests if count_content_words(request.said)] or requests


def value_of(text: str, template: str) -> str:
    """Take the value out of a rendered template that has only one field besides the form's name.

    With no examples nothing says what a form's name means, and its words would only mislead.
    """
    fields = [field for field in PLACEHOLDER.findall(template) if field not in CONTEXT_FIELDS]
    if len(fields) != 1 or template == f"{{{fields[0]}}}" or not text:
        return text
    before, _, after = template.strip().partition(f"{{{fields[0]}}}")
    # The line of a form with no name is left out, so count from the end that has no such line.
    lines = text.split("\n")
    line = lines[min(before.count("\n"), max(0, len(lines) - 1 - after.count("\n")))]
    opening = before.rpartition("\n")[2]
    closing = after.partition("\n")[0]
    match = re.fullmatch(f"{_pattern(opening)}(.*){_pattern(closing)}", line[:MAX_VALUE_LENGTH])
    return match[1].strip() if match and len(line) <= MAX_VALUE_LENGTH else line


def _pattern(piece: str) -> str:
    """Return a regular expression for a piece of a template, whatever its fields hold."""
    literals = (re.escape(literal) for literal in PLACEHOLDER.split(piece)[::2])
    return ".*?".join(literals).replace(r"\ ", r"(?: |^|$)")
