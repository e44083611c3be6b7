"""Gives a registrant their account: a company's record, their colleagues' account, or their own.

A registration with both a company name and a work domain links the two. The functions are pure, and
depend only on the sets of companies and links.
"""

from typing import Protocol

import msgspec

from tagwell_models.results import FoundEntity
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.domains import Domain, work_domain
from tagwell_streams.accounts.matcher import CompanyLookup, has_like_name, match_company
from tagwell_streams.accounts.names import parse_name
from tagwell_streams.accounts.similarity import Fit, domain_fit, likeness
from tagwell_streams.events import Account

MIN_COLLEAGUES = 2
"""It takes this many people to link a domain to an unlike name. One may be a consultant."""


class Affiliation(msgspec.Struct, frozen=True):
    """What a registration says of where its sender works."""

    typed: str | None
    """The form's company field."""
    named: Account | None
    """The account that this name stands for by itself."""
    domain: Domain | None

    @classmethod
    def of(
        cls, entity: FoundEntity | None, typed: str | None, address: str | None
    ) -> "Affiliation":
        """`entity` is the linked company field, and `address` an e-mail address or its domain."""
        named = Account(entity.id, entity.name) if entity else None
        return cls(typed or None, named, work_domain(address))

    @property
    def own_account(self) -> Account | None:
        """The account of someone who has no company record and no colleagues."""
        if self.named or self.domain is None:
            return self.named
        return Account(f"domain:{self.domain.registrable}", self.domain.registrable)


class Link(msgspec.Struct, frozen=True):
    """Says that people with addresses at a domain have named a company."""

    domain: str
    account_id: str
    name: str
    people: int
    """How many, counted up to `MIN_COLLEAGUES`."""

    @property
    def affiliation(self) -> Affiliation:
        named = Account(self.account_id, self.name)
        return Affiliation(self.name, named, Domain(self.domain, self.domain))


class LinkLookup(Protocol):
    """The links that registrations have made."""

    def at_domain(self, domain: str) -> list[Link]: ...

    def of_account(self, account_id: str) -> list[Link]: ...


def resolve_account(
    affiliation: Affiliation, companies: CompanyLookup | None, links: LinkLookup
) -> Account | None:
    """Return a registrant's account, or None if they gave neither a company nor a work address.

    `companies` may be None if there are none, which saves working out their keys.
    """
    account = _company_account(affiliation, companies)
    if account:
        return account
    if affiliation.domain:
        account = _account_by_domain(affiliation.named, affiliation.domain, companies, links)
    elif affiliation.named:
        account = _account_by_name(affiliation.named, companies, links)
    own = affiliation.own_account
    if account is None or (own and own.id == account.id):
        return own
    return msgspec.structs.replace(account, matched_by="colleague")


def _company_account(affiliation: Affiliation, companies: CompanyLookup | None) -> Account | None:
    """Return the account of the record that a registrant's own name and domain match."""
    if companies is None:
        return None
    host = affiliation.domain.host if affiliation.domain else None
    match = match_company(affiliation.typed, host, companies)
    if match:
        return _account_of(match.company, match.matched_by)
    named = affiliation.named
    if named is None:
        return None
    company = companies.get(named.id)
    if company:
        return _account_of(company, "id")
    # The entity catalogue may know the typed name as another name of the company.
    is_renamed = named.name != affiliation.typed
    match = match_company(named.name, host, companies) if is_renamed else None
    return _account_of(match.company, "alias") if match else None


def _account_of(company: Company, matched_by: str) -> Account:
    return Account(f"company:{company.id}", company.name or company.id, company.id, matched_by)


def _account_by_domain(
    named: Account | None, domain: Domain, companies: CompanyLookup | None, links: LinkLookup
) -> Account | None:
    """Return the account of a domain's people, unless the registrant has named another firm."""
    employer = _employer(links.at_domain(domain.registrable))
    if employer is None:
        return None
    if named and not (_fit(named.name, domain) or _are_alike(named.name, employer.name)):
        return None
    account = _company_account(employer.affiliation, companies)
    if account and account.matched_by == "domain":
        # Several records have the domain, and other people's names can't say which is meant.
        return None
    return account or employer.affiliation.named


def _account_by_name(
    named: Account, companies: CompanyLookup | None, links: LinkLookup
) -> Account | None:
    """Return the account of those who gave this name with a domain that fits it, if they agree."""
    if companies and has_like_name(named.name, companies):
        # Several records have the name, and other people's addresses can't say which is meant.
        return None
    accounts = {}
    for link in links.of_account(named.id):
        domain = Domain(link.domain, link.domain)
        if _fit(link.name, domain):
            account = _company_account(link.affiliation, companies)
            account = account or _account_by_domain(named, domain, companies, links) or named
            accounts[account.id] = account
    return accounts.popitem()[1] if len(accounts) == 1 else None


def _employer(links: list[Link]) -> Link | None:
    """Return the link that names the owner of a domain, of all the links at that domain."""

    def rank(link: Link) -> tuple[int, ...]:
        fit = _fit(link.name, Domain(link.domain, link.domain))
        return fit, link.people, -len(link.account_id)

    best = max(sorted(links, key=lambda link: link.account_id), key=rank, default=None)
    if best is None or rank(best)[0]:
        return best
    is_agreed = all(_are_alike(link.name, best.name) for link in links)
    return best if is_agreed and best.people >= MIN_COLLEAGUES else None


def _fit(text: str, domain: Domain) -> Fit:
    name = parse_name(text)
    return domain_fit(name, domain.label) if name else Fit.NONE


def _are_alike(first: str, second: str) -> bool:
    one = parse_name(first)
    other = parse_name(second)
    return bool(one and other and (likeness(one, other) or likeness(other, one)))
