"""Day-one tagging as a new user meets it: the real encoder and the starter taxonomies."""

from functools import cache
from pathlib import Path

import pytest

import tagwell
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.classifiers.zero_shot.classifier import value_of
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
        manifest = ensure_task_model(registry, name, Task("unused", **options), taxonomy, settings)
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
        ("job_title", "Главный бухгалтер"),
        ("seniority", "Medical resident"),
        ("attendee_type", "sponsor-summit\nn/a"),
        ("intent", "How do I bake bread?"),
        ("sector", "Globex Corporation"),
        ("country", "n/a"),
        ("topics", ""),
        ("topics", "Home"),
        ("topics", "Contact us"),
        ("topics", "We use cookies to improve your experience. Accept all. Cookie settings."),
        ("topics", "Apple pie\nPeel the apples, roll out the pastry and bake until golden."),
        ("topics", "Новый завод\nКомпания открыла завод, где будут работать две тысячи человек."),
    ],
)
def test_junk_and_what_the_taxonomy_lacks_abstain(starter, task, text):
    tag = starter(task).predict([text])[0].tag
    assert (tag.decision, tag.labels) == ("abstained", ())


def test_an_abstention_still_has_ten_candidates_in_order(starter):
    (result,) = starter("job_title").predict(["I like turtles"])
    confidences = [candidate.confidence for candidate in result.candidates]
    assert len(confidences) == 10 and confidences == sorted(confidences, reverse=True)


def test_a_subject_late_in_a_long_page_is_found_up_to_the_cap(starter):
    assert labels(starter("topics"), WIND * 90 + RANSOM * 6) >= {"wind", "ransomware-malware"}
    assert labels(starter("topics"), WIND * 150 + RANSOM * 6) == {"wind"}


def test_a_result_does_not_depend_on_its_batch(starter):
    texts = ["Head of Growth", "n/a", WIND * 20, "CEO", "Head of Growth", "ICU nurse"]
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
