"""Conversations: writes turns as a transcript, and finds what the customer said in one.

A task's template puts each field on one line, so a transcript is read by its `Role:` marks and
not by its line breaks.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from tagwell_core.text import fold

CUSTOMER_ROLE = re.compile(
    """customer|user|visitor|client|caller|guest|attendee|reader|subscriber|requester|human
    |end-user|kunde|kundin|besucher(in)?|nutzer|visiteur|utilisateur|cliente|usu[aá]rio|visitante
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
    if not turns:
        return None
    customers = _customers(turns)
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
    """Return each turn's speaker and words. A speaker has a usual role, or speaks twice."""
    if ":" not in text and "：" not in text:
        return []
    marks = [(fold(mark["speaker"]), mark) for mark in SPEAKER_MARK.finditer(text)]
    counts = Counter(speaker for speaker, _ in marks)
    customers = set(filter(CUSTOMER_ROLE.fullmatch, counts))
    agents = set(filter(AGENT_ROLE.fullmatch, counts))
    roles = customers | agents
    names = {speaker for speaker, count in counts.items() if count > 1} - roles
    if customers and agents:
        # With both sides known, "Ticket: 12" and "Ticket: 13" are just words.
        names = set()
    marks = [(speaker, mark) for speaker, mark in marks if speaker in roles | names]
    opens_with_customer = bool(marks) and marks[0][0] in customers and not marks[0][1].start()
    if len(roles | names) < 2 and not opens_with_customer:
        return []
    ends = [*(mark.start() for _, mark in marks[1:]), len(text)]
    return [
        (speaker, text[mark.end() : end].strip())
        for (speaker, mark), end in zip(marks, ends, strict=True)
    ]


def _customers(turns: list[tuple[str, str]]) -> set[str]:
    """Return the speakers on the customer's side."""
    speakers = {speaker for speaker, _ in turns}
    by_role = set(filter(CUSTOMER_ROLE.fullmatch, speakers))
    if by_role:
        return by_role
    others = {speaker for speaker in speakers if not AGENT_ROLE.fullmatch(speaker)}
    first_words = dict(reversed(turns))
    for speaker, _ in turns:
        if speaker in others and not OFFER_OF_HELP.search(first_words[speaker]):
            return {speaker}
    return others
