from datetime import UTC, datetime

import pytest

from tagwell_streams.intake.email_addresses import contact_of, marker
from tagwell_streams.intake.stray_addresses import with_stray_address_moved


@pytest.mark.parametrize(
    ("typed", "company"),
    [
        ("Ana.Ruiz@fjordlab.example", None),
        ("Fjordlab <ana.ruiz@fjordlab.example>", "Fjordlab"),
        ("mailto:ana.ruiz@fjordlab.example", None),
    ],
)
def test_an_address_typed_as_the_company_becomes_the_contact(typed, company):
    fields = with_stray_address_moved({"company": typed})
    contact = contact_of(fields, datetime.now(UTC))
    assert fields["company"] == company
    assert contact.markers == (marker("ana.ruiz@fjordlab.example"),)
    assert contact.domain == "fjordlab.example"


@pytest.mark.parametrize("company", ["Care@Home", "Meet @ Dock 9", None, 7])
def test_any_other_company_stays(company):
    assert with_stray_address_moved({"company": company}) == {"company": company}
