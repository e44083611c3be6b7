"""Links recognised spans to the catalogue. It runs no NER, so stored spans can be linked again."""

from collections.abc import Sequence

from tagwell_models.entities import names, places
from tagwell_models.entities.candidates import candidates, is_other_type, prior
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.context import MentionContext, Similarity
from tagwell_models.entities.entity_types import is_language
from tagwell_models.entities.index import CatalogIndex, Source, Spelling
from tagwell_models.entities.matching import CatalogMatcher
from tagwell_models.entities.mentions import FullNames, NameMention
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.results import EntityType, FoundEntity

# What each piece of evidence adds to an entry's `prior`.
NAMED_ELSEWHERE = 2.5
QUALIFIED = 5.0
A_SHARED_WORD = 0.6
MAX_SHARED_WORDS = 4
MEANING = 8.0
LEAD = 0.24
"""How far the best entry must be ahead. A name's lead over an alias is just enough."""


class Linker:
    def __init__(
        self, index: CatalogIndex, lexicon: Lexicon, similarity: Similarity | None
    ) -> None:
        self._index = index
        self._lexicon = lexicon
        self._similarity = similarity
        self._matcher = CatalogMatcher(index, lexicon)

    def link(self, passage: Passage, recognised: Sequence[Span]) -> tuple[FoundEntity, ...]:
        """One entity for each id, in the order of first mention.

        1. Add the catalogue's names that recognition missed.
        2. Find each mention's candidates, and the fuller name in the text that it stands for.
        3. Link the full names: those with one candidate first, as evidence for the others.
        4. Give each short mention the entity of its full name.
        """
        spans = self._matcher.complete(passage, recognised)
        mentions = [m for span in spans if (m := NameMention.of(passage.text, span)).key]
        context = MentionContext(passage, mentions, self._similarity)

        options = {m: self._options(m, passage, context) for m in mentions}
        full_names = FullNames(mentions, self._lexicon)
        fuller = {m: full for m in mentions if (full := _fuller(m, options[m], full_names))}

        whole = [m for m in mentions if m not in fuller]
        links = {m: options[m][0] for m in whole if len(options[m]) == 1}
        named: dict[str, set[str]] = {}
        for mention, link in links.items():
            named.setdefault(link.entry.id, set()).add(mention.key)
        for mention in whole:
            if len(options[mention]) > 1 and (
                b := _best(mention, options[mention], named, context)
            ):
                links[mention] = b
        _spread(whole, links, context)

        for short, full in fuller.items():
            if full not in links and _is_only_initials(short, options[short]):
                links[full] = options[short][0]
        return _entities(mentions, fuller, links)

    def _candidates(self, mention: NameMention, context: MentionContext) -> list[Spelling]:
        found = candidates(mention, self._index, self._lexicon, context.names)
        if not places.is_adjective(mention.key) or mention.span.type in ("PER", "ORG"):
            return found
        # A "French bank" is of France, even if the catalogue has the language called French.
        if context.suggests_language(mention):
            return [spelling for spelling in found if "LOC" not in spelling.types]
        named = (s for key in places.other_keys(mention.key) for s in self._index.find(key))
        countries = {s.entry.id: s for s in named if s.source == Source.NAME}
        return list(countries.values()) or [s for s in found if not is_language(s.entry.types)]

    def _options(
        self, mention: NameMention, passage: Passage, context: MentionContext
    ) -> list[Spelling]:
        first = passage.covering(mention.span.start, mention.span.end).start
        is_word = first not in passage.telling and all(map(self._lexicon.is_common, mention.core))
        # The model has little to go on for a word that it never saw, and often says PER or LOC.
        is_guess = self._lexicon.is_rare(mention.key)
        is_guess = is_guess and not context.suggests_person(mention)
        options = []
        for spelling in self._candidates(mention, context):
            # The catalogue's "police" is no name, even with the capital that opens a sentence.
            if is_word and spelling.written.islower():
                continue
            needed = _support_needed(spelling, mention, is_guess)
            if needed and context.shared_words(mention, spelling.entry) < needed:
                continue
            if not context.contradicts(mention, spelling.entry):
                options.append(spelling)
        return options


def _support_needed(spelling: Spelling, mention: NameMention, type_is_guess: bool) -> float:
    """How many of its words the text must share, for an entry that would be a guess without."""
    if is_other_type(spelling, mention) and not (type_is_guess and spelling.source == Source.NAME):
        return 2.0
    if spelling.source == Source.INITIALS:
        return 1.0 if len(mention.key) == 3 else 0.5
    return 0.5 if spelling.source == Source.UNQUALIFIED else 0.0


def _fuller(
    short: NameMention, options: list[Spelling], full_names: FullNames
) -> NameMention | None:
    kind = short.span.type
    if names.has_legal_form(short.words) and kind != "PER":
        return None
    if spelled_out := full_names.spelled_out(short):
        # Two letters fit by chance too often: "US" and "Union Station".
        is_defined = 0 < short.span.start - spelled_out.span.end <= 3
        if is_defined or not (places.is_place(short.key) or (options and len(short.key) == 2)):
            return spelled_out
    stands_alone = kind != "PER" and any(kind in spelling.types for spelling in options)
    person = full_names.person(short)
    if person and not stands_alone and not (kind == "LOC" and short.span.confidence > 0.95):
        return person
    is_listed = any(spelling.source < Source.INITIALS for spelling in options)
    if is_listed or kind == "LOC" or places.is_place(short.key):
        return None
    return full_names.organisation(short)


def _best(
    mention: NameMention,
    options: list[Spelling],
    named: dict[str, set[str]],
    context: MentionContext,
) -> Spelling | None:
    meanings = context.meanings(mention, [spelling.entry for spelling in options])
    scores = [
        prior(spelling, mention)
        + NAMED_ELSEWHERE * bool(named.get(spelling.entry.id, set()) - {mention.key})
        + QUALIFIED * context.qualifies(mention, spelling.entry)
        + A_SHARED_WORD * min(context.shared_words(mention, spelling.entry), MAX_SHARED_WORDS)
        + MEANING * meaning
        for spelling, meaning in zip(options, meanings, strict=True)
    ]
    second, best = sorted(scores)[-2:]
    return options[scores.index(best)] if best - second >= LEAD else None


def _spread(
    mentions: list[NameMention], links: dict[NameMention, Spelling], context: MentionContext
) -> None:
    """A name mostly means one thing in one text, whatever type each mention was taken for."""
    senses: dict[str, dict[str, Spelling]] = {}
    for mention, link in links.items():
        senses.setdefault(mention.key, {})[link.entry.id] = link
    for mention in mentions:
        if mention not in links and len(sense := senses.get(mention.key, {})) == 1:
            [link] = sense.values()
            if not context.contradicts(mention, link.entry):
                links[mention] = link


def _is_only_initials(short: NameMention, options: list[Spelling]) -> bool:
    """Whether the catalogue knows these initials, and gives them no other meaning than the text."""
    if len(options) != 1 or not names.is_acronym(short.written):
        return False
    return names.key_of(options[0].entry.name) == short.key


def _entities(
    mentions: list[NameMention],
    fuller: dict[NameMention, NameMention],
    links: dict[NameMention, Spelling],
) -> tuple[FoundEntity, ...]:
    groups: dict[str, list[tuple[NameMention, NameMention]]] = {}
    for mention in mentions:
        full = mention
        while full in fuller and full not in links:
            full = fuller[full]
        if full in links:
            groups.setdefault(links[full].entry.id, []).append((mention, full))
        elif full.span.type is not None:
            groups.setdefault(unlinked_id_of(full), []).append((mention, full))
    entities = []
    for entity_id, group in groups.items():
        first = group[0][1]
        link = links.get(first)
        kind = _type([full.span for _, full in group], link.types if link else ())
        spans = tuple((mention.span.start, mention.span.end) for mention, _ in group)
        name = link.entry.name if link else " ".join(first.written.split())
        entities.append(FoundEntity(entity_id, name, kind, link is not None, spans))
    return tuple(entities)


def unlinked_id_of(mention: NameMention) -> str:
    return names.unlinked_id(places.usual_key(mention.key))


def _type(spans: list[Span], listed: tuple[EntityType, ...]) -> EntityType:
    """The catalogue's, so that an id has one type in every text. Else what most mentions say."""
    if listed:
        return listed[0]
    votes: dict[EntityType, float] = {"MISC": 0.0}
    for span in spans:
        if span.type is not None:
            votes[span.type] = votes.get(span.type, 0.0) + span.confidence
    return max(votes, key=votes.__getitem__)
