"""Reads the fields of a record on `companies` that account matching uses."""

import re
from functools import cached_property

import msgspec

from tagwell_models.entities.name_ids import company_id
from tagwell_models.entities.name_normalization import (
    MAX_NAME_LENGTH,
    is_acronym,
    is_legal_form,
    name_words,
)
from tagwell_models.entities.non_companies import is_non_company
from tagwell_streams.accounts.domains import MAX_LENGTH, Domain, host_of, work_domain
from tagwell_streams.accounts.names import Name, name_parts, names_with_city, parse_name
from tagwell_streams.accounts.similarity import domain_fit
from tagwell_streams.events import Record
from tagwell_streams.intake.placeholders import is_placeholder_id

MAX_ALIASES = 50
MAX_DOMAINS = 20
_ALIAS_SEPARATOR = re.compile(r"[;|\n]")
_DOMAIN_SEPARATOR = re.compile(r"[;|,\s]+")
_SALESFORCE_NO_PARENT = "000000000000000AAA"
_PATH = re.compile(r"(?<!/)/[^/]{3}")


class Company(msgspec.Struct, frozen=True, array_like=True, dict=True):
    """What identifies a company. Two records that differ only in other fields are equal."""

    id: str
    name: str
    aliases: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    """Its domains or URLs, as the record has them."""
    parent_id: str | None = None

    @classmethod
    def of(cls, key: str, record: Record) -> "Company":
        """Read a record. A field of a type that makes no sense for it is ignored."""
        aliases = _aliases(record.get("aliases"))[:MAX_ALIASES]
        sites = _texts(record.get("domain"), _DOMAIN_SEPARATOR)[:MAX_DOMAINS]
        return cls(
            key,
            str(record.get("name") or "").strip()[:MAX_NAME_LENGTH],
            tuple(alias[:MAX_NAME_LENGTH] for alias in aliases),
            tuple(site[:MAX_LENGTH] for site in sites),
            _parent_key(record),
        )

    @cached_property
    def own_names(self) -> tuple[Name, ...]:
        """Its name, and also both parts of a name such as "Acme Rail Works (ARW)".

        A catch-all record, such as "Self-employed", has none.
        """
        if is_non_company(self.name):
            return ()
        whole = parse_name(self.name)
        parts = name_parts(self.name) if self.name.endswith((")", "）")) else []
        others = [part for part in parts[1:] if is_acronym(part.text)]
        return tuple(filter(None, [whole, *parts[:1], *others]))

    @cached_property
    def names(self) -> tuple[Name, ...]:
        names = (*self.own_names, *filter(None, map(parse_name, self.aliases)))
        return (*names, *(other for name in names for other in names_with_city(name.text)))

    @cached_property
    def brands(self) -> tuple[Name, ...]:
        """Its domains' labels, read as names. "Robert Acme GmbH" at acme.de is called Acme."""
        return tuple(filter(None, (parse_name(domain.label) for domain in self.domains)))

    @cached_property
    def domains(self) -> tuple[Domain, ...]:
        """Its own domains. A consumers' mail service, or its page on another's site, is none."""
        domains = []
        for site in self.sites:
            domain = work_domain(site)
            if domain and (not _PATH.search(site) or self.explains(domain)):
                domains.append(domain)
        return tuple(domains)

    def explains(self, domain: Domain) -> bool:
        """Return whether a domain is made of one of the company's names."""
        return any(domain_fit(name, domain.label) for name in self.names)

    def released_ids(self) -> set[str]:
        """Return the ids that its people's account would have if they were not matched to it."""
        names = filter(None, (self.name, *self.aliases))
        hosts = filter(None, map(host_of, self.sites))
        return {self.id, *map(company_id, names), *(f"domain:{host}" for host in hosts)}


def _parent_key(record: Record) -> str | None:
    """Return the key of a record's parent. A placeholder, such as "NULL", joins no group."""
    parent = record.get("parent_id")
    parent_id = str(parent).strip() if isinstance(parent, str | int) else ""
    if is_placeholder_id(parent_id) or parent_id == _SALESFORCE_NO_PARENT:
        return None
    return f"{record['id_source']}:{parent_id}" if record.get("id_source") else parent_id


def _aliases(value: object) -> list[str]:
    """Return the names in a list or a text. Commas separate them only if nothing else does."""
    aliases = _texts(value, _ALIAS_SEPARATOR)
    if isinstance(value, str) and len(aliases) == 1:
        parts = [part.strip() for part in value.split(",")]
        # "Barrow, Finch & Keane" is one name.
        if "and" not in name_words(parts[-1]):
            aliases = parts
    aliases = [alias for alias in aliases if not is_non_company(alias)]
    # Splitting "Acme, Inc." leaves its legal form over.
    return [alias for alias in aliases if not is_legal_form(name_words(alias))]


def _texts(value: object, separator: re.Pattern[str]) -> list[str]:
    """Return the texts of a list, or of one text with separators."""
    items = separator.split(value) if isinstance(value, str) else value
    if not isinstance(items, list):
        return []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]
