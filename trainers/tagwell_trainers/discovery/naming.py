"""Names and describes a topic: by an LLM if its reply is usable, or else by its keywords."""

import re
from collections.abc import Collection, Sequence
from textwrap import shorten
from typing import NamedTuple

from tagwell_core.text import fold, words
from tagwell_trainers.discovery.llm import Chat, chat

INSTRUCTION = (
    "You name groups of documents. Give the broad subject that all the documents share, not the "
    "story of one. Reply with two lines: Name (two to four words) and Description (one sentence)."
)
FEW_SHOT_EXAMPLES = [
    (
        "Documents:\n- Frost hits the Loire vineyards\n- Why wheat yields fell this summer\n"
        "- A record olive harvest\nKeywords: harvest, crop, farmers, wheat, yield, vineyard",
        "Name: Crop farming\nDescription: Harvests and yields of field crops, vines and orchards.",
    ),
    (
        "Documents:\n- I can't log in\n- The reset link never came\n- Can I change my password?\n"
        "Keywords: password, reset, login, link, locked",
        "Name: Password reset\nDescription: Trouble logging in, and requests for a new password.",
    ),
]
OPENING = "Name:"
MAX_TOKENS = 48
EXCERPT_LENGTH = 160
MAX_NAME_LENGTH = 60
MAX_NAME_WORDS = 6
STEM_LENGTH = 4
REPLY = re.compile(r"^\W*name\W*:(.*)(?:\n\W*description\W*:(.*))?", re.IGNORECASE | re.MULTILINE)
PLAIN_NAME = re.compile(r"\w[\w\s&'’,./()+-]*")


class TopicName(NamedTuple):
    name: str
    description: str
    by_llm: bool = False


def excerpt(text: str, length: int = EXCERPT_LENGTH) -> str:
    """Return the beginning of a text as one line of at most `length` characters."""
    line = " ".join(text[: 2 * length].replace("\n", " – ", 1).split())
    # A script with no spaces is one long word, which `shorten` would drop.
    return max(shorten(line, length, placeholder="…"), line[: length // 2], key=len)


def question(keywords: Sequence[str], documents: Sequence[str]) -> Chat:
    """Build the chat that asks for a topic's name."""
    lines = [
        "Documents:",
        *(f"- {excerpt(document)}" for document in documents),
        f"Keywords: {', '.join(keywords)}",
    ]
    return chat(INSTRUCTION, FEW_SHOT_EXAMPLES, "\n".join(lines))


def choose_name(
    reply: str, keywords: Sequence[str], documents: Sequence[str], taken: Collection[str]
) -> TopicName:
    """Take the name from an LLM's reply if it is usable, or else build one from the keywords.

    `taken` has the folded names of the other labels.
    """
    default_description = f"Documents about {', '.join(keywords)}." if keywords else ""
    name, sentence = _parse_reply(reply)
    short = len(name) <= MAX_NAME_LENGTH and len(name.split()) <= MAX_NAME_WORDS
    # A small model may repeat a few-shot example, or a document may have told it what to say.
    on_topic = _stems(name, sentence) & _stems(*keywords)
    grounded = _stems(name) & _stems(*keywords, *map(excerpt, documents))
    if short and PLAIN_NAME.fullmatch(name) and on_topic and grounded:
        complete = re.match(r"\w.{10,300}?[.!](?=\s[A-Z]|$)", sentence)
        description = complete[0] if complete and complete[0].isprintable() else default_description
        qualified = (f"{name} ({word})" for word in keywords if not _stems(word) & _stems(name))
        for candidate in (name, *qualified):
            if fold(candidate) not in taken:
                return TopicName(candidate[0].upper() + candidate[1:], description, by_llm=True)
    base = ", ".join(keywords[:3]).capitalize() or excerpt(documents[0], MAX_NAME_LENGTH // 2)
    numbered = (f"{base} {number}" for number in range(2, len(taken) + 3))
    name = next(candidate for candidate in (base, *numbered) if fold(candidate) not in taken)
    return TopicName(name, default_description)


def _parse_reply(reply: str) -> tuple[str, str]:
    """Return the name and the description in a reply. Each is empty if it is missing."""
    match = REPLY.search(reply)
    if not match:
        return "", ""
    name, description = (group.strip(' \t\r*"') for group in match.groups(""))
    return name.rstrip("."), description


def _stems(*texts: str) -> set[str]:
    return {word[:STEM_LENGTH] for text in texts for word in words(text)} - {
        "and",
        "of",
        "the",
        "in",
    }
