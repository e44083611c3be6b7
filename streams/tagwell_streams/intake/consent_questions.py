"""Recognises a form's question about marketing, such as "I agree to receive marketing emails".

Exports use the whole question as a column's heading, so no list of names can hold them all.
"""

import re
from functools import lru_cache

from tagwell_streams.intake.field_names import snake_case

_MAILINGS = (
    r"e ?mails?|mailings?|newsletters?|marketing|news|updates|offers|promotion(?:s|al)"
    r"|communications?|\w*werbung|angebote|neuigkeiten|informationen|offres|actualités|courriels?"
    r"|comunicaciones|ofertas|publicidad|novedades|correos|boletín|comunicações|novidades"
    r"|comunicazioni|offerte|nieuwsbrie\w+|aanbiedingen|marketingow\w+|handlow\w+|ileti\w*"
    r"|рассылк\w+|новост\w+"
)
_RECEIVING = (
    r"receiv\w+|send me|subscribe|sign (?:me )?up|consent|permission|opt(?:ed)? in|allow(?:ed)?"
    r"|agree|erhalten|abonnieren|zusenden|recevoir|abonner|recibir|suscribirme|receber|ricevere"
    r"|ontvangen|otrzym\w+|almak|almayı|получ\w+"
)
_OPTING_OUT = r"opt(?:ed)? out|unsubscribe"
_CONTACTING = (
    r"(?:can|may) we (?:e ?mail|contact)|(?:ok|okay|happy|agree|consent|permission) to"
    r" (?:e ?mail|contact|be contacted|be e ?mailed)|keep me (?:informed|updated|posted)"
)
_NEGATION = (
    r"not|don t|dont|never|stop|nicht|kein\w*|ne|pas|não|nao|non|niet|geen|nie|istemiyorum|не"
    r"|(?<!yes )(?<!yes or )no(?! [ms]eu\b)"
)
"""The "no" of "Yes/No" negates nothing, and in Portuguese "no meu" means "in my"."""
_OTHER_SUBJECT = (
    r"sponsors?|partners?|partnern|partenaires|exhibitors?|third|terceros|dritte\w*|sms|texts?"
    r"|phone|calls?|post|whatsapp|cookies?|analytics|tracking|tickets?|invoices?|receipts?"
    r"|reminders?|confirmation|did|received|date|source|budget"
)
"""A no to one of these says nothing about the site's own marketing."""
_WHOLE_HEADING = re.compile(r"newsletters?|marketing e ?mails?|(?:gdpr|dsgvo|rgpd) consent")


@lru_cache(maxsize=1024)
def allowing_answer(heading: str) -> bool | None:
    """Return the answer that allows marketing, or None if the heading does not ask about it."""
    question = snake_case(heading).replace("_", " ")
    if _WHOLE_HEADING.fullmatch(question):
        return True
    offers_mail = _has(question, _MAILINGS) and _has(question, f"{_RECEIVING}|{_OPTING_OUT}")
    if not (offers_mail or _has(question, _CONTACTING)) or _has(question, _OTHER_SUBJECT):
        return None
    # In "Send me news. I can opt out, and it is not shared", only the request itself counts.
    request = question[: _end_of_request(question)]
    return _has(request, _NEGATION) == _has(request, _OPTING_OUT)


def _end_of_request(question: str) -> int:
    """Return where a question has named both an act and what is sent."""
    acts = f"{_CONTACTING}|{_RECEIVING}|{_OPTING_OUT}"
    matches = (_find(question, words) for words in (acts, f"{_CONTACTING}|{_MAILINGS}"))
    return max(match.end() for match in matches if match)


def _has(text: str, words: str) -> bool:
    return _find(text, words) is not None


def _find(text: str, words: str) -> re.Match[str] | None:
    return re.search(rf"\b(?:{words})\b", text)
