"""Reduces a person's e-mail addresses and user id to hashes, and a work domain."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Literal

import regex

from tagwell_core.hashing import digest
from tagwell_streams.accounts.domains import is_consumer_domain
from tagwell_streams.events import Contact
from tagwell_streams.intake.field_names import plain_name, snake_case
from tagwell_streams.intake.placeholders import is_placeholder_address, is_placeholder_id

EMAIL_FIELD = re.compile(r"e[ _-]?mail|^mail$", re.IGNORECASE)
# Unlike that of `re`, the \w of `regex` matches combining marks.
ADDRESS = regex.compile(r"\w[\w.+'%&=/!#$*~-]{0,63}@(?P<domain>(?:[\w-]{1,63}\.){1,8}[\w-]{2,63})")
MAX_SEARCHED_LENGTH = 400
"""Only this much of a field's name or value is searched."""
MAX_ADDRESSES = 5
MAX_EMAIL_FIELDS = 10
MAX_USER_ID_LENGTH = 512
OWN_FIELD = re.compile(
    "(e?mail|address|adresse|adres|addr|id|your|my|the|work|business|company|corporate|office|"
    "professional|professionnel|professionnelle|personal|private|primary|main|contact|user|person|"
    "customer|lead|member|subscriber|attendee|delegate|visitor|registrant|participant|required|"
    "typedascompany|1)+"
)
"""The plain names of the fields that hold the sender's own address. No other one joins people."""
SHARED_WORD = re.compile("company|corporate|office|contact")
"""A field with such a word may hold a whole team's address, so it counts only if no other does."""
THIRD_PARTY_WORD = re.compile(
    r"assist\w*|secretar\w*|sekret\w*|pa|ea|cc|bcc|manager|supervisor|boss|colleagues?|friends?|"
    r"refer\w*|booker|booked|billing|invoic\w*|emergency|owner|rep|agent|spouse|approver"
)
"""A field with such a word in its name holds someone else's address."""
_STAND_IN = re.compile(r"(email|user|guest):[0-9a-f]{32}")


@lru_cache(maxsize=8192)
def marker(who: str) -> str:
    """Hash a visitor's id, a user's id, or an e-mail address in lower case."""
    return digest("person", who)


def spellings(text: str) -> list[str]:
    """Return a text in lower case, in each Unicode form under which its address is hashed.

    The normal form comes first. The other is the text as written, which is what release 1 hashed.
    """
    normal = unicodedata.normalize("NFKC", text.lower()).lower()
    return list(dict.fromkeys([normal, text.lower()]))


def stand_in(kind: Literal["email", "user", "guest"], hashed: str) -> str:
    """Return the visitor id of someone who has no device, or who is a guest on another's."""
    return f"{kind}:{hashed}"


def is_stand_in(visitor: str) -> bool:
    """Return whether a visitor's id is one that Tagwell made, and no browser's."""
    return bool(_STAND_IN.fullmatch(visitor))


def identify_key(visitor: str, contact: Contact) -> str:
    """Return the record key that links a visitor to a person."""
    return f"identify/{digest(visitor, *sorted(contact.markers))}"


def is_contact_field(name: str) -> bool:
    """Return whether a field's name says that it identifies a person."""
    return name == "user_id" or bool(EMAIL_FIELD.search(name[:MAX_SEARCHED_LENGTH]))


def contact_of(
    fields: Mapping[str, object], sent: datetime, kept: Collection[str] = ()
) -> Contact | None:
    """Build a contact from `user_id` and the e-mail fields, or return None if there are none.

    Someone else's address counts only if its field is `kept`, so that they can have it erased.
    """
    names = _email_fields(fields)
    senders = [name for name in names if not _is_third_party(name)]
    found = _addresses(fields, senders)
    mentioned = _addresses(fields, [name for name in names if name in kept and name not in senders])
    own = own_addresses(fields)
    user_id = user_id_of(fields)
    identifiers = [*own, *found, *mentioned, *filter(None, [user_id])]
    if not identifiers:
        return None
    real = [address for address in [*own, *found] if not is_placeholder_address(address)]
    domains = (address.rpartition("@")[2] for address in real)
    return Contact(
        markers=tuple(dict.fromkeys(map(marker, identifiers))),
        domain=next((domain for domain in domains if not is_consumer_domain(domain)), None),
        sent=sent,
        addresses=tuple(map(marker, own)),
        user=marker(user_id) if user_id and not is_placeholder_id(user_id) else None,
    )


def user_id_of(fields: Mapping[str, object]) -> str | None:
    """Return `user_id` as text, or None if it is no id."""
    user_id = fields.get("user_id")
    if isinstance(user_id, str | int) and 0 < len(str(user_id)) <= MAX_USER_ID_LENGTH:
        return str(user_id)
    return None


def own_addresses(fields: Mapping[str, object]) -> list[str]:
    """Return the sender's own addresses in their normal form, without placeholders.

    A field that lists several addresses gives only its first, since the rest may be colleagues'.
    """
    names = [name for name in _email_fields(fields) if OWN_FIELD.fullmatch(plain_name(name))]
    personal = [name for name in names if not SHARED_WORD.search(plain_name(name))]
    addresses = _first_addresses(fields, personal) or _first_addresses(fields, names)
    user_id = user_id_of(fields) or ""
    if not addresses and "@" in user_id and ADDRESS.fullmatch(user_id):
        addresses = _first_addresses({"user_id": user_id}, ["user_id"])
    return list(dict.fromkeys(addresses))[:MAX_ADDRESSES]


def _first_addresses(fields: Mapping[str, object], names: Collection[str]) -> list[str]:
    """Return the first address in each of these fields, unless it is a placeholder."""
    found = [address for name in names for address in _addresses(fields, [name])[:1]]
    return [address for address in found if not is_placeholder_address(address)]


def _email_fields(fields: Mapping[str, object]) -> list[str]:
    """Return the fields that have "email" in their name.

    The shortest name comes first, since it is the likeliest to be the main address.
    """
    names = [
        name
        for name, value in fields.items()
        if EMAIL_FIELD.search(name[:MAX_SEARCHED_LENGTH]) and isinstance(value, str | list)
    ]
    return sorted(names, key=len)[:MAX_EMAIL_FIELDS]


def _is_third_party(name: str) -> bool:
    return any(map(THIRD_PARTY_WORD.fullmatch, snake_case(name).split("_")))


def _addresses(fields: Mapping[str, object], names: Collection[str]) -> list[str]:
    """Find the addresses in these fields."""
    texts = [text for name in names for text in spellings(str(fields[name])[:MAX_SEARCHED_LENGTH])]
    return [match[0] for text in texts for match in ADDRESS.finditer(text)][:MAX_ADDRESSES]
