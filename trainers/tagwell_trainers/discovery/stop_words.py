"""The words that say nothing of a text's subject, and so are never keywords."""

from contextlib import suppress
from functools import cache
from importlib import import_module

from tagwell_models.stemming import segment

GENERIC_WORDS = {
    "ar": "قال قالت وقال وقالت يقول أضاف وأضاف ذكر أعلن أعلنت أكد وفقا بحسب عام العام اليوم أمس",
    "da": "siger sagde fortæller oplyser ifølge år året uge dag",
    "de": """sagte sagten sagt sagen erklärte erklärt berichtet berichtete teilte betonte laut
        zufolge hieß schreibt schrieb jahr jahre jahren monat woche heute gestern herr frau""",
    "en": """say says said saying tell tells told telling according reported reportedly announced
        added stated commented spokesman spokeswoman spokesperson wrote writes year years month
        months week weeks today yesterday mr mrs ms people thing things like think know want got
        thanks ll ve re don didn doesn isn aren hasn haven hadn wasn weren couldn wouldn shouldn
        dont im ive""",
    "es": """dijo dijeron dice afirmó aseguró señaló explicó declaró añadió informó anunció según
        año años mes semana hoy ayer señor señora""",
    "fr": """dit déclaré déclare affirmé indiqué annoncé ajouté expliqué précisé selon an ans année
        années mois semaine aujourd hier monsieur madame qu jusqu lorsqu puisqu""",
    "hi": "कहा बताया बोले अनुसार मुताबिक साल वर्ष आज कल",
    "id": "kata katanya mengatakan ujar ujarnya menurut tahun bulan kemarin",
    "it": """detto dice dichiarato affermato spiegato aggiunto annunciato secondo anno anni mese
        settimana oggi ieri dell nell sull dall all""",
    "ja": "発表 述べ 語っ 報じ 明らか よると 今年 昨年 去年 今日 昨日 今週 先週",
    "ko": "말했다 밝혔다 전했다 발표했다 따르면 올해 지난해 오늘 어제 있다 했다 한다 된다",
    "nl": "zei zeiden zegt aldus volgens meldt meldde vertelt jaar maand week vandaag gisteren",
    "pl": "powiedział powiedziała mówi dodał dodała poinformował według rok roku lat dziś wczoraj",
    "pt": """disse disseram diz afirmou declarou explicou acrescentou informou anunciou segundo ano
        anos mês semana hoje ontem senhor senhora""",
    "ru": """сказал сказала говорит заявил заявила сообщил сообщила сообщает отметил добавил словам
        год года году лет сегодня вчера""",
    "sv": "säger sade sa berättar uppger enligt år året vecka idag igår",
    "tr": "dedi söyledi belirtti açıkladı ifade göre yıl hafta bugün dün",
    "zh": "表示 指出 宣布 报道 据悉 认为 记者 今年 去年 今天 昨天",
}
"""Reporting verbs, titles, words of time and halves of contractions, which spaCy's lists lack."""
SPACY_CODES = {"no": "nb"}


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return a language's stop words, in the form that `segment` gives. It may have none."""
    listed = GENERIC_WORDS.get(language, "").split()
    with suppress(ModuleNotFoundError):
        module = f"spacy.lang.{SPACY_CODES.get(language, language)}.stop_words"
        listed += import_module(module).STOP_WORDS
    return frozenset("".join(segment(word)) for word in listed)


def is_generic(word: str) -> bool:
    """Say whether a word is one of `GENERIC_WORDS`, in any language."""
    return any(word in listed.split() for listed in GENERIC_WORDS.values())
