"""Recognises the values that stand for nobody, such as "null" and test@test.com."""

import re

PLACEHOLDER_IDS = frozenset(
    [
        *("null", "(null)", "undefined", "none", "nil", "nan", "n/a", "#n/a", "na", "unknown"),
        *("anonymous", "guest", "test", "true", "false", "-1", "0", "-"),
        *("(not set)", "not set", "[object object]", "user_id", "userid"),
    ]
)
PLACEHOLDER_MAILBOXES = frozenset(
    [
        *("test", "testing", "example", "email", "your", "youremail", "fake", "dummy", "asdf"),
        *("none", "null", "undefined", "unknown", "na", "n/a", "no", "nobody", "anonymous", "xxx"),
        *("noemail", "no-email", "no.email", "no_email", "nomail", "noreply", "no-reply"),
        *("donotreply", "do-not-reply"),
    ]
)
"""The parts before the @ that make an address a placeholder, at any domain."""
COMMON_PLACEHOLDER_DOMAINS = ("test.com", "example.com", "email.com", "none.com", "gmail.com")
# All zeros, as in the nil UUID, or a template's variable that was never filled in.
_UNSET = re.compile(r"[0\s.?_-]*|\$?\{.*[^\W\d]\}+|\*\|.*\|\*|%%.*%%")
_BRACED_GUID = re.compile(r"\{[0-9a-f-]{8,}\}")


def is_placeholder_id(value: str) -> bool:
    """Return whether a visitor's or a user's id is what a program sends when it has none."""
    text = value.strip().lower()
    if text in PLACEHOLDER_IDS or ("@" in text and is_placeholder_address(text)):
        return True
    return bool(_UNSET.fullmatch(text)) and not _BRACED_GUID.fullmatch(text)


def is_placeholder_address(address: str) -> bool:
    """Return whether an address, in lower case, is what people type when they give none."""
    return address.partition("@")[0] in PLACEHOLDER_MAILBOXES


def common_placeholders() -> list[str]:
    """List the usual placeholders, so that they can be recognised by their hashes."""
    addresses = [
        f"{mailbox}@{domain}"
        for mailbox in PLACEHOLDER_MAILBOXES
        for domain in (*COMMON_PLACEHOLDER_DOMAINS, f"{mailbox}.com")
    ]
    return [*PLACEHOLDER_IDS, *map(str.upper, PLACEHOLDER_IDS), "None", "NaN", *addresses]
