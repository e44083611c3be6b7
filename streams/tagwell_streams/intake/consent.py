"""Reads the consent that an input states, from its `consent` field or from a form's columns."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import starmap

import msgspec

from tagwell_streams.choices import PURPOSES, Choice, Choices
from tagwell_streams.events import Purpose
from tagwell_streams.intake.consent_questions import allowing_answer
from tagwell_streams.intake.field_names import MAX_NAME_LENGTH, plain_name
from tagwell_streams.intake.inputs import Invalid
from tagwell_streams.messages import Order

StatedConsent = dict[Purpose, bool]
YES = (
    "true yes y 1 on x checked granted accepted agreed allowed ja oui si sí sì sim tak evet да "
    "wahr vrai verdadero verdadeiro vero waar はい 同意 同意する 是 예 네 "
    "نعم כן ναι ano igen da так kyllä ya có हाँ हां ใช่"
)
NO = (
    "false no n 0 off unchecked denied declined refused rejected revoked withdrawn nein nee non "
    "não nao nej nie hayır нет falsch faux falso onwaar いいえ 同意しない 不同意 否 아니요 아니오 "
    "لا לא όχι ne nem nu ні nei ei tidak không नहीं ไม่ ไม่ใช่"
)
STATES = {
    **dict.fromkeys(["optin", "optedin", "subscribed"], True),
    **dict.fromkeys(["optout", "optedout", "unsubscribed"], False),
}
"""These answers mean the same under "Opt in" as under "Opt out"."""
ANSWERS = {
    **dict.fromkeys(map(plain_name, YES.split()), True),
    **dict.fromkeys(map(plain_name, NO.split()), False),
    **STATES,
}
BLANKS = frozenset(["", "-", "n/a", "#n/a", "na", "nan", "null", "unknown"])
_SUBJECT = "analytics|tracking|marketing|emailmarketing|(?:marketing)?emails?|newsletters?"
_OPT_IN = "consent|consented|optin|optedin|permission|accepts(?=.*marketing)"
_OPT_OUT = "(?:has)?(?:optout|optedout|unsubscribed?)|donotemail|donotcontact"
_COLUMN = re.compile(
    rf"(?P<before>{_SUBJECT})?(?:{_OPT_IN}|(?P<negated>{_OPT_OUT}))"
    rf"(?:to|for|of|from)?(?:all)?(?P<after>{_SUBJECT})?"
)
_OTHER_SUBJECT = (
    "marketing(?:ow[ay])?|newsletter|emails?|werbe|werbung|publicit[ée]|publicidade?|prospection"
    "|(?:comunicaciones|comunicações|comunicazioni)comm?ercia(?:les|is|li)|nieuwsbrief|pazarlama"
    "|рассылк[аиу]|メール配信|メルマガ|配信|营销|行銷|마케팅(?:수신)?"
)
_OTHER_OPT_IN = (
    "einwilligung|einverständnis|zustimmung|erlaubnis|consentement|accord|consentimiento|acepta"
    "|consentimento|aceita|consenso|toestemming|samtycke|zgoda|izni|согласие|同意|許諾|希望|동의"
)
_OTHER_OPT_OUT = "widerspruch|sperre|abmeldung|abgemeldet|opposition|baja|afgemeld|отказ|停止|拒否"
_LINK = "(?:für|zum|zur|vom|de|du|au|para|al|voor|na|на|от|の)?"
_OTHER_CHOICE = f"(?:{_OTHER_OPT_IN}|({_OTHER_OPT_OUT}))"
_OTHER_COLUMN = re.compile(
    f"(?:{_OTHER_SUBJECT}){_LINK}{_OTHER_CHOICE}|{_OTHER_CHOICE}{_LINK}(?:{_OTHER_SUBJECT})"
    "|(désabonnée?|退订|수신거부)"
)
"""A choice about marketing in another language. Its groups match only an opt-out.

It needs a subject, since a bare "Einwilligung" may be to the terms, and "Abgemeldet" from the show.
"""


def is_consent_field(name: str, *, has_questions: bool = True) -> bool:
    """Return whether a field's name says that it holds a choice, as "Marketing opt-in" does."""
    name = name[:MAX_NAME_LENGTH]
    return _read_name(name) is not None or (has_questions and allowing_answer(name) is not None)


def is_yes_or_no(value: object) -> bool:
    """Return whether a value could be the answer to a question about consent."""
    with suppress(Invalid):
        return read_answer("", value) is not None
    return False


def stated_consent(fields: Mapping[str, object], *, has_questions: bool = True) -> StatedConsent:
    """Return the purposes that an input allows or refuses. If two fields disagree, it refuses.

    Raises Invalid for an answer that is neither yes nor no, since it might be a refusal.
    A page view has no questions: its `newsletter` may say where the reader came from.
    """
    stated: StatedConsent = {}
    for purpose, allowed in _answers(fields):
        stated[purpose] = stated.get(purpose, True) and allowed
    if has_questions and any(starmap(_refuses_question, fields.items())):
        stated["marketing"] = False
    return stated


def choices_of(
    stated: Mapping[Purpose, bool], order: Order, *, public: bool, dated: bool = True
) -> Choices:
    """Date an input's consent. A time in the future would outrank a later withdrawal."""
    at = min(order.at, order.sent or order.at)
    return tuple(Choice(purpose, stated[purpose], public, at, dated) for purpose in sorted(stated))


def _answers(fields: Mapping[str, object]) -> Iterator[tuple[Purpose, bool]]:
    for name, value in fields.items():
        column = _read_name(name[:MAX_NAME_LENGTH])
        if column is None:
            continue
        if plain_name(name) == "consent":
            yield from _answers_of_consent_field(value)
            continue
        purpose, negated = column
        answer = read_answer(name, value)
        if answer is None:
            continue
        allowed = STATES.get(plain_name(str(value)), answer != negated)
        # Not having unsubscribed is no opt-in.
        if not (negated and allowed):
            yield purpose, allowed


def _refuses_question(name: str, value: object) -> bool:
    """Return whether a value refuses a question about marketing.

    A question is recognised by a guess, so it gives no opt-in, and no dead letter.
    """
    name = name[:MAX_NAME_LENGTH]
    allowing = allowing_answer(name)
    if allowing is None or _read_name(name) or not is_yes_or_no(value):
        return False
    return not STATES.get(plain_name(str(value)), read_answer(name, value) == allowing)


def _answers_of_consent_field(value: object) -> Iterator[tuple[Purpose, bool]]:
    """Read an object of purposes, or a bare yes or no, which is about marketing."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError) as error:
            raise Invalid(f"bad `consent`: {error}") from error
    if isinstance(value, dict):
        given = {plain_name(name): answer for name, answer in value.items()}
        for purpose in PURPOSES:
            answer = read_answer(f"consent.{purpose}", given.get(purpose))
            if answer is not None:
                yield purpose, answer
        return
    # Any other text is something else, such as the wording of the terms that were accepted.
    with suppress(Invalid):
        answer = read_answer("consent", value)
        if answer is not None:
            yield "marketing", answer


def read_answer(name: str, value: object) -> bool | None:
    """Return a yes or a no, or None if the value is blank."""
    if isinstance(value, int | float) and value in (0, 1):
        return bool(value)
    # pandas writes 1.0 and 0.0 in a column that has blanks.
    text = str(value).strip().lower().removesuffix(".0")
    if value is None or text in BLANKS:
        return None
    answer = ANSWERS.get(plain_name(text)) if isinstance(value, str) else None
    if answer is None:
        raise Invalid(f"bad `{name}`: consent must be true or false, yes or no, or 1 or 0")
    return answer


@lru_cache(maxsize=1024)
def _read_name(name: str) -> tuple[Purpose, bool] | None:
    """Return the purpose that a field is about, and whether a yes in it refuses."""
    column = _COLUMN.fullmatch(plain_name(name))
    if column is None:
        other = _OTHER_COLUMN.fullmatch(plain_name(name))
        return ("marketing", any(other.groups())) if other else None
    is_analytics = (column["before"] or column["after"]) in ("analytics", "tracking")
    return "analytics" if is_analytics else "marketing", bool(column["negated"])
