"""Chooses among the languages in which a published taxonomy names its labels."""

from collections.abc import Collection, Mapping

from babel import Locale

UNTAGGED = ""
"""Stands for the language of a text that states none."""
_CODES_BY_NAME = {name.lower(): str(code) for code, name in Locale("en").languages.items()}


def language_tag(written: str) -> str | None:
    """Return `pt-BR` for `pt_br`, and `de` for `german`. Returns None for any other word."""
    if written in _CODES_BY_NAME:
        return _CODES_BY_NAME[written]
    language, _, variant = written.partition("_")
    # Any two letters count, since IPTC writes Danish as `dk`.
    if len(language) != 2 or not language.isalpha() or language == "id":
        return None
    if not variant:
        return language
    if not variant.isalpha() or len(variant) not in (2, 4):
        return None
    return f"{language}-{variant.upper() if len(variant) == 2 else variant.title()}"


def main_language(languages: Collection[str]) -> str | None:
    """Return the language to take a label's name from: none stated, else English, else any."""

    def rank(language: str) -> tuple[bool, bool, str]:
        return language != UNTAGGED, language.partition("-")[0] != "en", language

    return min(languages, key=rank, default=None)


def in_main_language(texts: Mapping[str, str]) -> str:
    language = main_language(texts)
    return "" if language is None else texts[language]


def name_fields(names: Mapping[str, str]) -> dict[str, object]:
    """Return a label's `name` and `translations`, given its name in each language."""
    name = in_main_language(names)
    translations = {language: text for language, text in names.items() if text != name}
    return {"name": name, "translations": dict(sorted(translations.items()))}
