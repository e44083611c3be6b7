"""Reads who sent an input: the identifiers that make them a person, and their contact fields."""

from collections.abc import Collection, Mapping

from tagwell_streams.events import Contact
from tagwell_streams.intake.email_addresses import marker, own_addresses, user_id_of
from tagwell_streams.intake.field_names import plain_name
from tagwell_streams.intake.placeholders import common_placeholders, is_placeholder_id
from tagwell_streams.messages import Identity, Sender

MAX_VALUE_LENGTH = 500
"""A contact field is cut to this many characters."""
_PLACEHOLDER_MARKERS = frozenset(map(marker, common_placeholders()))


def sender_of(
    fields: Mapping[str, object], contact_fields: Collection[str], *, public: bool
) -> Sender:
    """Return an input's user id and the contact fields that the settings list."""
    user_id = user_id_of(fields)
    # An id that is an e-mail address must stay out of events, as any address does.
    if user_id and ("@" in user_id or is_placeholder_id(user_id)):
        user_id = None
    return Sender(public, user_id, _contact_values(fields, contact_fields))


def identity_of(visitor: str | None, contact: Contact | None, *, public: bool) -> Identity:
    """Return the identifiers of an input that may join people."""
    if visitor and is_placeholder_id(visitor):
        visitor = None
    if contact is None:
        return Identity(visitor, public=public)
    if contact.addresses is not None:
        return Identity(visitor, contact.user, contact.addresses, public)
    # Release 1 listed the addresses and then the user id, and did not say which was which.
    first = contact.markers[0]
    last = contact.markers[-1]
    may_be_user = last not in _PLACEHOLDER_MARKERS and (last != first or not contact.domain)
    return Identity(
        visitor,
        addresses=() if first in _PLACEHOLDER_MARKERS else (first,),
        public=public,
        possible_user=last if may_be_user else None,
    )


def _contact_values(fields: Mapping[str, object], names: Collection[str]) -> dict[str, str]:
    if not names:
        return {}
    given = {
        plain_name(name): str(value).strip()[:MAX_VALUE_LENGTH]
        for name, value in fields.items()
        if isinstance(value, str | int | float)
    }
    given["email"] = next(iter(own_addresses(fields)), "")
    return {name: given[plain_name(name)] for name in names if given.get(plain_name(name))}
