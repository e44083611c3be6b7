"""Conversations: writes turns as a transcript, and finds what the customer said in one.

A task's template puts each field on one line, so a transcript is read by its `Role:` marks and
not by its line breaks.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

from more_itertools import triplewise

from tagwell_core.text import fold

CUSTOMER_ROLE = re.compile(
    """customer|user|visitor|client|caller|guest|attendee|reader|subscriber|requester|human
    |enduser|kunde|kundin|besucher(in)?|nutzer|visiteur|utilisateur|cliente|usu[aá]rio|visitante
    |utente|visitatore|klant|bezoeker|gebruiker|klient|użytkownik|müşteri|kullanıcı|ziyaretçi
    |العميل|الزبون|المستخدم|客户|客戶|顾客|用户|访客|お客様|顧客|ユーザー|고객|사용자""",
    re.VERBOSE,
)
AGENT_ROLE = re.compile(
    """agente?|system|assistant|(chat)?bot|operatore?|support|advis[eo]r|rep(resentative)?|staff
    |admin|ai|helpdesk|mitarbeiter(in)?|berater(in)?|kundenservice|conseill(er|ère)|opérateur
    |asesora?|soporte|atendente|suporte|assistente|medewerker|konsultant(ka)?|doradca|temsilci(si)?
    |destek|الموظف|الوكيل|الدعم|客服|系统|担当者|オペレーター|サポート|상담원|상담사""",
    re.VERBOSE,
)
SPEAKER_MARK = re.compile(
    r"""(?:^|(?<=\s)) (?:[\[(]?\d{1,2}:\d\d(?::\d\d)?(?:\ ?[AaPp][Mm])?[\])]?\ )?
    (?P<speaker>[^\W\d_][\w-]{0,24}) (?:\ ?[(\[][^()\[\]]{1,40}[)\]])? \ ?(?::\s|：)""",
    re.VERBOSE,
)
"""Such as `Agent:`, `Agent (Sam):` or `[10:02] Ana:`."""
OFFER_OF_HELP = re.compile(
    r"\b(?:how (?:can|may) (?:i|we)|what can (?:i|we) do|welcome|thanks? (?:you )?for"
    r" (?:calling|contacting)|willkommen|bienvenue|bienvenid|bem-vind|benvenut|welkom|witamy)",
    re.IGNORECASE,
)
MAX_TRANSCRIPT_LENGTH = 100_000
MAX_HEADER_LENGTH = 500
"""How much may stand before the first turn, such as a title and the time of the chat."""


def transcript(turns: Iterable[Mapping[str, str]]) -> str:
    """Write turns of the form `{role, text}` as one `Role: text` line each."""
    return "\n".join(
        f"{'-'.join(turn['role'].replace('_', ' ').split())}: {' '.join(turn['text'].split())}"
        for turn in turns
    )


class Exchange(NamedTuple):
    said: str
    reply: str


def exchanges(text: str) -> list[Exchange] | None:
    """Return each of the customer's turns with its reply, or None if the text is no transcript."""
    turns = _split_turns(text[:MAX_TRANSCRIPT_LENGTH])
    customers = _customers(turns)
    if not customers:
        return None
    return [
        Exchange(said, "" if following in customers else reply)
        for (speaker, said), (following, reply) in pairwise([*turns, ("", "")])
        if speaker in customers and said
    ]


def customer_turns(text: str) -> list[str] | None:
    """Return what the customer said in a transcript, or None if the text is no transcript."""
    found = exchanges(text)
    return None if found is None else [exchange.said for exchange in found]


def _split_turns(text: str) -> list[tuple[str, str]]:
    """Return each turn's speaker and words, or nothing if the text is no transcript."""
    if ":" not in text and "：" not in text:
        return []
    marks = _speaker_marks(text)
    if not marks:
        return []
    ends = [*(mark.start() for _, mark in marks[1:]), len(text)]
    turns = [
        (speaker, text[mark.end() : end].strip())
        for (speaker, mark), end in zip(marks, ends, strict=True)
    ]
    return turns if _is_transcript(marks[0][1], turns) else []


def _speaker_marks(text: str) -> list[tuple[str, re.Match[str]]]:
    """Find where each turn starts. A speaker has a usual role, or speaks twice."""
    marks = [(fold(mark["speaker"]), mark) for mark in SPEAKER_MARK.finditer(text)]
    counts = Counter(speaker for speaker, _ in marks)
    roles = set(filter(_side, counts))
    names = {speaker for speaker, count in counts.items() if count > 1} - roles
    if {"customer", "agent"} <= set(map(_side, roles)):
        # "Ticket: 12" and "Ticket: 13" are just words, but a person may take over from a bot.
        names &= {
            speaker
            for (before, _), (speaker, mark), (after, _) in triplewise(marks)
            if _side(before) == _side(after) == "customer" and _starts_sentence(mark)
        }
    speakers = roles | names
    return [(speaker, mark) for speaker, mark in marks if speaker in speakers]


def _starts_sentence(mark: re.Match[str]) -> bool:
    """Say whether a mark has a capitalised name, and words follow it rather than a number."""
    following = mark.string[mark.end() : mark.end() + 1]
    return not mark["speaker"].islower() and following.isalpha()


def _is_transcript(first: re.Match[str], turns: list[tuple[str, str]]) -> bool:
    """Tell a chat from prose with colons, such as an article's "she said:" and "he added:"."""
    header = first.string[: first.start()]
    speakers = {speaker for speaker, _ in turns}
    if not header:
        return len(speakers) > 1 or _side(turns[0][0]) == "customer"
    if len(speakers) < 2 or len(header) > MAX_HEADER_LENGTH:
        return False
    sides = set(map(_side, speakers))
    # After a title, two names may as well be those of an interview.
    if header.endswith("\n") and sides != {None}:
        return True
    is_greeted = any(OFFER_OF_HELP.search(said) for _, said in turns[:2])
    return {"customer", "agent"} <= sides or (is_greeted and _starts_sentence(first))


def _side(speaker: str) -> Literal["customer", "agent"] | None:
    """Return the side of a role such as "customer", "support-agent" or "agent_2"."""
    parts = re.split(r"[\d_-]+", speaker)
    if any(map(AGENT_ROLE.fullmatch, parts)) or "service" in parts[1:]:
        return "agent"
    return "customer" if any(map(CUSTOMER_ROLE.fullmatch, parts)) else None


def _customers(turns: list[tuple[str, str]]) -> set[str]:
    """Return the speakers on the customer's side."""
    sides = {speaker: _side(speaker) for speaker, _ in turns}
    by_role = {speaker for speaker, side in sides.items() if side == "customer"}
    if by_role:
        return by_role
    first_words = dict(reversed(turns))
    others = [speaker for speaker, side in sides.items() if side is None]
    askers = [speaker for speaker in others if not OFFER_OF_HELP.search(first_words[speaker])]
    return set(askers[:1] or others)
