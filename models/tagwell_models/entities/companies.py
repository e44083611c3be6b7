"""Links the name of a company, as it was typed into a form."""

import re

from tagwell_core.text import unescape_html
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.entities.candidates import find_candidates, prior
from tagwell_models.entities.catalog_index import CatalogIndex, Spelling, SpellingSource
from tagwell_models.entities.coreference import NameMention
from tagwell_models.entities.linking import MIN_MARGIN, unlinked_id_of
from tagwell_models.entities.name_normalization import (
    MAX_NAME_LENGTH,
    has_legal_form,
    name_words,
    word_set,
)
from tagwell_models.entities.non_companies import is_non_company
from tagwell_models.entities.passage import Span
from tagwell_models.entities.truecasing import Lexicon
from tagwell_models.results import FoundEntity

INSTITUTIONS = word_set("university college school institute hospital museum airport bank")
"""A catalogue may rightly type these as a place too. It types cities as organisations too."""
MAX_WORDS = 20
_NUMBER_BRAND = re.compile(r"\d{1,3} ?& ?\d{1,3}")
_EMAIL_ADDRESS = re.compile(r"\S@[\w-]+\.\w\w")


def link_company(text: str, index: CatalogIndex, lexicon: Lexicon) -> FoundEntity | None:
    """Return the company that a form's field names, or None if it names none."""
    written = text.strip()
    if len(written) > MAX_NAME_LENGTH or _EMAIL_ADDRESS.search(written):
        return None
    start = text.index(written)
    mention = NameMention.of(text, Span(start, start + len(written), "ORG", confidence=1.0))
    if not mention.key or len(mention.words) > MAX_WORDS or is_non_company(mention.written):
        return None
    spans = ((mention.span.start, mention.span.end),)
    options = list(filter(_is_company, find_candidates(mention, index, lexicon)))
    options.sort(key=lambda spelling: -prior(spelling, mention))
    scores = [prior(spelling, mention) for spelling in options[:2]]
    if len(scores) == 1 or (scores and scores[0] - scores[1] >= MIN_MARGIN):
        entry = options[0].entry
        return FoundEntity(entry.id, entry.name, "ORG", linked=True, spans=spans)
    is_number_brand = _NUMBER_BRAND.fullmatch(unescape_html(written))
    if not is_number_brand and (is_junk(written) or not any(map(str.isalpha, written))):
        return None
    name = " ".join(unescape_html(written).split())
    return FoundEntity(unlinked_id_of(mention), name, "ORG", linked=False, spans=spans)


def _is_company(spelling: Spelling) -> bool:
    # A form has no context to confirm what these only suggest.
    if spelling.source >= SpellingSource.UNQUALIFIED:
        return False
    if not spelling.types or spelling.types[0] == "ORG":
        return True
    words = name_words(spelling.entry.name)
    is_institution = has_legal_form(words) or not INSTITUTIONS.isdisjoint(words)
    return "ORG" in spelling.types and is_institution
