"""Notices a row that would replace someone else's registration, as when two shows share ids."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from tagwell_streams.events import Person, PersonDetails
from tagwell_streams.intake import inputs
from tagwell_streams.intake.email_addresses import contact_of
from tagwell_streams.intake.fields import record_key
from tagwell_streams.log import Log
from tagwell_streams.stages.people import stage as people

RECENT_INPUTS = 100_000
"""How many of the latest registrations are read too, since no worker may have got to them yet."""


class RegistrationOwners:
    """Knows whose each registration is. It reads the log once, when a row first needs it."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._markers: dict[str, tuple[str, ...]] | None = None

    async def replaces_another(self, row: Mapping[str, object]) -> bool:
        """Return whether a row's id is that of a registration with other addresses."""
        owner = _owner_of(row)
        if owner is None:
            return False
        if self._markers is None:
            self._markers = await self._read_owners()
        key, markers = owner
        stored = self._markers.get(key)
        self._markers[key] = markers
        return stored is not None and set(stored).isdisjoint(markers)

    async def _read_owners(self) -> dict[str, tuple[str, ...]]:
        """Return the markers of each registration's person, by the registration's key."""
        details = {message.key: message.value async for message in self._log.read(people.CONTACTS)}
        persons = {
            message.key: message.value
            async for message in self._log.read(people.OUTPUT)
            if details.get(message.key)
        }
        owners = {}
        for key, value in persons.items():
            markers = msgspec.json.decode(details[key] or b"", type=PersonDetails).markers
            if value and markers:
                for each in msgspec.json.decode(value, type=Person).registrations:
                    if each.id:
                        owners[record_key(each.id, each.id_source)] = markers
        async for message in self._log.read("registrations", last=RECENT_INPUTS):
            with suppress(inputs.Invalid):
                owner = _owner_of(inputs.parse(message.value or b""))
                if owner and set(owners.get(owner[0], ())).isdisjoint(owner[1]):
                    owners[owner[0]] = owner[1]
        return owners


def _owner_of(row: Mapping[str, object]) -> tuple[str, tuple[str, ...]] | None:
    """Return a row's key and its sender's markers, or None if it has no id or no address."""
    record_id = row.get("id")
    id_source = row.get("id_source")
    if not isinstance(record_id, str | int) or not isinstance(id_source, str | int | None):
        return None
    contact = contact_of(row, datetime.now(UTC))
    if record_id == "" or contact is None or not contact.addresses:
        return None
    return record_key(record_id, id_source), contact.markers
