"""A topic's name and description: an LLM's if they are usable, else made of its keywords."""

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
SHOWN = [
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
EXCERPT = 160
LONGEST_NAME = 60
MAX_WORDS = 6
STEM = 4
REPLY = re.compile(r"^\W*name\W*:(.*)(?:\n\W*description\W*:(.*))?", re.IGNORECASE | re.MULTILINE)
PLAIN = re.compile(r"\w[\w\s&'’,./()+-]*")


class Naming(NamedTuple):
    name: str
    description: str
    by_llm: bool = False


def excerpt(text: str, length: int = EXCERPT) -> str:
    line = " ".join(text[: 2 * length].replace("\n", " – ", 1).split())
    # A script with no spaces is one long word, which `shorten` would drop.
    return max(shorten(line, length, placeholder="…"), line[: length // 2], key=len)


def question(keywords: Sequence[str], documents: Sequence[str]) -> Chat:
    lines = [
        "Documents:",
        *(f"- {excerpt(x)}" for x in documents),
        f"Keywords: {', '.join(keywords)}",
    ]
    return chat(INSTRUCTION, SHOWN, "\n".join(lines))


def choose_name(
    reply: str, keywords: Sequence[str], documents: Sequence[str], taken: Collection[str]
) -> Naming:
    """`taken` are the folded names of other labels."""
    listed = f"Documents about {', '.join(keywords)}." if keywords else ""
    evidence = _stems(*keywords, *map(excerpt, documents))
    found = REPLY.search(reply)
    name, sentence = (x.strip(' \t\r*"') for x in found.groups("")) if found else ("", "")
    name = name.rstrip(".")
    usable = len(name) <= LONGEST_NAME and len(name.split()) <= MAX_WORDS and PLAIN.fullmatch(name)
    # A small model may repeat a worked example, or a document may have told it what to say.
    if usable and _stems(name, sentence) & _stems(*keywords) and _stems(name) & evidence:
        whole = re.match(r"\w.{10,300}?[.!](?=\s[A-Z]|$)", sentence)
        description = whole[0] if whole and whole[0].isprintable() else listed
        own = (f"{name} ({x})" for x in keywords if not _stems(x) & _stems(name))
        for candidate in (name, *own):
            if fold(candidate) not in taken:
                return Naming(candidate[0].upper() + candidate[1:], description, True)
    base = ", ".join(keywords[:3]).capitalize() or excerpt(documents[0], LONGEST_NAME // 2)
    numbered = (f"{base} {number}" for number in range(2, len(taken) + 3))
    return Naming(next(x for x in (base, *numbered) if fold(x) not in taken), listed)


def _stems(*texts: str) -> set[str]:
    return {word[:STEM] for text in texts for word in words(text)} - {"and", "of", "the", "in"}
