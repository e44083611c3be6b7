"""Finds the catalogue's names that recognition missed or cut short."""

import re
import threading
from collections.abc import Container, Iterator, Sequence

from tagwell_models.entities import names
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.index import CatalogIndex, Source, Spelling
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.people import TITLES
from tagwell_models.entities.spans import tidy_spans

PART_CONFIDENCE = 0.1
_SIGN = re.compile(r"[,;:!?()\[\]\"“”/|]")
_JOINT = re.compile(r"(?<=\w)(?: and |, |[-–/]|['’]s )(?=\w)")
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
        """The recognised spans and the matched ones, in order and with no overlap."""
        matches = self._matches(passage) if self._index else ()
        keys = {names.key_of(passage.text[span.start : span.end]) for span in recognised}
        owner = {i: span for span in recognised for i in passage.covering(span.start, span.end)}
        for words, key in sorted(matches, key=lambda match: -len(match[0])):
            start, end = passage.words[words[0]].start, passage.words[words[-1]].end
            inside = {owner[i] for i in words if i in owner}
            if any(s.start < start or s.end > end or s[:2] == (start, end) for s in inside):
                continue
            # "Wendy's book" is about Wendy.
            person = names.without_possessive(passage.text[start:end])
            if any(s.type == "PER" and passage.text[s.start : s.end] == person for s in inside):
                continue
            tidied = tidy_spans(passage, [Span(start, end, None)])
            whole = passage.covering(start, max([end, *(span.end for span in tidied)]))
            if any(i in owner for i in whole[len(words) :]):
                whole = words
            spellings = [s for s in self._index.find(key) if s.source <= Source.ALIAS]
            vouched = key in keys or bool(inside)
            if any(self._is_name(passage, words, whole, s, vouched) for s in spellings):
                # The type of a part is only a hint, for an entry that has none of its own.
                kind = (
                    max(inside, key=lambda s: (s.end - s.start, s.start)).type if inside else None
                )
                span = Span(start, passage.words[whole[-1]].end, kind, PART_CONFIDENCE)
                owner.update(dict.fromkeys(whole, span))
        spans = [part for span in set(owner.values()) for part in self._split(passage, span)]
        return sorted((self._with_article(passage, s, owner) for s in spans), key=lambda s: s.start)

    def _listed(self, name: str) -> list[Spelling]:
        return [s for s in self._index.find(names.key_of(name)) if s.source <= Source.ALIAS]

    def _split(self, passage: Passage, span: Span) -> list[Span]:
        """Two of the catalogue's names that were taken for one: "London-Paris"."""
        written = passage.text[span.start : span.end]
        for joint in [] if span.type == "PER" else _JOINT.finditer(written):
            before, after = written[: joint.start()], written[joint.end() :]
            if self._listed(before) and self._listed(after) and not self._listed(written):
                first = span._replace(end=span.start + len(before))
                return [first, span._replace(start=span.end - len(after))]
        return [span]

    def _with_article(self, passage: Passage, span: Span, taken: Container[int]) -> Span:
        """Where both the text and the catalogue write it as a part of the name."""
        first = passage.covering(span.start, span.end).start
        if (
            passage.starts_line(first)
            or first - 1 in taken
            or passage.words[first - 1].text != "The"
        ):
            return span
        if any(
            s.written.startswith("The ") for s in self._listed(passage.text[span.start : span.end])
        ):
            return span._replace(start=passage.words[first - 1].start)
        return span

    def _matches(self, passage: Passage) -> Iterator[tuple[range, str]]:
        from spacy.tokens import Doc

        tokens: list[str] = []
        origins: list[int] = []
        for i, word in enumerate(passage.words):
            normal = names.words_of(word.text)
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
        """Only when a text has their first word: all of a large catalogue takes half a gigabyte."""
        from spacy.strings import hash_string  # type: ignore[attr-defined]

        for first_word in first_words:
            if phrases := self._index.phrases(first_word):
                # Hashes, since making a Doc of each name takes many times as long.
                patterns = [[hash_string(word) for word in phrase] for phrase in phrases]
                self._matcher.add("name", patterns)  # type: ignore[arg-type]
                self._first_words.add(first_word)

    def _is_name(
        self, passage: Passage, words: range, whole: range, spelling: Spelling, vouched: bool
    ) -> bool:
        """Whether these words are used as the name, and don't just happen to spell it.

        `whole` adds a legal form that follows, and `vouched` says that recognition found this
        name or a part of it.
        """
        written = passage.written(words)
        if not set(_SIGN.findall(written)) <= set(spelling.written):
            return False
        if ". " in written and "." not in spelling.written:
            return False
        if spelling.written.islower() and not {"ORG", "PER"} & set(spelling.types):
            return False
        main = [i for i in words if _is_main(passage.words[i].text)]
        if not main or written.lower() in TITLES:
            return False
        texts = [passage.words[i].text for i in main]
        capitals = not any(text.islower() for text in texts)
        if capitals and names.has_legal_form(names.words_of(passage.written(whole))):
            return True
        if all(map(self._lexicon.is_common, texts)):
            if len(main) == 1 and len(texts[0]) > 2 and not texts[0][1:].islower():
                return written == spelling.written and main[0] in passage.telling
            if passage.sentence_of(words[0]) in passage.headlines:
                return capitals and vouched
            if len(main) == 1:
                if spelling.types == ("MISC",) and _is_quoted(passage, words):
                    return capitals and written == spelling.written
                # "The Sun", with its article's capital in the middle of a sentence.
                article = words.start - 1
                if article in passage.telling and spelling.written.startswith("The "):
                    vouched = vouched or passage.words[article].text == "The"
                return capitals and vouched and main[0] in passage.telling
            as_listed = written in spelling.written and not written[1:].islower()
            return not spelling.written.islower() and (capitals or as_listed)
        if len(main) > 1:
            return True
        if spelling.written.isupper() and len(written) <= 5:
            return written.isupper()
        return capitals or written == spelling.written


def _is_quoted(passage: Passage, words: range) -> bool:
    """As the title of a song or a film is."""
    start, end = passage.words[words[0]].start, passage.words[words[-1]].end
    after = passage.text[end : end + 2].lstrip(".,")
    return passage.text[:start].endswith(('"', "“")) and after.startswith(('"', "”"))


def _is_main(word: str) -> bool:
    return len(word) > 1 and any(map(str.isalpha, word)) and word.lower() not in names.SMALL_WORDS
