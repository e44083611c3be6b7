"""Ties the short mentions in a text to the full names that they stand for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tagwell_models.entities import names
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.names import Words
from tagwell_models.entities.passage import Span
from tagwell_models.entities.people import GENERATIONS, TITLES


@dataclass(frozen=True, eq=False)
class NameMention:
    span: Span
    written: str
    words: Words
    core: Words
    key: str

    @classmethod
    def of(cls, text: str, span: Span) -> "NameMention":
        written = text[span.start : span.end]
        words = names.words_of(written)
        core = names.core_of(words)
        if span.type == "PER":
            core = words[1:] if len(words) > 1 and words[0] in TITLES else words
        return cls(span, written, words, core, "".join(core))


class FullNames:
    """The mentions of one text, by their short forms."""

    def __init__(self, mentions: Sequence[NameMention], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._by_form: dict[tuple[str, str], list[NameMention]] = defaultdict(list)
        for mention in mentions:
            for form in set(self._short_forms(mention)):
                if form[1] != mention.key:
                    self._by_form[form].append(mention)

    def spelled_out(self, short: NameMention) -> NameMention | None:
        """The name whose initials these are."""
        return self._nearest("initials", short) if names.is_acronym(short.written) else None

    def person(self, short: NameMention) -> NameMention | None:
        """The person with this surname or, failing that, this first name."""
        first_name = self._nearest("first name", short) if short.span.type == "PER" else None
        return self._nearest("surname", short) or first_name

    def organisation(self, short: NameMention) -> NameMention | None:
        return self._nearest("start", short)

    def _nearest(self, form: str, short: NameMention) -> NameMention | None:
        """The last one before it, else the first after it: a headline has the short name."""
        full = self._by_form.get((form, short.key), [])
        before = [mention for mention in full if mention.span.start < short.span.start]
        return before[-1] if before else next(iter(full), None)

    def _short_forms(self, full: NameMention) -> Iterator[tuple[str, str]]:
        core = full.core
        if full.span.type == "PER":
            core = names.without_last(core, GENERATIONS)
            for cut in range(1, len(core)):
                yield "surname", "".join(core[cut:])
                yield "first name", "".join(core[:cut])
            if len(core) > 2:
                yield "surname", core[0] + core[-1]
            return
        for letters in names.acronyms_of(core) | names.acronyms_of(full.words):
            yield "initials", letters
        if full.span.type == "ORG":
            yield from (("start", key) for key in short_names(core, self._lexicon))


def short_names(core: Words, lexicon: Lexicon) -> Iterator[str]:
    """Goldman Sachs is Goldman, and Cisco Systems is Cisco, but Google Cloud is not Google."""
    core = names.without_last(core, names.GROUP_WORDS)
    yield "".join(core)
    for cut in range(len(core) - 1, 0, -1):
        if core[cut] not in names.TRADE_WORDS and lexicon.is_common(core[cut]):
            break
        if not all(map(lexicon.is_common, core[:cut])):
            yield "".join(core[:cut])
