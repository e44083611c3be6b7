"""Finds the catalogue's names that recognition missed or cut short."""

import re
import threading
from collections.abc import Container, Iterator, Sequence

import regex

from tagwell_models.entities.catalog_index import CatalogIndex, Spelling, SpellingSource
from tagwell_models.entities.name_normalization import (
    SMALL_WORDS,
    has_legal_form,
    name_key,
    name_words,
    without_possessive,
)
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.person_names import TITLES
from tagwell_models.entities.scripts import cuts_korean_word, is_unspaced
from tagwell_models.entities.span_boundaries import fix_boundaries
from tagwell_models.entities.truecasing import Lexicon

PART_CONFIDENCE = 0.1
_PUNCTUATION = re.compile(r"[,;:!?()\[\]\"“”/|]")
_SIGN = regex.compile(r"[\p{P}\p{S}]")
_NAME_SEPARATOR = re.compile(r"(?<=\w)(?: and |, |[-–/]|['’]s )(?=\w)")
_LINE_END = "\n"


class CatalogMatcher:
    def __init__(self, index: CatalogIndex, lexicon: Lexicon) -> None:
        from spacy.matcher import PhraseMatcher
        from spacy.vocab import Vocab

        self._index = index
        self._lexicon = lexicon
        self._vocab = Vocab()
        self._lock = threading.Lock()
        self._matcher = PhraseMatcher(self._vocab)
        self._first_words: set[str] = set()

    def complete(self, passage: Passage, recognised: Sequence[Span]) -> list[Span]:
        """Return the recognised spans and the matched ones, in order and with no overlap."""
        if not self._index:
            return sorted(recognised, key=lambda span: span.start)
        recognised_keys = {name_key(passage.text[span.start : span.end]) for span in recognised}
        span_at = {i: span for span in recognised for i in passage.covering(span.start, span.end)}
        for words, key in sorted(self._matches(passage), key=lambda match: -len(match[0])):
            start, end = passage.offsets(words)
            inside = {span_at[i] for i in words if i in span_at}
            if not _may_replace(passage, start, end, inside):
                continue
            tidied = fix_boundaries(passage, [Span(start, end, None)])
            extended = passage.covering(start, max([end, *(span.end for span in tidied)]))
            if any(i in span_at for i in extended[len(words) :]):
                extended = words
            vouched = key in recognised_keys or bool(inside)
            if any(
                self._is_name(passage, words, extended, spelling, vouched)
                for spelling in self._index.find(key)
                if spelling.source <= SpellingSource.ALIAS
            ):
                # The type of a part is only a hint, for an entry that has none of its own.
                longest = max(inside, key=lambda s: (s.end - s.start, s.start), default=None)
                kind = longest.type if longest else None
                span = Span(start, passage.words[extended[-1]].end, kind, PART_CONFIDENCE)
                span_at.update(dict.fromkeys(extended, span))
        spans = [
            self._with_article(passage, part, span_at)
            for span in set(span_at.values())
            for part in self._split(passage, span)
        ]
        return sorted(spans, key=lambda span: span.start)

    def _listed(self, name: str) -> list[Spelling]:
        """Return the names and aliases of the catalogue that are spelled like this."""
        return [s for s in self._index.find(name_key(name)) if s.source <= SpellingSource.ALIAS]

    def _split(self, passage: Passage, span: Span) -> list[Span]:
        """Split two of the catalogue's names that were taken for one, as in "London-Paris"."""
        if span.type == "PER":
            return [span]
        written = passage.text[span.start : span.end]
        for separator in _NAME_SEPARATOR.finditer(written):
            before = written[: separator.start()]
            after = written[separator.end() :]
            if self._listed(before) and self._listed(after) and not self._listed(written):
                first = span._replace(end=span.start + len(before))
                return [first, span._replace(start=span.end - len(after))]
        return [span]

    def _with_article(self, passage: Passage, span: Span, taken: Container[int]) -> Span:
        """Add "The" to a span if both the text and the catalogue write it as part of the name."""
        first = passage.covering(span.start, span.end).start
        if (
            passage.starts_line(first)
            or first - 1 in taken
            or passage.words[first - 1].text != "The"
        ):
            return span
        listed = self._listed(passage.text[span.start : span.end])
        if any(spelling.written.startswith("The ") for spelling in listed):
            return span._replace(start=passage.words[first - 1].start)
        return span

    def _matches(self, passage: Passage) -> Iterator[tuple[range, str]]:
        """Yield the words and the key of each phrase that spells a name or an alias."""
        from spacy.tokens import Doc

        tokens: list[str] = []
        origins: list[int] = []
        for i, word in enumerate(passage.word_texts):
            normal = name_words(word)
            for token in (_LINE_END, *normal) if passage.starts_line(i) else normal:
                tokens.append(token)
                origins.append(i)
        with self._lock:
            self._add_phrases(set(tokens) - self._first_words)
            with self._vocab.memory_zone():
                found = self._matcher(Doc(self._vocab, words=tokens))
        for _, start, end in sorted(found):
            yield range(origins[start], origins[end - 1] + 1), "".join(tokens[start:end])

    def _add_phrases(self, first_words: set[str]) -> None:
        """Add the names that start with these words to the matcher.

        Names are added only when a text needs them, since a large catalogue takes half a gigabyte.
        """
        from spacy.strings import hash_string  # type: ignore[attr-defined]

        for first_word in first_words:
            phrases = self._index.phrases(first_word)
            if phrases:
                # Hashes, since making a Doc of each name takes many times as long.
                patterns = [[hash_string(word) for word in phrase] for phrase in phrases]
                self._matcher.add("name", patterns)  # type: ignore[arg-type]
                self._first_words.add(first_word)

    def _is_name(
        self, passage: Passage, words: range, extended: range, spelling: Spelling, vouched: bool
    ) -> bool:
        """Say whether these words are used as the name, and don't just happen to spell it.

        `extended` adds a legal form that follows, and `vouched` says that recognition found this
        name or a part of it.
        """
        written = passage.written(words)
        if is_unspaced(written):
            is_whole = len(written) > 1 and not cuts_korean_word(
                passage.text, *passage.offsets(words)
            )
            return is_whole and set(_SIGN.findall(written)) <= set(spelling.written + " ・·")
        if not set(_PUNCTUATION.findall(written)) <= set(spelling.written):
            return False
        if ". " in written and "." not in spelling.written:
            return False
        if spelling.written.islower() and not {"ORG", "PER"} & set(spelling.types):
            return False
        content = [i for i in words if _is_content_word(passage.words[i].text)]
        if not content or written.lower() in TITLES:
            return False
        texts = [passage.words[i].text for i in content]
        capitals = not any(text.islower() for text in texts)
        if capitals and has_legal_form(name_words(passage.written(extended))):
            return True
        if all(map(self._lexicon.is_common, texts)):
            if len(content) == 1 and len(texts[0]) > 2 and not texts[0][1:].islower():
                return written == spelling.written and content[0] in passage.case_informative
            if passage.sentence_of(words[0]) in passage.headlines:
                return capitals and vouched
            if len(content) == 1:
                if spelling.types == ("MISC",) and _is_quoted(passage, words):
                    return capitals and written == spelling.written
                # "The Sun", with its article's capital in the middle of a sentence.
                article = words.start - 1
                if article in passage.case_informative and spelling.written.startswith("The "):
                    vouched = vouched or passage.words[article].text == "The"
                return capitals and vouched and content[0] in passage.case_informative
            as_listed = written in spelling.written and not written[1:].islower()
            return not spelling.written.islower() and (capitals or as_listed)
        if len(content) > 1:
            return True
        if spelling.written.isupper() and len(written) <= 5:
            return written.isupper()
        return capitals or written == spelling.written


def _may_replace(passage: Passage, start: int, end: int, inside: set[Span]) -> bool:
    """Say whether a match at these offsets may take the place of the spans that it overlaps."""
    bare_name = without_possessive(passage.text[start:end])
    for span in inside:
        if span.start < start or span.end > end or (span.start, span.end) == (start, end):
            return False
        # "Wendy's book" is about Wendy.
        if span.type == "PER" and passage.text[span.start : span.end] == bare_name:
            return False
    return True


def _is_quoted(passage: Passage, words: range) -> bool:
    """Say whether the words are in quotation marks, as the title of a song or a film is."""
    start, end = passage.offsets(words)
    after = passage.text[end : end + 2].lstrip(".,")
    return passage.text[:start].endswith(('"', "“")) and after.startswith(('"', "”"))


def _is_content_word(word: str) -> bool:
    return len(word) > 1 and any(map(str.isalpha, word)) and word.lower() not in SMALL_WORDS
