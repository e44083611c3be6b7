"""Defines the blocking keys by which a company is found, and those that a query looks up.

Each key is shared by few companies, so the work of a match does not grow with their number.
"""

from rapidfuzz.distance import OSA

from tagwell_core.hashing import digest
from tagwell_models.entities.name_normalization import Words
from tagwell_streams.accounts.companies import Company
from tagwell_streams.accounts.domains import Domain
from tagwell_streams.accounts.names import Name, consonants, phonetic, phonetic_key
from tagwell_streams.accounts.similarity import (
    MAX_SHORT_STEM,
    MIN_ACRONYM_LENGTH,
    MIN_TWO_TYPOS_LENGTH,
    MIN_TYPO_LENGTH,
    bare_labels,
)

WATCHED_LETTERS = 4


def company_keys(company: Company) -> dict[str, str]:
    """Return every key under which a company is indexed. A key for typos has its name's stem."""
    keys = set()
    stems: dict[str, str] = {}
    for domain in company.domains:
        keys |= {domain_key(domain), f"label:{phonetic(domain.label)}"}
    for name in company.names:
        stem = phonetic_key(name.stem)
        stems |= dict.fromkeys(_typo_keys(name, len(stem)), stem)
        keys |= exact_keys(name)
        for words in (name.core, name.stem):
            keys |= _sound_keys(words, is_latin=name.is_latin)
        keys |= set(map(start_key, (name.core[:1], name.core[:2], name.stem)))
        keys |= {f"initials:{letters}" for letters in _long_acronyms(name)}
    return dict.fromkeys(keys, "") | stems


def is_near(stem: str, other: str) -> bool:
    """Return whether two stems that share a key are close enough to compare their names."""
    max_edits = 2 if len(stem) >= MIN_TWO_TYPOS_LENGTH - 1 else 1
    return OSA.distance(stem, other, score_cutoff=max_edits) <= max_edits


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
    keys |= {f"label:{phonetic_key(name.without_place)}", f"label:{stem}"}
    keys |= {f"name:{phonetic(letters)}" for letters in _long_acronyms(name)}
    if len(name.letters) >= MIN_ACRONYM_LENGTH:
        keys.add(f"initials:{name.letters}")
    keys |= _sound_keys(name.without_place, is_latin=not name.is_latin)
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


def _sound_keys(words: Words, *, is_latin: bool) -> set[str]:
    """Return the key by which a name in one script is found from another, if it has one."""
    sounds = consonants(words)
    return {f"sound:{'latin' if is_latin else 'other'} {sounds}"} if sounds else set()


def _long_acronyms(name: Name) -> list[str]:
    return [letters for letters in name.acronyms if len(letters) >= MIN_ACRONYM_LENGTH]


def _typo_keys(name: Name, length: int) -> set[str]:
    """Return the keys that a name shares with those whose stem has this length, one edit away.

    Each key leaves out one window of letters. The windows overlap, so one of them holds the edit.
    """
    if length < MIN_TYPO_LENGTH:
        return set()
    stem = phonetic_key(name.stem)
    trades = ""
    step = length // 3
    if length <= MAX_SHORT_STEM:
        # Short stems have many neighbours, so their keys keep more letters, and the trade's.
        trades = "".join(phonetic(word)[0] for word in name.without_place if word not in name.stem)
        step = 1
    keys = set()
    for start in range(1, length - 1, step):
        tail = max(length - start - step - 1, 0)
        keys.add(f"typo:{length}{trades}:{stem[:start]}:{stem[len(stem) - tail :]}")
    return keys
