"""How well the text around a name fits an entry of the catalogue."""

from collections.abc import Callable, Sequence
from functools import cached_property

from tagwell_models.entities import names, places
from tagwell_models.entities.catalog import CatalogEntry
from tagwell_models.entities.mentions import NameMention
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.people import TITLES

Similarity = Callable[[str, Sequence[str]], Sequence[float]]
"""The cosine of a text's meaning with that of each description."""

PRONOUNS = names.word_set("he him his she her")
LANGUAGE_WORDS = names.word_set("""
    language speaking speaker speakers word words name title version translation edition dub
    subtitles literature grammar lessons teacher for :
""")
BEFORE_LANGUAGE = names.word_set("in into from speak speaks spoke speaking learn learning teach")
STEM = 6
"""Words that share this many first letters count as one."""
MAX_DESCRIPTIONS = 32
"""Of one name, to compare by meaning."""
CHANCE = 0.08
"""Descriptions differ by about this much in cosine for a text that fits none of them."""
MAX_WORDS = 160
"""Around one name, to compare by meaning."""


def stems(text: str) -> set[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    words = (word for word in names.words_of(text) if len(word) > 2 and word not in STOP_WORDS)
    return {word.removesuffix("s")[:STEM] for word in words}


class MentionContext:
    """The surroundings of every name in one text. A name's mentions share their sentences."""

    def __init__(
        self, passage: Passage, mentions: Sequence[NameMention], similarity: Similarity | None
    ) -> None:
        self._passage = passage
        self._similarity = similarity
        self._at = {mention.span.start: mention for mention in mentions}
        self._sentences: dict[str, dict[range, None]] = {}
        for mention in mentions:
            first = passage.covering(mention.span.start, mention.span.end).start
            self._sentences.setdefault(mention.key, {})[passage.sentence_of(first)] = None
        self.names = {key for own in self._sentences for key in (own, *places.other_keys(own))}
        """The key of each name in the text."""
        self._near: dict[str, set[str]] = {}
        self._meanings: dict[tuple[str, tuple[str, ...]], Sequence[float]] = {}

    @cached_property
    def _everywhere(self) -> set[str]:
        return stems(self._passage.text)

    def shared_words(self, mention: NameMention, entry: CatalogEntry) -> float:
        """The entry's words that the text has too: 1 for each near the name, 0.5 elsewhere."""
        if mention.key not in self._near:
            sentences = map(self._passage.written, self._sentences[mention.key])
            self._near[mention.key] = stems(" ".join(sentences))
        words = _stems_of(entry) - stems(mention.written)
        return (len(words & self._near[mention.key]) + len(words & self._everywhere)) / 2

    def suggests_person(self, mention: NameMention) -> bool:
        """Whether a title stands before the name, or a pronoun soon after it."""
        before, after = self._beside(mention, 2, 4)
        return not (TITLES.isdisjoint([*before, *mention.words]) and PRONOUNS.isdisjoint(after))

    def suggests_language(self, mention: NameMention) -> bool:
        """Whether "French" is used as in "French-speaking" or "written in French."."""
        before, after = self._beside(mention, 1, 2)
        if after[:1] == ["-"]:
            del after[0]
        if not LANGUAGE_WORDS.isdisjoint(after[:1]):
            return True
        return not BEFORE_LANGUAGE.isdisjoint(before) and not stems("".join(after[:1]))

    def _beside(self, mention: NameMention, before: int, after: int) -> tuple[list[str], list[str]]:
        own, words = self._passage.covering(*mention.span[:2]), self._passage.words
        left, right = (
            words[max(0, own.start - before) : own.start],
            words[own.stop : own.stop + after],
        )
        return [word.text.lower() for word in left], [word.text.lower() for word in right]

    def qualifies(self, mention: NameMention, entry: CatalogEntry) -> bool:
        """Whether the next name says that it is this entry: "Paris, Texas"."""
        after = self._qualifier(mention)
        return after is not None and bool(stems(after.written) & _stems_of(entry))

    def contradicts(self, mention: NameMention, entry: CatalogEntry) -> bool:
        """Whether a US state follows the name of a place that is described as somewhere else."""
        after = self._qualifier(mention)
        if after is None or not places.is_us_state(after.key) or places.is_place(mention.key):
            return False
        named = {word.lower() for word in entry.description.split() if word[0].isupper()}
        abroad = any(places.is_abroad(names.key_of(word)) for word in named)
        return mention.span.type == "LOC" and abroad and not self.qualifies(mention, entry)

    def meanings(self, mention: NameMention, entries: Sequence[CatalogEntry]) -> Sequence[float]:
        """How far each description falls behind the nearest in meaning, beyond chance."""
        described = tuple(dict.fromkeys(e.description for e in entries if e.description))
        if self._similarity is None or not 2 <= len(described) <= MAX_DESCRIPTIONS:
            return [0.0] * len(entries)
        if (mention.key, described) not in self._meanings:
            around = self._around(mention)
            self._meanings[mention.key, described] = self._similarity(around, described)
        cosines = dict(zip(described, self._meanings[mention.key, described], strict=True))
        best, worst = max(cosines.values()), min(cosines.values())
        return [min(0.0, cosines.get(e.description, worst) - best + CHANCE) for e in entries]

    def _around(self, mention: NameMention) -> str:
        own = list(self._sentences[mention.key])
        position = self._passage.sentences.index(own[0])
        beside = self._passage.sentences[max(0, position - 1) : position + 2]
        sentences = map(self._passage.written, dict.fromkeys([*own, *beside]))
        # With the name left in, its best-known bearer would win in any text.
        masked = " ".join(sentences).replace(mention.written, "it")
        return " ".join(masked.split()[:MAX_WORDS])

    def _qualifier(self, mention: NameMention) -> NameMention | None:
        end = mention.span.end
        return self._at.get(end + 2) if self._passage.text[end : end + 2] in (", ", " (") else None


def _stems_of(entry: CatalogEntry) -> set[str]:
    return stems(f"{entry.name} {entry.description}")
