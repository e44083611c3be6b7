"""Gives a registrant their account: a company's record, their colleagues' account, or their own.

A registration with both a company name and a work domain links the two. One with only a name links
it to the domains that spell it. The functions are pure, and depend only on the sets of companies
and links.
"""

from typing import Protocol

import msgspec

from tagwell_models.entities.name_normalization import Words
from tagwell_models.results import FoundEntity
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.domains import Domain, work_domain
from tagwell_streams.accounts.matcher import (
    MIN_LONE_LABEL_LENGTH,
    CompanyLookup,
    has_like_name,
    match_company,
)
from tagwell_streams.accounts.names import is_distinctive, parse_name
from tagwell_streams.accounts.similarity import Fit, domain_fit, likeness, without_umlauts
from tagwell_streams.events import Account

MIN_COLLEAGUES = 2
"""It takes this many people to link a domain to an unlike name. One may be a consultant."""
ANY_SUFFIX = ".*"
"""Ends the domain of a link that a name alone has made: `acme.*`."""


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

    @property
    def linked_domain(self) -> str | None:
        """The domain that the name is linked to: the sender's, or else any that spells the name."""
        if self.domain:
            return self.domain.registrable
        name = parse_name(self.named.name) if self.named else None
        if name and name.is_latin and is_distinctive(name.core):
            return _spelling_domain(name.core)
        return None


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
        return None if named else _account_by_spelling(domain, companies, links)
    if named and not (_fit(named.name, domain) or _are_alike(named.name, employer.name)):
        return None
    account = _company_account(employer.affiliation, companies)
    if account and account.matched_by == "domain":
        # Several records have the domain, and other people's names can't say which is meant.
        return None
    return account or employer.affiliation.named


def _account_by_spelling(
    domain: Domain, companies: CompanyLookup | None, links: LinkLookup
) -> Account | None:
    """Return the account of those who gave no domain, and the name that this domain spells."""
    label = parse_name(domain.label)
    spelling = _spelling_domain(label.core) if label else None
    found = links.at_domain(spelling) if spelling else []
    if not found:
        return None
    link = min(found, key=lambda link: (len(link.account_id), link.account_id))
    # A record or a person who has the name at another domain shows that it is another firm's.
    has_record = companies is not None and has_like_name(link.name, companies)
    if has_record or any(_link_fit(other) for other in links.of_account(link.account_id)):
        return None
    return link.affiliation.named


def _spelling_domain(words: Words) -> str | None:
    """Return the stand-in for every domain that spells these words, unless they are too short."""
    label = without_umlauts("".join(words))
    return label + ANY_SUFFIX if len(label) >= MIN_LONE_LABEL_LENGTH else None


def _account_by_name(
    named: Account, companies: CompanyLookup | None, links: LinkLookup
) -> Account | None:
    """Return the account of those who gave this name with a domain that fits it, if they agree."""
    if companies and has_like_name(named.name, companies):
        # Several records have the name, and other people's addresses can't say which is meant.
        return None
    accounts = {}
    for link in links.of_account(named.id):
        if _link_fit(link):
            domain = Domain(link.domain, link.domain)
            account = _company_account(link.affiliation, companies)
            account = account or _account_by_domain(named, domain, companies, links) or named
            accounts[account.id] = account
    return accounts.popitem()[1] if len(accounts) == 1 else None


def _employer(links: list[Link]) -> Link | None:
    """Return the link that names the owner of a domain, of all the links at that domain."""

    def rank(link: Link) -> tuple[int, ...]:
        return _link_fit(link), link.people, -len(link.account_id)

    best = max(sorted(links, key=lambda link: link.account_id), key=rank, default=None)
    if best is None or rank(best)[0]:
        return best
    is_agreed = all(_are_alike(link.name, best.name) for link in links)
    return best if is_agreed and best.people >= MIN_COLLEAGUES else None


def _link_fit(link: Link) -> Fit:
    """Say how well a link's name explains its domain. A name alone is no evidence of one."""
    if link.domain.endswith(ANY_SUFFIX):
        return Fit.NONE
    return _fit(link.name, Domain(link.domain, link.domain))


def _fit(text: str, domain: Domain) -> Fit:
    name = parse_name(text)
    return domain_fit(name, domain.label) if name else Fit.NONE


def _are_alike(first: str, second: str) -> bool:
    one = parse_name(first)
    other = parse_name(second)
    return bool(one and other and (likeness(one, other) or likeness(other, one)))
