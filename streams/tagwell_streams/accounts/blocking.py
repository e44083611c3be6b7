"""Defines the blocking keys by which a company is found, and those that a query looks up.

Each key is shared by few companies, so the work of a match does not grow with their number.
"""

from tagwell_core.hashing import digest
from tagwell_models.entities.name_normalization import Words
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.domains import Domain
from tagwell_streams.accounts.names import Name, phonetic, phonetic_key
from tagwell_streams.accounts.similarity import MIN_ACRONYM_LENGTH, MIN_TYPO_LENGTH, bare_labels

WATCHED_LETTERS = 4
MAX_SHORT_STEM = 8
"""A stem up to this length has a key for each pair of letters. A longer one has three keys."""


def company_keys(company: Company) -> set[str]:
    """Return every key under which a company is indexed."""
    keys = set()
    for domain in company.domains:
        keys |= {domain_key(domain), f"label:{phonetic(domain.label)}"}
    for name in company.names:
        stem = phonetic_key(name.stem)
        keys |= exact_keys(name) | _typo_keys(name, len(stem))
        keys |= set(map(start_key, (name.core[:1], name.core[:2], name.stem)))
        keys |= {f"initials:{letters}" for letters in _long_acronyms(name)}
    return keys


def id_key(company_id: str) -> str:
    """Return the key that stands for reading one company's record."""
    return f"id:{company_id}"


def domain_key(domain: Domain) -> str:
    return f"domain:{domain.registrable}"


def start_key(words: Words) -> str:
    """Return the key of the names that start with these words."""
    return f"start:{phonetic_key(words)}"


def label_keys(domain: Domain) -> set[str]:
    """Return the keys of the companies whose name or domain is like this domain's label."""
    return {f"{kind}:{label}" for label in bare_labels(domain.label) for kind in ("label", "name")}


def exact_keys(name: Name) -> set[str]:
    """Return the keys that a name shares with its exact matches and its variants."""
    forms = (name.words, name.core, tuple(sorted(name.core, key=phonetic)))
    return {f"name:{phonetic_key(words)}" for words in forms}


def fuzzy_keys(name: Name) -> set[str]:
    """Return the keys of the companies that a name may be a looser match of."""
    stem = phonetic_key(name.stem)
    keys = {f"name:{phonetic_key(name.without_place)}"}
    keys |= {start_key(name.stem), start_key(name.core[:1]), start_key(name.core[:2])}
    keys.add(f"label:{phonetic_key(name.without_place)}")
    keys |= {f"name:{phonetic(letters)}" for letters in _long_acronyms(name)}
    if len(name.letters) >= MIN_ACRONYM_LENGTH:
        keys.add(f"initials:{name.letters}")
    for length in (len(stem) - 1, len(stem), len(stem) + 1):
        keys |= _typo_keys(name, length)
    return keys


def watch_token(key: str) -> str:
    """Return the token under which a registration waits for a change to a key.

    It is coarser than the key, so that a registration needs only a few, and it holds no name.
    """
    kind, _, text = key.partition(":")
    if kind == "typo":
        _, head, tail = text.split(":")
        text = head[:WATCHED_LETTERS]
        if len(head) < WATCHED_LETTERS:
            text = head[0] + (head[1:] + tail)[1 - WATCHED_LETTERS :]
    return digest(text)[:12]


def _long_acronyms(name: Name) -> list[str]:
    return [letters for letters in name.acronyms if len(letters) >= MIN_ACRONYM_LENGTH]


def _typo_keys(name: Name, length: int) -> set[str]:
    """Return the keys that a name shares with those whose stem has this length, one edit away.

    Each key leaves out one window of letters. The windows overlap, so one of them holds the edit.
    """
    if length < MIN_TYPO_LENGTH:
        return set()
    stem = phonetic_key(name.stem)
    trades = "".join(phonetic(word)[0] for word in name.without_place if word not in name.stem)
    step = 1 if length <= MAX_SHORT_STEM else length // 3
    keys = set()
    for start in range(1, length - 1, step):
        tail = max(length - start - step - 1, 0)
        keys.add(f"typo:{length}{trades}:{stem[:start]}:{stem[len(stem) - tail :]}")
    return keys
