"""Keeps an e-mail address that was typed into a form's `company` out of every event."""

from typing import Any

from tagwell_streams.intake.email_addresses import ADDRESS, MAX_SEARCHED_LENGTH

STRAY_ADDRESS_FIELD = "email_typed_as_company"
_LEFTOVERS = " <>()[],;:/|-"


def with_stray_address_moved(fields: dict[str, Any]) -> dict[str, Any]:
    """Move an address from `company` to an e-mail field, where only its hash and domain are kept.

    A browser's autofill often puts it there. The rest of the value stays the company.
    """
    company = fields.get("company")
    if not isinstance(company, str) or "@" not in company:
        return fields
    addresses = " ".join(match[0] for match in ADDRESS.finditer(company))
    if not addresses:
        return fields
    rest = " ".join(ADDRESS.sub(" ", company).replace("mailto:", "").split()).strip(_LEFTOVERS)
    return fields | {"company": rest or None, STRAY_ADDRESS_FIELD: addresses[:MAX_SEARCHED_LENGTH]}
