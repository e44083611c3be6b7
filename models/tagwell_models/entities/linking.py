"""Links recognised spans to the catalogue. It runs no NER, so stored spans can be linked again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tagwell_models.entities import place_names
from tagwell_models.entities.candidates import find_candidates, is_other_type, prior
from tagwell_models.entities.catalog_index import CatalogIndex, Spelling, SpellingSource
from tagwell_models.entities.catalog_matcher import CatalogMatcher
from tagwell_models.entities.coreference import FullNames, NameMention
from tagwell_models.entities.disambiguation import MentionContext, Similarity
from tagwell_models.entities.entity_types import is_language
from tagwell_models.entities.name_ids import unlinked_name_id
from tagwell_models.entities.name_normalization import (
    has_legal_form,
    have_other_legal_forms,
    is_acronym,
    name_key,
    name_words,
)
from tagwell_models.entities.passage import Passage, Span
from tagwell_models.entities.person_names import TITLES
from tagwell_models.entities.truecasing import Lexicon
from tagwell_models.results import EntityType, FoundEntity

# What each piece of evidence adds to an entry's `prior`.
NAMED_ELSEWHERE_WEIGHT = 2.5
QUALIFIER_WEIGHT = 5.0
SHARED_WORD_WEIGHT = 0.6
MAX_SHARED_WORDS = 4
SIMILARITY_WEIGHT = 8.0
MIN_MARGIN = 0.24
"""How far the best entry must be ahead. A name's lead over an alias is just enough."""
MIN_PERSON_CONFIDENCE = 0.95
"""Below this, a country's name that was recognised as a person's may still be the country."""


class Linker:
    def __init__(
        self, index: CatalogIndex, lexicon: Lexicon, similarity: Similarity | None
    ) -> None:
        self._index = index
        self._lexicon = lexicon
        self._similarity = similarity
        self._matcher = CatalogMatcher(index, lexicon)

    def link(self, passage: Passage, recognised: Sequence[Span]) -> tuple[FoundEntity, ...]:
        """Return one entity for each id, in the order of first mention.

        1. Add the catalogue's names that recognition missed.
        2. Find each mention's candidates, and the fuller name in the text that it stands for.
        3. Link the full names: those with one candidate first, as evidence for the others.
        4. Give each short mention the entity of its full name.
        """
        spans = self._matcher.complete(passage, recognised)
        mentions = [NameMention.of(passage.text, span) for span in spans]
        mentions = [_in_english(mention, passage) for mention in mentions if mention.key]
        mentions = list(_with_countries_as_places(mentions, passage))
        full_names = FullNames(mentions, self._lexicon)
        if not self._index:
            return _group_mentions(mentions, _coreferences(mentions, {}, full_names), links={})

        context = MentionContext(passage, mentions, self._similarity)
        options = {
            mention: self._plausible_candidates(mention, passage, context) for mention in mentions
        }
        full_name_of = _coreferences(mentions, options, full_names)

        full_mentions = [mention for mention in mentions if mention not in full_name_of]
        links = {
            mention: options[mention][0] for mention in full_mentions if len(options[mention]) == 1
        }
        keys_by_entry: dict[str, set[str]] = {}
        for mention, link in links.items():
            keys_by_entry.setdefault(link.entry.id, set()).add(mention.key)
        for mention in full_mentions:
            if len(options[mention]) > 1:
                best = _disambiguate(mention, options[mention], keys_by_entry, context)
                if best:
                    links[mention] = best
        _propagate_links(full_mentions, links, context)

        for short, full in full_name_of.items():
            if full not in links and _is_only_initials(short, options[short]):
                links[full] = options[short][0]
        return _group_mentions(mentions, full_name_of, links)

    def _candidates(self, mention: NameMention, context: MentionContext) -> list[Spelling]:
        """Return the mention's candidates, with a country in place of its adjective."""
        found = find_candidates(mention, self._index, self._lexicon, context.names)
        if not place_names.is_adjective(mention.key) or mention.span.type in ("PER", "ORG"):
            return found
        # A "French bank" is of France, even if the catalogue has the language called French.
        if context.suggests_language(mention):
            return [spelling for spelling in found if "LOC" not in spelling.types]
        countries = {
            spelling.entry.id: spelling
            for key in place_names.other_keys(mention.key)
            for spelling in self._index.find(key)
            if spelling.source == SpellingSource.NAME
        }
        if countries:
            return list(countries.values())
        return [spelling for spelling in found if not is_language(spelling.entry.types)]

    def _plausible_candidates(
        self, mention: NameMention, passage: Passage, context: MentionContext
    ) -> list[Spelling]:
        """Return the candidates that the context does not rule out."""
        candidates = self._candidates(mention, context)
        if not candidates:
            return []
        first = passage.covering(mention.span.start, mention.span.end).start
        is_word = first not in passage.case_informative and all(
            map(self._lexicon.is_common, mention.base)
        )
        # The model has little to go on for a word that it never saw, and often says PER or LOC.
        is_guess = self._lexicon.is_rare(mention.key) and not context.suggests_person(mention)
        options = []
        for spelling in candidates:
            # The catalogue's "police" is no name, even with the capital that opens a sentence.
            if is_word and spelling.written.islower():
                continue
            needed = _support_needed(spelling, mention, is_guess)
            if needed and context.shared_words(mention, spelling.entry) < needed:
                continue
            if not context.contradicts(mention, spelling.entry):
                options.append(spelling)
        return options


def _in_english(mention: NameMention, passage: Passage) -> NameMention:
    """Give a country the key of its English name, so that it has one id in every language."""
    if mention.span.type != "LOC" or passage.language in (None, "en"):
        return mention
    key = place_names.english_keys(passage.language).get(mention.key)
    return replace(mention, key=key) if key else mention


def _with_countries_as_places(
    mentions: list[NameMention], passage: Passage
) -> Iterator[NameMention]:
    """Take a doubtful "Chad" for the country, unless a person of that name has been introduced.

    Only a title names a person briefly before the text gives their full name.
    """
    title_end = passage.text.find("\n")
    introduced: set[str] = set()
    for mention in mentions:
        span = mention.span
        is_doubtful_person = span.type == "PER" and span.confidence < MIN_PERSON_CONFIDENCE
        if span.type == "PER" and len(mention.words) > 1:
            introduced.update(mention.words)
        elif is_doubtful_person and span.start > title_end and mention.key not in introduced:
            before = passage.word_texts[: passage.word_at(span.start)][-2:]
            has_title = not TITLES.isdisjoint(word.lower() for word in before)
            if place_names.is_country(mention.key) and not has_title:
                mention = replace(mention, span=span._replace(type="LOC"))
        yield mention


def _support_needed(spelling: Spelling, mention: NameMention, type_is_guess: bool) -> float:
    """Return how many of an entry's words the text must share before it is a candidate."""
    if is_other_type(spelling, mention) and not (
        type_is_guess and spelling.source == SpellingSource.NAME
    ):
        return 2.0
    if have_other_legal_forms(mention.words, name_words(spelling.written)):
        return 0.5
    if spelling.source == SpellingSource.INITIALS:
        return 1.0 if len(mention.key) == 3 else 0.5
    return 0.5 if spelling.source == SpellingSource.UNQUALIFIED else 0.0


def _coreferences(
    mentions: list[NameMention],
    options: dict[NameMention, list[Spelling]],
    full_names: FullNames,
) -> dict[NameMention, NameMention]:
    """Map each short mention to the fuller name in the text that it stands for."""
    found = {}
    for mention in mentions:
        full = _full_name_of(mention, options.get(mention, []), full_names)
        if full:
            found[mention] = full
    return found


def _full_name_of(
    short: NameMention, options: list[Spelling], full_names: FullNames
) -> NameMention | None:
    kind = short.span.type
    if has_legal_form(short.words) and kind != "PER":
        return None
    spelled_out = full_names.spelled_out(short)
    if spelled_out:
        # Two letters fit by chance too often: "US" and "Union Station".
        is_defined = 0 < short.span.start - spelled_out.span.end <= 3
        if is_defined or not (place_names.is_place(short.key) or (options and len(short.key) == 2)):
            return spelled_out
    stands_alone = kind != "PER" and any(kind in spelling.types for spelling in options)
    person = full_names.person(short)
    if person and not stands_alone and not (kind == "LOC" and short.span.confidence > 0.95):
        return person
    is_listed = any(spelling.source < SpellingSource.INITIALS for spelling in options)
    if is_listed or kind == "LOC" or place_names.is_place(short.key):
        return None
    return full_names.organisation(short)


def _disambiguate(
    mention: NameMention,
    options: list[Spelling],
    keys_by_entry: dict[str, set[str]],
    context: MentionContext,
) -> Spelling | None:
    """Return the candidate with the highest score, or None if it has no clear lead."""
    gaps = context.similarity_gaps(mention, [spelling.entry for spelling in options])
    scores = [
        prior(spelling, mention)
        + NAMED_ELSEWHERE_WEIGHT * bool(keys_by_entry.get(spelling.entry.id, set()) - {mention.key})
        + QUALIFIER_WEIGHT * context.qualifies(mention, spelling.entry)
        + SHARED_WORD_WEIGHT * min(context.shared_words(mention, spelling.entry), MAX_SHARED_WORDS)
        + SIMILARITY_WEIGHT * gap
        for spelling, gap in zip(options, gaps, strict=True)
    ]
    second, best = sorted(scores)[-2:]
    return options[scores.index(best)] if best - second >= MIN_MARGIN else None


def _propagate_links(
    mentions: list[NameMention], links: dict[NameMention, Spelling], context: MentionContext
) -> None:
    """Link a name as its other mentions are linked, since it mostly means one thing in a text."""
    senses: dict[str, dict[str, Spelling]] = {}
    for mention, link in links.items():
        senses.setdefault(mention.key, {})[link.entry.id] = link
    for mention in mentions:
        sense = senses.get(mention.key, {})
        if mention not in links and len(sense) == 1 and not mention.is_namesake:
            [link] = sense.values()
            if not context.contradicts(mention, link.entry):
                links[mention] = link


def _is_only_initials(short: NameMention, options: list[Spelling]) -> bool:
    """Say whether the catalogue has these initials as an entry's whole name."""
    if len(options) != 1 or not is_acronym(short.written):
        return False
    return name_key(options[0].entry.name) == short.key


def _group_mentions(
    mentions: list[NameMention],
    full_name_of: dict[NameMention, NameMention],
    links: dict[NameMention, Spelling],
) -> tuple[FoundEntity, ...]:
    """Group the mentions into entities. One with no link is grouped by its name."""
    groups: dict[str, list[tuple[NameMention, NameMention]]] = {}
    for mention in mentions:
        full = mention
        while full in full_name_of and full not in links:
            full = full_name_of[full]
        if full in links:
            groups.setdefault(links[full].entry.id, []).append((mention, full))
        elif full.span.type is not None:
            groups.setdefault(unlinked_id_of(full), []).append((mention, full))
    entities = []
    for entity_id, group in groups.items():
        first = group[0][1]
        link = links.get(first)
        kind = _entity_type([full.span for _, full in group], link.types if link else ())
        spans = tuple((mention.span.start, mention.span.end) for mention, _ in group)
        name = link.entry.name if link else " ".join(first.written.split())
        entities.append(FoundEntity(entity_id, name, kind, linked=link is not None, spans=spans))
    return tuple(entities)


def unlinked_id_of(mention: NameMention) -> str:
    """Return the id of a name that the catalogue lacks."""
    return unlinked_name_id(mention.words, mention.key)


def _entity_type(spans: list[Span], listed: tuple[EntityType, ...]) -> EntityType:
    """Return the catalogue's type, so that an id has one in every text, or else a vote."""
    if listed:
        return listed[0]
    votes: dict[EntityType, float] = {"MISC": 0.0}
    for span in spans:
        if span.type is not None:
            votes[span.type] = votes.get(span.type, 0.0) + span.confidence
    return max(votes, key=votes.__getitem__)
