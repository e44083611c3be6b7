"""Links the name of a company, as it was typed into a form."""

from tagwell_models.classifiers.junk import is_junk
from tagwell_models.entities import names
from tagwell_models.entities.candidates import candidates, prior
from tagwell_models.entities.casing import Lexicon
from tagwell_models.entities.index import CatalogIndex, Source, Spelling
from tagwell_models.entities.linking import LEAD, unlinked_id_of
from tagwell_models.entities.mentions import NameMention
from tagwell_models.entities.passage import Span
from tagwell_models.results import FoundEntity

NO_COMPANY = names.word_set("""
    na none no nil null nocompany noemployer notapplicable unknown test testcompany company
    mycompany companyname self myself me selfemployed selfemployment freelance freelancer
    freelancing independent independentconsultant independentcontractor consultant contractor
    soletrader soleproprietor individual private privateindividual personal home homemaker
    student phdstudent gradstudent graduatestudent universitystudent retired unemployed
    notemployed notworking betweenjobs jobseeker lookingforwork opentowork confidential
    undisclosed prefernottosay stealth stealthmode stealthstartup startup other various
    selbststandig selbstandig freiberufler privat autonomo autonoma estudiante particular
    etudiant etudiante independant particulier zzp
""")
INSTITUTIONS = names.word_set("university college school institute hospital museum airport bank")
"""A catalogue may rightly type these as a place too. It types cities as organisations too."""
MAX_WORDS = 20


def link_company(text: str, index: CatalogIndex, lexicon: Lexicon) -> FoundEntity | None:
    """None if the text names no company."""
    written = text.strip()
    if len(written) > names.LONGEST_NAME:
        return None
    start = text.index(written)
    mention = NameMention.of(text, Span(start, start + len(written), "ORG", 1.0))
    if not mention.key or len(mention.words) > MAX_WORDS or _is_no_company(mention):
        return None
    spans = ((mention.span.start, mention.span.end),)
    options = [s for s in candidates(mention, index, lexicon) if _is_company(s)]
    options.sort(key=lambda spelling: -prior(spelling, mention))
    scores = [prior(spelling, mention) for spelling in options[:2]]
    if len(scores) == 1 or (scores and scores[0] - scores[1] >= LEAD):
        return FoundEntity(options[0].entry.id, options[0].entry.name, "ORG", True, spans)
    if is_junk(written) or not any(map(str.isalpha, written)):
        return None
    return FoundEntity(unlinked_id_of(mention), " ".join(written.split()), "ORG", False, spans)


def company_id(name: str) -> str:
    """The id that a company of this name has when the catalogue lacks it."""
    name = name[: names.LONGEST_NAME]
    return unlinked_id_of(NameMention.of(name, Span(0, len(name), "ORG", 1.0)))


def _is_no_company(mention: NameMention) -> bool:
    """Each part of "Freelance / student" says so too. "Self Inc." is a company."""
    parts = ["".join(names.words_of(part)) for part in mention.written.split("/")]
    return "".join(mention.words) in NO_COMPANY or all(part in NO_COMPANY for part in parts)


def _is_company(spelling: Spelling) -> bool:
    # A form has no context to confirm what these only suggest.
    if spelling.source >= Source.UNQUALIFIED:
        return False
    if not spelling.types or spelling.types[0] == "ORG":
        return True
    words = names.words_of(spelling.entry.name)
    is_institution = names.has_legal_form(words) or not INSTITUTIONS.isdisjoint(words)
    return "ORG" in spelling.types and is_institution
