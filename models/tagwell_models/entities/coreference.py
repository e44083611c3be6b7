"""Coreference: ties the short mentions in a text to the full names that they stand for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tagwell_models.entities.name_normalization import (
    GROUP_WORDS,
    NAMESAKES,
    TRADE_WORDS,
    Words,
    acronyms_of,
    base_name,
    is_acronym,
    name_words,
    without_last,
)
from tagwell_models.entities.passage import Span
from tagwell_models.entities.person_names import GENERATIONS, TITLES
from tagwell_models.entities.truecasing import Lexicon


@dataclass(frozen=True, eq=False)
class NameMention:
    """One mention of a name, with its normal forms."""

    span: Span
    written: str
    words: Words
    base: Words
    """The words without a title, an article or a legal form."""
    key: str

    @classmethod
    def of(cls, text: str, span: Span) -> "NameMention":
        written = text[span.start : span.end]
        words = name_words(written)
        base = base_name(words)
        if span.type == "PER":
            base = words[1:] if len(words) > 1 and words[0] in TITLES else words
        return cls(span, written, words, base, "".join(base))

    @property
    def is_namesake(self) -> bool:
        """Whether only the legal form tells this company from another of its name."""
        return "".join(self.words) in NAMESAKES


class FullNames:
    """Looks up the mentions of one text by their short forms."""

    def __init__(self, mentions: Sequence[NameMention], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._by_form: dict[tuple[str, str], list[NameMention]] = defaultdict(list)
        for mention in mentions:
            if len(mention.words) == 1:
                continue
            for form, key in set(self._short_forms(mention)):
                if key != mention.key:
                    self._by_form[form, key].append(mention)

    def spelled_out(self, short: NameMention) -> NameMention | None:
        """Return the name whose initials these are."""
        return self._nearest("initials", short) if is_acronym(short.written) else None

    def person(self, short: NameMention) -> NameMention | None:
        """Return the person with this surname or, failing that, with this first name."""
        first_name = self._nearest("first name", short) if short.span.type == "PER" else None
        return self._nearest("surname", short) or first_name

    def organisation(self, short: NameMention) -> NameMention | None:
        """Return the organisation whose name starts with this one."""
        return self._nearest("start", short)

    def _nearest(self, form: str, short: NameMention) -> NameMention | None:
        """Return the last full name before the short one, or else the first after it.

        The short name comes first when it stands in a headline.
        """
        full = self._by_form.get((form, short.key))
        if not full:
            return None
        before = [mention for mention in full if mention.span.start < short.span.start]
        return before[-1] if before else full[0]

    def _short_forms(self, full: NameMention) -> Iterator[tuple[str, str]]:
        """Yield the kind and the key of each way to shorten a name."""
        base = full.base
        if full.span.type == "PER":
            base = without_last(base, GENERATIONS)
            for cut in range(1, len(base)):
                yield "surname", "".join(base[cut:])
                yield "first name", "".join(base[:cut])
            if len(base) > 2:
                yield "surname", base[0] + base[-1]
            return
        for letters in acronyms_of(base) | acronyms_of(full.words):
            yield "initials", letters
        if full.span.type == "ORG":
            yield from (("start", key) for key in short_names(base, self._lexicon))


def short_names(base: Words, lexicon: Lexicon) -> Iterator[str]:
    """Yield the keys of a company's short names.

    Goldman Sachs is Goldman, and Cisco Systems is Cisco, but Google Cloud is not Google.
    """
    base = without_last(base, GROUP_WORDS)
    yield "".join(base)
    for cut in range(len(base) - 1, 0, -1):
        if base[cut] not in TRADE_WORDS and lexicon.is_common(base[cut]):
            break
        if not all(map(lexicon.is_common, base[:cut])):
            yield "".join(base[:cut])
