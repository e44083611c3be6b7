"""Turns a message on `registrations` into an update of a record, or into a link to a person."""

from collections.abc import Collection, Iterable

import msgspec

from tagwell_streams import metrics
from tagwell_streams.events import Contact, Record
from tagwell_streams.intake import inputs
from tagwell_streams.intake.consent import choices_of, is_consent_field, stated_consent
from tagwell_streams.intake.email_addresses import contact_of, identify_key, is_contact_field
from tagwell_streams.intake.field_names import plain_name
from tagwell_streams.intake.fields import (
    Fields,
    is_from_segment,
    is_public,
    is_undated,
    optional_id,
    order_of,
    parse_time_field,
    record_key,
)
from tagwell_streams.intake.inputs import Invalid, checked_fields, convert
from tagwell_streams.intake.senders import identity_of, sender_of
from tagwell_streams.log import Output
from tagwell_streams.messages import Claim, Identify, Order, Sender, Update, Visit
from tagwell_streams.replays import Input

CALL_FIELDS = {"id", "visitor", "at", "consent"}
"""Any Segment call may give these, whatever it says of the person."""
ENVELOPE_FIELDS = {"id", "id_source", "at"}


def accept_registration(
    fields: Fields,
    message: Input,
    listed: Record,
    contact_fields: Collection[str],
    message_hash: str | None,
) -> list[Output]:
    """Return a registration's internal messages. `listed` has the extra fields that are kept."""
    form = convert(fields, inputs.Registration)
    at = parse_time_field("at", form.at)
    known = msgspec.structs.asdict(form) | {
        "id": optional_id(form.id),
        "id_source": optional_id(form.id_source),
        "visitor": optional_id(form.visitor),
        "at": at,
        "consent": stated_consent(fields) or None,
    }
    record = checked_fields(known | listed)
    order = order_of(at, message)
    contact = message.contact or contact_of(fields, message.time, kept=listed)
    sender = sender_of(fields, contact_fields, public=is_public(message))
    if is_from_segment(message) and record.keys() <= CALL_FIELDS:
        return _identify(record, order, contact, sender, alias=fields.get("alias") is True)
    if not message.contact:
        check_registration(fields, listed, contact_fields)
    update = Update(
        record_key(record["id"], form.id_source) if "id" in record else str(message.origin),
        order,
        record,
        contact=contact,
        undated=is_undated(at, message),
        message_hash=None if "id" in record else message_hash,
        replay_of=message.replay_of,
        sender=sender,
    )
    return [update.to("registrations")]


def check_registration(
    fields: Fields, listed: Iterable[str], contact_fields: Collection[str] = ()
) -> None:
    """Raise Invalid if no known field has a value, as when a form is wrapped in an envelope.

    An envelope may have an `id` and a time of its own, so those don't count. A blank value counts
    as a form that was left empty, unless a nested object stands beside it.
    """
    known = [name for name in inputs.Registration.__struct_fields__ if name not in ENVELOPE_FIELDS]
    known += listed
    wanted = set(map(plain_name, contact_fields))
    personal = [
        name
        for name in fields
        if is_contact_field(name) or is_consent_field(name) or plain_name(name) in wanted
    ]
    values = [fields.get(name) for name in [*known, *personal]]
    if any(isinstance(value, dict) for value in fields.values()):
        values = [value for value in values if str(value).strip()]
    if all(value is None for value in values):
        raise Invalid(
            f"missing field: a registration needs one of {', '.join(known)}, email or user_id. "
            "If it is inside an envelope, such as Debezium's or Snowplow's, unwrap it first"
        )


def link_rejected(fields: Fields, message: Input) -> list[Output]:
    """Link a rejected registration's visitor to its address, so that both can be forgotten."""
    try:
        visitor = optional_id(msgspec.convert(fields.get("visitor"), inputs.OptionalId))
    except msgspec.ValidationError:
        return []
    contact = contact_of(fields, message.time)
    if visitor is None or contact is None:
        return []
    # With only its markers, the link joins nobody and gives the visitor's profile no account.
    contact = Contact(contact.markers, None, contact.sent, addresses=())
    key = f"{identify_key(visitor, contact)}/rejected"
    return [Identify(key, visitor, message.time, contact).to("registrations")]


def _identify(
    record: Record, order: Order, contact: Contact | None, sender: Sender, *, alias: bool
) -> list[Output]:
    """Handle a Segment call with nothing to tag. Sites send an `identify` with every page."""
    visitor = record.get("visitor")
    choices = choices_of(record.get("consent", {}), order, public=sender.public)
    if visitor and contact:
        # These make different claims, so each has a key of its own.
        suffix = "/public" * sender.public + "/alias" * alias
        key = identify_key(visitor, contact) + suffix
        link = Identify(key, visitor, order.at, contact, sender, choices, alias)
        return [link.to("registrations")]
    if visitor and (choices or sender.fields):
        identity = identity_of(visitor, None, public=sender.public)
        claim = Claim.of(identity, order, sender, choices, linked=True)
        return [Visit(visitor, None, claim=claim).to("profiles")]
    metrics.IGNORED.labels("registrations", "unchanged").inc()
    return []
