"""Tells a customer's request from greetings, thanks, names and contact details."""

import regex

from tagwell_models.classifiers.junk import is_junk
from tagwell_models.stemming import segment

SMALL_TALK = frozenset(
    """hi hello hey there good morning afternoon evening day thanks thank you so much very please
    yes yeah no ok okay sure great fine bye goodbye sorry i im am a an the is it its that thats
    this all my me have had got need some help can could with question quick something ask to
    want would like id how are anyone here and of course name number email e mail address phone
    mobile reference order booking account confirmation
    hallo guten tag morgen danke bitte ja nein ich habe eine frage mein ist heisse
    bonjour bonsoir merci oui non jai une je mappelle mon nom est
    hola buenos buenas días tardes gracias sí tengo una pregunta llamo mi nombre es
    olá bom dia boa tarde obrigado obrigada sim tenho uma pergunta meu nome é
    ciao buongiorno grazie ho domanda chiamo goedemorgen bedankt ik heb een vraag mijn naam
    dzień dobry dziękuję mam pytanie nazywam się merhaba teşekkürler bir sorum var adım
    مرحبا السلام عليكم شكرا اسمي لدي سؤال 你好 您好 谢谢 こんにちは ありがとう 안녕하세요 감사합니다
    """.split()  # noqa: SIM905
)
DETAIL = regex.compile(r"(?<![!-~])(?=[!-~]*[\d@])[!-~]+")
"""An address, a telephone number or a reference."""
_NAME = regex.compile(
    r"""(?:^|(?<=(?:[,.!]|\b(?i:hi|hello|hey|dear|hallo|am|i.m|is|it.s|bin|ist|heisse|suis|soy|es
    |appelle|llamo|thanks|you|morning|tag|bonjour|hola|olá|ciao))\ ))
    \p{Lu}\p{Ll}+(?:\ \p{Lu}\p{Ll}+){0,2}(?=\ ?(?:[,.!]|$|\ here\b))""",
    regex.VERBOSE,
)
"""Capitalised words that stand alone, or follow a greeting or an introduction."""


def count_content_words(text: str) -> int:
    """Count the words that are not small talk, names or contact details."""
    if is_junk(text):
        return 0
    rest = _NAME.sub("", DETAIL.sub("", text))
    return sum(word not in SMALL_TALK and any(map(str.isalpha, word)) for word in segment(rest))
