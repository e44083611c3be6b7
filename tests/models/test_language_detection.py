import pytest

from tagwell_models.classifiers.zero_shot.routing import Router
from tagwell_models.languages import detect_language, is_foreign, languages_in, languages_of
from tagwell_models.settings import ModelSettings


@pytest.mark.parametrize(
    "text",
    [
        "Björn Höglund and François Lefèvre join Škoda after leaving Citroën",
        "Łukasz Wiśniewski beats Şükrü Özdemir in Gdańsk final",
        "Württembergische Gemeinde-Versicherung\nInsurance for local councils",
        "Banque Fédérative du Crédit Mutuel\nCooperative lender",
        "Companhia Siderúrgica Nacional S.A.\nSteel maker based in São Paulo",
        "Shares in Tencent (腾讯) rose after the company reported higher sales",
        "please send the invoice to jürgen.müller@größenwahn.example",
    ],
)
def test_english_stays_english_among_foreign_names(text):
    assert detect_language(text) == "en"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Bitte keine Werbung mehr schicken", "de"),
        ("Geschäftsführerin", "de"),
        ("Microsoft und Google streiten über Cloud Computing", "de"),
        ("Directeur commercial", "fr"),
        ("Quiero cancelar mi entrada", "es"),
        ("Não consigo entrar", "pt"),
        ("Vorrei un rimborso", "it"),
        ("Ik wil mijn geld terug", "nl"),
        ("Proszę o fakturę", "pl"),
        ("Satış Müdürü", "tr"),
        ("مدير", "ar"),
        ("总经理", "zh"),
        ("Salesforceの営業部長", "ja"),
        ("팀장", "ko"),
        ("Директор по продажам", "ru"),
        ("ผู้จัดการ", "th"),
    ],
)
def test_short_foreign_text_is_recognised(text, language):
    assert detect_language(text) == language
    assert is_foreign(text, ["en"])
    assert not is_foreign(text, ["en", language])


@pytest.mark.parametrize("text", ["", "51-200", "👍", "x", "https://news.example/a", "\ud800"])
def test_a_text_without_words_has_no_language(text):
    assert detect_language(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Data Analyst",
        "CFO",
        "Vitamin D3 25 µg",
        "5 µg",
        "Luminum\nVirus serum, Video\nLuminum builds generative serum video models.",
        "Net 38 mln vs 12 mln. Revs 1.2 billion vs 1.1 billion. Shr 42 cts vs 40 cts.",
    ],
)
def test_jargon_and_figures_are_not_taken_for_another_language(text):
    assert not is_foreign(text, ["en"])


def test_a_short_text_is_not_refused_for_resembling_a_related_language():
    assert not is_foreign("Técnico de laboratorio", ["en", "pt"])


def test_short_examples_show_their_language():
    assert languages_in(["Leiter Einkauf", "Bauleiter", "Steuerberaterin"] * 5) == {"de"}


@pytest.mark.parametrize(
    ("text", "route"),
    [
        (
            "Serikali imetangaza mpango mpya wa kujenga barabara katika mikoa ya kusini. "
            "Wananchi wengi wamefurahia uamuzi huo kwa sababu utarahisisha usafirishaji wa mazao "
            "yao sokoni.",
            None,
        ),
        ("গ্রামের বাসিন্দারা রোগীদের জন্য একটি নতুন গাড়ি পেয়েছেন।", None),
        (
            "Innbyggerne i bygda har fått en ny bil som skal brukes til å kjøre pasienter.",
            "foreign",
        ),
        (
            "Stanovnici sela dobili su novo vozilo kojim će se prevoziti bolesnici i djeca.",
            "foreign",
        ),
    ],
)
def test_only_a_language_of_the_multilingual_encoder_is_sent_to_it(text, route):
    settings = ModelSettings()
    assert Router(settings.encoder, settings.multilingual_encoder).route(text) == route


def test_an_unknown_model_has_no_limit_of_language():
    assert languages_of("someone/encoder") is None
