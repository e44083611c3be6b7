"""Finds the company that a registrant's typed name and mail domain point to.

The functions are pure: their answers depend only on the companies, and not on their order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from tagwell_models.entities.non_companies import is_non_company
from tagwell_streams.accounts import blocking
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.domains import Domain, work_domain
from tagwell_streams.accounts.names import (
    Name,
    is_distinctive,
    name_parts,
    names_with_city,
    parse_name,
    phonetic,
    phonetic_key,
)
from tagwell_streams.accounts.similarity import (
    Fit,
    Likeness,
    bare_labels,
    domain_fit,
    is_brand,
    likeness,
)

MatchedBy = Literal["domain", "name", "alias", "acronym", "spelling"]
MAX_CANDIDATES = 25
"""How many companies are read for a domain or an exact name."""
MAX_FUZZY_CANDIDATES = 12
"""Any other key is ignored if more companies share it, since it then tells too little."""
MAX_GROUP_DEPTH = 10
MIN_UNIQUE_WORD_LENGTH = 5
"""A name of one shorter word may be anyone's initials, so any foreign domain contradicts it."""
MIN_SECOND_LABEL_LENGTH = 12
"""A label this long that spells a company's name is theirs, though their record has another."""
MIN_LONE_LABEL_LENGTH = 5
"""A shorter label is too often another firm's under another suffix, unless a name confirms it."""


class CompanyLookup(Protocol):
    """The companies that can be matched."""

    def get(self, company_id: str) -> Company | None: ...

    def find(self, key: str, limit: int, stem: str = "") -> list[str]:
        """Return the first ids that have a blocking key, in order, with subsidiaries last.

        Of those that have a key for typos, only the ones that are near `stem` are returned.
        """


@dataclass(frozen=True)
class Match:
    company: Company
    matched_by: MatchedBy


@dataclass(frozen=True)
class _Candidate:
    """A company, with the one of its names that is most like the typed name."""

    company: Company
    likeness: Likeness
    name: Name
    typed: Name

    @property
    def rank(self) -> tuple[Likeness, bool, bool]:
        """A company's whole name beats an alias. The same legal form breaks a further tie."""
        if self.likeness < Likeness.SPELLING:
            return self.likeness, False, False
        is_whole_name = self.name.text == self.company.name
        return self.likeness, is_whole_name, self.name.written == self.typed.written

    @property
    def is_alias(self) -> bool:
        return self.name.text in self.company.aliases

    @property
    def matched_by(self) -> MatchedBy:
        if self.likeness == Likeness.ACRONYM:
            return "acronym"
        if self.likeness == Likeness.SPELLING:
            return "spelling"
        return "alias" if self.is_alias else "name"


def match_company(name: str | None, address: str | None, companies: CompanyLookup) -> Match | None:
    """Return a registrant's company, or None if there is none or the evidence is ambiguous.

    `name` is the form's company field. `address` is an e-mail address or its domain.
    """
    text = "" if name is None or is_non_company(name) else name.strip()
    typed = list(filter(None, [parse_name(text), *name_parts(text), *names_with_city(text)]))
    domain = work_domain(address)
    match = _match(typed, domain, companies)
    if match is None and domain is None:
        # Some people give their web site as their company.
        site = work_domain(text)
        return _match([], site, companies) if site else None
    return match


def has_like_name(name: str, companies: CompanyLookup) -> bool:
    """Return whether any company has this name, or one like it."""
    typed = parse_name(name)
    return bool(typed and _candidates(typed, companies))


def _match(typed: Sequence[Name], domain: Domain | None, companies: CompanyLookup) -> Match | None:
    owners = _find([blocking.domain_key(domain)], companies) if domain else []
    if domain and owners:
        return _match_in_group(typed, domain, owners, companies)
    for position, name in enumerate(typed):
        candidates = [
            candidate
            for candidate in _candidates(name, companies)
            if _is_enough(candidate, position)
            and (domain is None or _is_compatible(candidate, domain, companies))
        ]
        if candidates:
            best = _best(candidates, domain, companies)
            return Match(best.company, best.matched_by) if best else None
    return _match_by_label(typed, domain, companies) if domain else None


def _match_in_group(
    typed: Sequence[Name], domain: Domain, owners: Sequence[Company], companies: CompanyLookup
) -> Match | None:
    """Choose among a domain's owners and the other companies of their groups."""
    roots = {_lineage(owner, companies)[-1] for owner in owners}
    candidates = []
    for name in typed:
        candidates += _compare(name, owners)
        # An owner that has this very name leaves no doubt.
        if not any(each.likeness == Likeness.EXACT for each in candidates):
            candidates += [
                each
                for each in _candidates(name, companies)
                if _owns(each.company, domain) or _lineage(each.company, companies)[-1] in roots
            ]
        if candidates:
            break
    best = _best(candidates, domain, companies)
    if best and _owns(best.company, domain):
        return Match(best.company, "domain")
    # A subsidiary's own domain says more than the name of its parent.
    if best and not any(best.company.id in _lineage(owner, companies) for owner in owners):
        return Match(best.company, best.matched_by)
    owner = _main_owner(owners, domain, companies)
    return Match(owner, "domain") if owner else None


def _main_owner(
    owners: Sequence[Company], domain: Domain, companies: CompanyLookup
) -> Company | None:
    """Return the company that an address belongs to, of those that have its registrable domain."""

    def closeness(company: Company) -> int:
        hosts = (own.host for own in company.domains if f".{domain.host}".endswith(f".{own.host}"))
        return max(map(len, hosts), default=0)

    closest = max(map(closeness, owners))
    owners = [owner for owner in owners if closeness(owner) == closest]
    namesakes = [owner for owner in owners if _fit(owner, domain) == Fit.WHOLE]
    # "Acme" comes before "Acme UK" and "Acme (old)".
    plain = [owner for owner in namesakes if _is_named_after(owner, domain)]
    return _one_of(owners, companies) or _one_of(namesakes, companies) or _one_of(plain, companies)


def _match_by_label(
    typed: Sequence[Name], domain: Domain, companies: CompanyLookup
) -> Match | None:
    """Match a domain that no record has: acme.de for acme.com, or for an "Acme" with no domain."""
    found = []
    for company in _find_if_few(blocking.label_keys(domain), companies):
        if _has_label(company, domain):
            is_theirs = _is_abroad(company, domain)
        else:
            is_confirmed = bool(typed) and any(len(name.core) > 1 for name in company.own_names[:1])
            is_rare = len(domain.label) >= MIN_SECOND_LABEL_LENGTH
            is_possible = not company.domains or is_rare or is_confirmed
            is_theirs = is_possible and _fit(company, domain) == Fit.WHOLE
        if is_theirs:
            found.append(company)
    is_long = len(domain.label) >= MIN_LONE_LABEL_LENGTH or not domain.label.isascii()
    # A typed name with other words is another firm's, unless its script hides the likeness.
    is_contradicted = any(
        name.is_latin == known.is_latin and not set(name.core) <= set(known.core)
        for name in typed[:1]
        for company in found
        for known in company.names[:1]
    )
    if not is_long or is_contradicted or not is_distinctive((domain.label,)):
        return None
    chosen = _one_of(found, companies)
    return Match(chosen, "domain") if chosen else None


def _candidates(typed: Name, companies: CompanyLookup) -> list[_Candidate]:
    """Return the companies that have this name, or else those with a name like it."""
    same = _compare(typed, _find(blocking.exact_keys(typed), companies))
    if any(each.likeness >= Likeness.VARIANT for each in same):
        return same
    longer = companies.find(blocking.start_key(typed.core), MAX_FUZZY_CANDIDATES + 1)
    if len(longer) > MAX_FUZZY_CANDIDATES:
        # So many names start like this that it is neither a typo nor short for one of them.
        return []
    alike = _find_if_few(blocking.fuzzy_keys(typed), companies, phonetic_key(typed.stem))
    return same + _compare(typed, alike)


def _find(keys: Iterable[str], companies: CompanyLookup) -> list[Company]:
    return _read((companies.find(key, MAX_CANDIDATES) for key in keys), companies)


def _find_if_few(keys: Iterable[str], companies: CompanyLookup, stem: str = "") -> list[Company]:
    blocks = (companies.find(key, MAX_FUZZY_CANDIDATES + 1, stem) for key in keys)
    return _read((ids for ids in blocks if len(ids) <= MAX_FUZZY_CANDIDATES), companies)


def _read(blocks: Iterable[list[str]], companies: CompanyLookup) -> list[Company]:
    return list(filter(None, map(companies.get, set().union(*blocks))))


def _compare(typed: Name, found: Iterable[Company]) -> list[_Candidate]:
    """Return those of the companies that have a name like the typed one."""
    candidates = []
    for company in found:
        each = [_Candidate(company, likeness(typed, name), name, typed) for name in company.names]
        each += [
            _Candidate(company, Likeness.SHORT_FORM, brand, typed)
            for brand in company.brands
            if is_brand(typed, brand) or _is_latin_name(typed, brand, company)
        ]
        alike = [candidate for candidate in each if candidate.likeness]
        if alike:
            candidates.append(max(alike, key=lambda candidate: candidate.rank))
    return candidates


def _is_latin_name(typed: Name, brand: Name, company: Company) -> bool:
    """Return whether "Acme Technologies" stands for a record at acme.com that has no Latin name."""
    if typed.stem != brand.core or any(name.is_latin for name in company.names):
        return False
    return likeness(typed, brand) == Likeness.SHORT_FORM


def _is_enough(candidate: _Candidate, position: int) -> bool:
    """Return whether a likeness suffices for the whole text (position 0), or for one of its parts.

    "University of Ash, Oxford" is neither "University of Ash, Leeds" nor "Oxford Instruments".
    """
    if position == 0 or candidate.likeness >= Likeness.SPELLING:
        return True
    return position == 1 and candidate.typed.stem == candidate.name.stem


def _is_compatible(candidate: _Candidate, domain: Domain, companies: CompanyLookup) -> bool:
    """Return whether a domain that no record has leaves a match by name standing."""
    company = candidate.company
    is_same_name = candidate.likeness >= Likeness.BRANCH
    is_one_word = len(candidate.typed.core) == 1 and candidate.typed.is_latin
    if not company.domains:
        return is_same_name or company.explains(domain)
    group = filter(None, map(companies.get, _lineage(company, companies)))
    if any(_has_label(each, domain) for each in group) or _fit(company, domain) == Fit.WHOLE:
        # acme.de and acme-group.com are Acme's. A bare acme.io is as likely a namesake's.
        is_bare = phonetic(domain.label) == phonetic(candidate.typed.key)
        return _is_abroad(company, domain) or not (is_one_word and is_bare)
    is_short_word = is_one_word and len(candidate.typed.key) < MIN_UNIQUE_WORD_LENGTH
    if is_short_word or candidate.likeness < Likeness.SPELLING:
        return False
    if company.explains(domain) and not is_one_word:
        return True
    # Universities have like names, and their people seldom use another's address.
    is_other_school = domain.is_academic and any(own.is_academic for own in company.domains)
    if is_other_school or not is_same_name:
        return False
    # An unrelated domain may be private or an agency's. summit-dental.com is another Summit's.
    words = [phonetic(word) for word in candidate.name.core if is_distinctive((word,))]
    return bool(words) and not any(word in phonetic(domain.label) for word in words)


def _best(
    candidates: Sequence[_Candidate], domain: Domain | None, companies: CompanyLookup
) -> _Candidate | None:
    """Return the candidate with the strongest evidence, unless unrelated companies tie."""

    def rank(each: _Candidate) -> tuple[int, ...]:
        has_label = domain is not None and _has_label(each.company, domain)
        return each.likeness, has_label, *each.rank

    top = max(map(rank, candidates), default=None)
    by_id = sorted(candidates, key=lambda each: each.company.id)
    tied = {each.company: each for each in by_id if rank(each) == top}
    chosen = _one_of(list(tied), companies)
    if chosen is None:
        return None
    return tied.get(chosen) or replace(next(iter(tied.values())), company=chosen)


def _one_of(found: Sequence[Company], companies: CompanyLookup) -> Company | None:
    """Return the only company, the nearest parent of them all, or the first of duplicates."""
    if len(found) <= 1:
        return next(iter(found), None)
    found = sorted(found, key=lambda company: company.id)
    lineages = [_lineage(company, companies) for company in found]
    for company_id in lineages[0]:
        if all(company_id in lineage for lineage in lineages):
            parent = companies.get(company_id)
            if parent:
                return parent
    names = {name.key for company in found for name in company.own_names[:1]}
    with_domain = [company for company in found if company.domains]
    domains = {company.domains[0].registrable for company in with_domain}
    return (with_domain or found)[0] if len(names) == 1 and len(domains) <= 1 else None


def _lineage(company: Company, companies: CompanyLookup) -> list[str]:
    """Return the ids from a company up to the top of its group, which may have no record."""
    ids = [company.id]
    parent_id = company.parent_id
    while parent_id and parent_id not in ids and len(ids) < MAX_GROUP_DEPTH:
        ids.append(parent_id)
        parent = companies.get(parent_id)
        parent_id = parent.parent_id if parent else None
    return ids


def _owns(company: Company, domain: Domain) -> bool:
    return any(own.registrable == domain.registrable for own in company.domains)


def _is_abroad(company: Company, domain: Domain) -> bool:
    """Return whether a domain's suffix suits a company's branch, or its international site."""
    is_national_firm = all(own.is_national for own in company.domains)
    return domain.is_national or (is_national_firm and domain.host.endswith(".com"))


def _has_label(company: Company, domain: Domain) -> bool:
    """Return whether a domain is one of the company's, but for its suffix or an addition."""
    labels = bare_labels(domain.label)
    return any(not labels.isdisjoint(bare_labels(own.label)) for own in company.domains)


def _is_named_after(company: Company, domain: Domain) -> bool:
    """Return whether a company's whole name, but for its legal form, is a domain's label."""
    return any(phonetic_key(name.core) == phonetic(domain.label) for name in company.own_names[:1])


def _fit(company: Company, domain: Domain) -> Fit:
    return max((domain_fit(name, domain.label) for name in company.names), default=Fit.NONE)
