"""Reduces a conversation to what the customer asked, since all chats share the rest."""

import regex

from tagwell_models.classifiers.small_talk import DETAIL, count_content_words
from tagwell_models.conversations import customer_turns

MIN_CONTENT_WORDS = 2
_SENTENCE_END = regex.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])")


def request_of(text: str) -> str:
    """Return the customer's first turn that asks for something. Other text is returned as it is."""
    turns = customer_turns(text)
    if turns is None:
        return text
    for needed in (MIN_CONTENT_WORDS, 1):
        for turn in turns:
            sentences = [part for part in _SENTENCE_END.split(turn) if count_content_words(part)]
            if sum(map(count_content_words, sentences)) >= needed:
                return " ".join(DETAIL.sub("", " ".join(sentences)).split())
    return " ".join(turns)
