"""Disambiguation: how well the text around a name fits an entry of the catalogue."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

from tagwell_models.arrays import Floats
from tagwell_models.encoders.text_encoder import TextEncoder
from tagwell_models.entities import place_names
from tagwell_models.entities.catalog import CatalogEntry
from tagwell_models.entities.coreference import NameMention
from tagwell_models.entities.name_normalization import name_key, name_words, word_set
from tagwell_models.entities.passage import Passage
from tagwell_models.entities.person_names import TITLES

Similarity = Callable[[str, Sequence[str]], Sequence[float]]
"""Returns the cosine similarity of a text to each description."""

PRONOUNS = word_set("he him his she her")
LANGUAGE_WORDS = word_set("""
    language speaking speaker speakers word words name title version translation edition dub
    subtitles literature grammar lessons teacher for :
""")
BEFORE_LANGUAGE = word_set("in into from speak speaks spoke speaking learn learning teach")
STEM_LENGTH = 6
"""Words that share this many first letters count as one."""
MAX_DESCRIPTIONS = 32
"""A name whose candidates have more descriptions than this is not compared by embedding."""
COSINE_NOISE = 0.08
"""Descriptions differ by about this much in cosine for a text that fits none of them."""
MAX_CONTEXT_WORDS = 160
"""How many words around a name are embedded."""
MAX_CACHED_DESCRIPTIONS = 10_000


def stems(text: str) -> set[str]:
    """Return the rough stems of a text's content words."""
    from spacy.lang.en.stop_words import STOP_WORDS

    words = (word for word in name_words(text) if len(word) > 2 and word not in STOP_WORDS)
    return {word.removesuffix("s")[:STEM_LENGTH] for word in words}


class MentionContext:
    """The surroundings of every name in one text. A name's mentions share their sentences."""

    def __init__(
        self, passage: Passage, mentions: Sequence[NameMention], similarity: Similarity | None
    ) -> None:
        self._passage = passage
        self._similarity = similarity
        self._mention_at = {mention.span.start: mention for mention in mentions}
        self._sentences: dict[str, dict[range, None]] = {}
        for mention in mentions:
            first = passage.covering(mention.span.start, mention.span.end).start
            self._sentences.setdefault(mention.key, {})[passage.sentence_of(first)] = None
        self.names = {key for own in self._sentences for key in (own, *place_names.other_keys(own))}
        """The key of each name in the text."""
        self._sentence_stems: dict[str, set[str]] = {}
        self._cosines: dict[tuple[str, tuple[str, ...]], Sequence[float]] = {}

    @cached_property
    def _text_stems(self) -> set[str]:
        return stems(self._passage.text)

    def shared_words(self, mention: NameMention, entry: CatalogEntry) -> float:
        """Count the entry's words in the text: 1 for each near the name, and 0.5 elsewhere."""
        if mention.key not in self._sentence_stems:
            sentences = map(self._passage.written, self._sentences[mention.key])
            self._sentence_stems[mention.key] = stems(" ".join(sentences))
        words = _stems_of(entry) - stems(mention.written)
        return (len(words & self._sentence_stems[mention.key]) + len(words & self._text_stems)) / 2

    def suggests_person(self, mention: NameMention) -> bool:
        """Say whether a title stands before the name, or a pronoun soon after it."""
        before, after = self._neighbouring_words(mention, before=2, after=4)
        return not (TITLES.isdisjoint([*before, *mention.words]) and PRONOUNS.isdisjoint(after))

    def suggests_language(self, mention: NameMention) -> bool:
        """Say whether "French" is used as in "French-speaking" or "written in French"."""
        before, after = self._neighbouring_words(mention, before=1, after=2)
        if after[:1] == ["-"]:
            del after[0]
        if not LANGUAGE_WORDS.isdisjoint(after[:1]):
            return True
        return not BEFORE_LANGUAGE.isdisjoint(before) and not stems("".join(after[:1]))

    def _neighbouring_words(
        self, mention: NameMention, *, before: int, after: int
    ) -> tuple[list[str], list[str]]:
        """Return this many words before the name and after it, in lower case."""
        own = self._passage.covering(mention.span.start, mention.span.end)
        words = self._passage.word_texts
        left = words[max(0, own.start - before) : own.start]
        right = words[own.stop : own.stop + after]
        return [word.lower() for word in left], [word.lower() for word in right]

    def qualifies(self, mention: NameMention, entry: CatalogEntry) -> bool:
        """Say whether the next name marks the mention as this entry, as in "Paris, Texas"."""
        after = self._qualifier(mention)
        return after is not None and bool(stems(after.written) & _stems_of(entry))

    def contradicts(self, mention: NameMention, entry: CatalogEntry) -> bool:
        """Say whether a US state follows a place that the entry describes as somewhere else."""
        after = self._qualifier(mention)
        if (
            after is None
            or not place_names.is_us_state(after.key)
            or place_names.is_place(mention.key)
        ):
            return False
        named = {word.lower() for word in entry.description.split() if word[0].isupper()}
        abroad = any(place_names.is_abroad(name_key(word)) for word in named)
        return mention.span.type == "LOC" and abroad and not self.qualifies(mention, entry)

    def similarity_gaps(
        self, mention: NameMention, entries: Sequence[CatalogEntry]
    ) -> Sequence[float]:
        """Return how far each description falls behind the most similar one, beyond noise."""
        described = tuple(dict.fromkeys(e.description for e in entries if e.description))
        if self._similarity is None or not 2 <= len(described) <= MAX_DESCRIPTIONS:
            return [0.0] * len(entries)
        if (mention.key, described) not in self._cosines:
            around = self._masked_context(mention)
            self._cosines[mention.key, described] = self._similarity(around, described)
        cosines = dict(zip(described, self._cosines[mention.key, described], strict=True))
        best = max(cosines.values())
        worst = min(cosines.values())
        return [min(0.0, cosines.get(e.description, worst) - best + COSINE_NOISE) for e in entries]

    def _masked_context(self, mention: NameMention) -> str:
        """Return the name's sentences and the neighbours of the first, with the name masked."""
        own = list(self._sentences[mention.key])
        position = self._passage.sentences.index(own[0])
        beside = self._passage.sentences[max(0, position - 1) : position + 2]
        sentences = map(self._passage.written, dict.fromkeys([*own, *beside]))
        # With the name left in, its best-known bearer would win in any text.
        masked = " ".join(sentences).replace(mention.written, "it")
        return " ".join(masked.split()[:MAX_CONTEXT_WORDS])

    def _qualifier(self, mention: NameMention) -> NameMention | None:
        """Return the name that follows this one after a comma or a bracket."""
        end = mention.span.end
        return (
            self._mention_at.get(end + 2)
            if self._passage.text[end : end + 2] in (", ", " (")
            else None
        )


def _stems_of(entry: CatalogEntry) -> set[str]:
    return stems(f"{entry.name} {entry.description}")


class DescriptionMatcher:
    """Compares a text with the catalogue's descriptions by their embeddings.

    A description is embedded when a shared name first needs it, so a large catalogue loads fast.
    """

    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder = encoder

        # Not a cached method: that cycle would hold the encoder after its version is unloaded.
        @lru_cache(MAX_CACHED_DESCRIPTIONS)
        def embed(description: str) -> Floats:
            return encoder.embed([description], "query")

        self._embed = embed

    def similarity(self, text: str, descriptions: Sequence[str]) -> list[float]:
        [vector] = self._encoder.embed([text])
        cosines = (self._embed(description)[0] @ vector for description in descriptions)
        return [float(self._encoder.rescale(cosine)) for cosine in cosines]
