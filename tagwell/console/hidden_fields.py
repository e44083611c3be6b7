"""Keeps contact fields from the read-only token, also where a registration's record has one."""

from collections.abc import Collection

import msgspec

from tagwell.config.home import Home
from tagwell.console.access import Connection, is_read_only
from tagwell_models.serving.guards import RequestRefused
from tagwell_streams.events import Enriched
from tagwell_streams.intake.email_addresses import EMAIL_FIELD, OWN_FIELD
from tagwell_streams.intake.field_names import plain_name
from tagwell_streams.intake.inputs import Registration
from tagwell_streams.intake.stage import listed_fields


def hidden_fields(request: Connection, home: Home) -> Collection[str]:
    """Return the fields of a registration that the request may not see.

    Intake takes a contact field in any spelling, and an address from fields such as `work_email`.
    """
    if not is_read_only(request):
        return ()
    settings = home.settings
    contacts = set(map(plain_name, settings.audience.contact_fields))
    names = {
        *settings.audience.contact_fields,
        *Registration.__struct_fields__,
        *listed_fields("registrations", settings.tasks, settings.streams),
    }
    return {name for name in names if plain_name(name) in contacts or _holds_own_address(name)}


def without_fields(registration: Enriched, hidden: Collection[str]) -> Enriched:
    """Return a registration without these fields, and without the entities that they name."""
    record = {name: value for name, value in registration.record.items() if name not in hidden}
    entities = tuple(
        entity
        for entity in registration.entities
        if not any(mention.field in hidden for mention in entity.mentions)
    )
    return msgspec.structs.replace(registration, record=record, entities=entities)


def refuse_hidden_texts(request: Connection, home: Home, task: str) -> None:
    """Refuse to list a task's texts if they have a field that the request may not see."""
    found = home.task(task)
    hidden = hidden_fields(request, home) if found.stream == "registrations" else ()
    if any(field in hidden for field in found.fields):
        raise RequestRefused(403, f"This token is read-only, and {task} reads a contact field.")


def _holds_own_address(name: str) -> bool:
    return bool(EMAIL_FIELD.search(name) and OWN_FIELD.fullmatch(plain_name(name)))
