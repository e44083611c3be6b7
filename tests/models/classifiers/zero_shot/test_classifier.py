"""Zero-shot tagging as a new user meets it: the real encoder and the starter taxonomies."""

from functools import cache
from pathlib import Path
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

import tagwell
from tagwell.config.starter_examples import examples_for
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_models.classifiers.zero_shot import knowledge
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.classifiers.zero_shot.reading import value_of
from tagwell_models.countries import country_taxonomy
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy

pytestmark = pytest.mark.models


STARTER = Path(tagwell.__file__).parent / "starter/taxonomies"
OPTIONS = {
    "topics": {"multi_label": True},
    "seniority": {"matcher": "phrases"},
    "country": {"matcher": "country"},
    "attendee_type": {"template": "{form}\n{attendee_type}"},
}
WIND = (
    "The developer installed the first turbine at its offshore wind farm this week. The blades "
    "were lifted from a jack-up vessel, and sixty more turbines will follow by the autumn. "
)
RANSOM = (
    "A ransomware gang encrypted the firm's servers and demanded payment for the key. The "
    "malware spread from one laptop, and the attackers threaten further extortion. "
)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    registry, settings = Registry(tmp_path_factory.mktemp("registry")), ModelSettings()

    def build(name, taxonomy, **options):
        examples = examples_for(taxonomy, STARTER.parent)
        task = Task("unused", **options)
        manifest = ensure_task_model(registry, name, task, taxonomy, settings, examples)
        return load_predictor(registry, manifest, settings)

    return build


@pytest.fixture(scope="module")
def starter(build):
    @cache
    def starter(name):
        path = STARTER / f"{name}.yaml"
        taxonomy = country_taxonomy() if name == "country" else read_taxonomy(path)
        return build(name, taxonomy, **OPTIONS.get(name, {}))

    return starter


def labels(predictor, text):
    return {label.id for label in predictor.predict([text])[0].tag.labels}


@pytest.mark.parametrize(
    ("task", "text", "label"),
    [
        ("job_title", "CEO", "general-management"),
        ("job_title", "VP of Marketing", "marketing"),
        ("job_title", "Senior Product Manager", "product-management"),
        ("job_title", "consultant cardiologist", "medicine"),
        ("job_title", "Procurment Manager", "procurement"),
        ("seniority", "Vice President of Sales", "vp"),
        ("seniority", "Assistant to the CFO", "staff"),
        ("seniority", "Senior Data Engineer", "senior"),
        ("seniority", "Junior Web Developer", "entry"),
        ("seniority", "Partner Marketing Manger", "manager"),
        ("seniority", "Director, Office of the CEO", "director"),
        ("seniority", "Chief Sales Officer", "c-level"),
        ("attendee_type", "sponsor-summit\nEXH", "exhibitor"),
        ("attendee_type", "EXH", "exhibitor"),
        ("intent", "Could you email a receipt for my payment?", "invoice"),
        ("sector", "Acme Pay\nCard payments for Shopify stores", "payments"),
        ("country", "Deutschland", "DE"),
        ("job_title", "Главный бухгалтер", "accounting"),
        ("job_title", "LEITERIN STRATEGISCHER EINKAUF DACH", "procurement"),
        ("job_title", "华东区销售总监", "sales"),
        ("job_title", "Talent Acquisition Partner, EMEA", "recruitment"),
        ("seniority", "Assistente do diretor financeiro", "staff"),
        ("seniority", "EA to the Group CFO", "staff"),
        ("seniority", "海外営業部 部長", "director"),
        ("attendee_type", "Wystawca - karta 3-dniowa", "exhibitor"),
        ("intent", "Bitte vom Newsletter abmelden", "unsubscribe"),
        ("intent", "비자 신청에 필요한 초청장을 보내주실 수 있나요?", "visa-letter"),
    ],
)
def test_a_clear_value_is_accepted(starter, task, text, label):
    (result,) = starter(task).predict([text])
    assert (result.tag.decision, [x.id for x in result.tag.labels]) == ("accepted", [label])
    assert (result.candidates[0].id, result.tag.calibrated) == (label, False)


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("job_title", "asdf"),
        ("job_title", "I like turtles"),
        ("seniority", "Retired since 2019"),
        ("attendee_type", "sponsor-summit\nn/a"),
        ("intent", "How do I bake bread?"),
        ("sector", "Globex Corporation"),
        ("country", "n/a"),
        ("topics", ""),
        ("topics", "Home"),
        ("topics", "Contact us"),
        ("topics", "We use cookies to improve your experience. Accept all. Cookie settings."),
        ("topics", "Apple pie\nPeel the apples, roll out the pastry and bake until golden."),
        ("topics", "Pokalfinale\nDer Stürmer traf zweimal, ehe der Torwart vom Platz musste."),
    ],
)
def test_junk_and_what_the_taxonomy_lacks_abstain(starter, task, text):
    tag = starter(task).predict([text])[0].tag
    assert (tag.decision, tag.labels) == ("abstained", ())


def test_an_abstention_still_has_ten_candidates_in_order(starter):
    (result,) = starter("job_title").predict(["I like turtles"])
    confidences = [candidate.confidence for candidate in result.candidates]
    assert len(confidences) == 10 and confidences == sorted(confidences, reverse=True)


def test_a_topic_needs_the_support_of_the_whole_page(starter):
    assert labels(starter("topics"), WIND * 20 + RANSOM) == {"wind"}
    assert labels(starter("topics"), RANSOM * 20 + WIND) == {"ransomware-malware"}


@pytest.mark.parametrize(
    "text",
    [
        "Neuer Windpark\nVor der Küste steht die erste von sechzig Windturbinen des Parks.",
        "洋上風力\n沖合の風力発電所で、最初の風車の設置が完了した。秋までに60基を建てる。",
        "مزرعة رياح\nتم تركيب أول توربين في مزرعة الرياح البحرية هذا الأسبوع.",
    ],
)
def test_a_page_in_another_language_gets_its_topic(starter, text):
    assert labels(starter("topics"), text) == {"wind"}


@pytest.mark.parametrize(
    ("text", "reason"), [("", "empty"), ("asdf", "junk"), ("I like turtles", "unsure")]
)
def test_an_abstention_gives_its_reason(starter, text, reason):
    assert starter("job_title").predict([text])[0].tag.reason == reason


def test_with_no_multilingual_encoder_other_languages_abstain(tmp_path):
    registry = Registry(tmp_path)
    settings = ModelSettings(multilingual_encoder=None)
    taxonomy = Taxonomy([Label("in", "Subscribe"), Label("out", "Unsubscribe")])
    manifest = ensure_task_model(registry, "own", Task("unused"), taxonomy, settings)
    [found] = load_predictor(registry, manifest, settings).predict(
        ["Bitte vom Newsletter abmelden"]
    )
    assert (found.tag.decision, found.tag.reason) == ("abstained", "language")


def test_only_the_user_s_own_text_is_logged_as_skipped(tmp_path, monkeypatch):
    def build_afresh(kind, key, build):
        folder = tmp_path / key
        folder.mkdir()
        build(folder)
        return folder

    skipped = []
    monkeypatch.setattr("tagwell_models.languages._warn_once", skipped.append)
    monkeypatch.setattr(knowledge, "cached", build_afresh)
    registry = Registry(tmp_path / "registry")
    settings = ModelSettings(multilingual_encoder=None)
    taxonomy = read_taxonomy(STARTER / "attendee_type.yaml")
    examples = examples_for(taxonomy, STARTER.parent)
    manifest = ensure_task_model(registry, "own", Task("unused"), taxonomy, settings, examples)
    assert skipped == []
    load_predictor(registry, manifest, settings).predict(["Ich halte am Dienstag einen Vortrag"])
    assert skipped == ["de"]


def test_a_label_that_the_user_adds_works_beside_the_starter_s(build):
    visit = Label(
        "factory-tour",
        "Factory tour",
        description="Wants to join a guided tour of a factory.",
        examples=("Can I join the factory tour?", "Two places on the plant visit, please"),
    )
    predictor = build("intent", Taxonomy([*read_taxonomy(STARTER / "intent.yaml"), visit]))
    assert labels(predictor, "I would like to book the guided factory tour") == {"factory-tour"}
    assert labels(predictor, "Merci de m'envoyer une facture acquittée") == {"invoice"}


def test_a_conversation_is_tagged_by_the_customer_s_request(starter):
    chat = (
        "Agent: Welcome! Read our privacy policy. How can I help? Customer: Good morning "
        "Agent: Your booking number, please? Customer: It is BK-2231, Jon Weir "
        "Agent: Thanks. Customer: Could you send me the slides of the keynote? "
        "Agent: Of course. Doors open at nine, and invoices are in the app. Customer: Great, bye"
    )
    assert labels(starter("intent"), chat) == {"content-request"}


def test_a_value_that_only_rules_a_label_out_does_not_get_it(build):
    predictor = build("own", Taxonomy(Label(name, name) for name in ("Meat", "Fish", "Bread")))
    assert labels(predictor, "any meat") == {"Meat"}
    assert labels(predictor, "anything except meat") == set()


def test_a_multi_select_value_gives_all_its_labels(build):
    names = ["Food, Drink", "Packaging", "Logistics", "Dentistry"]
    predictor = build("own", Taxonomy(Label(name, name) for name in names), multi_label=True)
    assert labels(predictor, "Logistics, Food, Drink, packaging") == set(names[:3])
    assert labels(predictor, "Dentistry; packaging materials") == {"Dentistry", "Packaging"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Verpackung", {"Packaging"}),
        ("LOGISTICS / DENTISTRY", {"Logistics", "Dentistry"}),
        ("packging and dentistry", {"Packaging", "Dentistry"}),
        ("logistics, but not packaging", {"Logistics"}),
        ("Not interested in packaging", set()),
    ],
)
def test_a_typed_answer_to_a_multi_select_field(build, text, expected):
    names = ["Food, Drink", "Packaging", "Logistics", "Dentistry"]
    predictor = build("own", Taxonomy(Label(name, name) for name in names), multi_label=True)
    assert labels(predictor, text) == expected


def test_a_page_s_title_is_no_list(starter):
    [found] = starter("topics").predict(["Hospitals; why the painters left"])
    assert all(label.confidence < 1 for label in found.tag.labels)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("51 – 200", {"m"}),
        ("35", {"s"}),
        ("about 1.200 Mitarbeiter", {"l"}),
        ("5001-10000", {"l"}),
        ("más de 200", {"l"}),
        ("under 10", {"s"}),
        ("2k", {"l"}),
        ("20-120", set()),
        ("no more than 10", {"s"}),
        ("B2B enterprise", set()),
        ("Fortune 500", set()),
        ("founded in 2019", set()),
        ("3 years", set()),
    ],
)
def test_numbers_are_compared_with_labels_that_are_ranges(build, text, expected):
    sizes = [Label("s", "1-50"), Label("m", "51-200"), Label("l", "Large (201+)")]
    assert labels(build("own", Taxonomy(sizes)), text) == expected


def test_codes_are_no_junk_to_a_task_whose_examples_are_codes(build):
    sectors = [Label("it", "Software", examples=("541511",)), Label("air", "Airlines")]
    predictor = build("own", Taxonomy(sectors))
    assert labels(predictor, "541511") == {"it"}
    assert predictor.predict(["541512"])[0].tag.reason != "junk"


def test_an_alias_that_the_user_adds_outranks_the_starter_s_examples(build):
    levels = read_taxonomy(STARTER / "seniority.yaml")
    director = replace(levels["director"], aliases=(*levels["director"].aliases, "Grade 7"))
    edited = Taxonomy(director if label.id == "director" else label for label in levels)
    predictor = build("seniority", edited, matcher="phrases")
    assert labels(predictor, "Policy Adviser Grade 7") == {"director"}
    assert labels(predictor, "Policy Adviser") == {"staff"}


@pytest.mark.parametrize("said", ["Eine Rechnung bitte", "I need an Invoice", "Invoice Copy"])
def test_a_capitalised_request_is_not_taken_for_a_name(starter, said):
    chat = f"Agent: Hello! Customer: Hi Sam Agent: Go ahead. Customer: {said}"
    assert labels(starter("intent"), chat) == {"invoice"}


@pytest.mark.parametrize(
    ("task", "text", "n_encoders"),
    [
        ("job_title", "Senior Sales Manager for the North", 0),
        ("job_title", "Keeper of the royal swans", 1),
        ("job_title", "Beekeeper", 2),
        ("intent", "Where does the money go after the swap", 1),
        ("intent", "I was told to ask about the list", 2),
    ],
)
def test_an_encoder_reads_only_a_value_whose_answer_it_may_change(
    starter, monkeypatch, task, text, n_encoders
):
    predictor = starter(task)
    used = []
    for view in ("primary", "multilingual"):
        spy = Mock(wraps=predictor.model.readers[view].read)
        monkeypatch.setattr(predictor.model.readers[view], "read", spy)
        used.append(spy)
    predictor.predict([text])
    assert sum(spy.called for spy in used) == n_encoders


def test_a_result_does_not_depend_on_its_batch(starter):
    texts = ["Head of Growth", "n/a", WIND * 20, "CEO", "Head of Growth", "ICU nurse"]
    texts += ["Head of Treasury", "Responsable des achats", "Responsable des ventes"]
    for predictor in starter("job_title"), starter("topics"):
        assert predictor.predict(texts) == [predictor.predict([text])[0] for text in texts]


def test_a_value_between_siblings_gets_their_parent(build):
    taxonomy = Taxonomy(
        [
            Label("wind", "Wind power"),
            Label("on", "Onshore wind farms", "wind"),
            Label("off", "Offshore wind farms", "wind"),
            Label("food", "Restaurants", aliases=("test",)),
        ]
    )
    predictor = build("own", taxonomy)
    (result,) = predictor.predict(["onshore and offshore wind farms"])
    assert (result.tag.decision, result.tag.labels[0].id) == ("parent", "wind")
    assert labels(predictor, "Test") == {"food"}, "an alias comes before the junk rule"


@pytest.mark.parametrize(
    "template",
    [
        "{x}",
        "{form}\n{x}",
        "{x}\n{form}",
        "{form}: {x}",
        "Form: {form}\nValue: {x}",
        "{x} ({form})",
    ],
)
@pytest.mark.parametrize("form", ["expo", None])
def test_the_value_is_told_from_the_name_of_its_form(template, form):
    text = Task("unused", template=template).render({"form": form, "x": "Gold sponsor"})
    assert value_of(text, template) == "Gold sponsor"
