"""The second multilingual encoder, with the real models and a small taxonomy of trades."""

from unittest.mock import Mock

import pytest

from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.classifiers.zero_shot.ensemble import in_one_gender
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy

TRADES = {
    "roofer": ["Dachdecker", "dakdekker", "couvreur", "dekarz"],
    "plumber": ["Klempner", "loodgieter", "plombier", "idraulico"],
    "baker": ["Bäcker", "boulanger", "panadero", "piekarz"],
    "butcher": ["Metzger", "slager", "boucher", "macellaio"],
    "gardener": ["Gärtner", "hovenier", "jardinier", "ogrodnik"],
    "hairdresser": ["Friseur", "kapper", "coiffeuse", "parrucchiere"],
    "welder": ["Schweißer", "lasser", "soudeur", "saldatore"],
    "midwife": ["Hebamme", "verloskundige", "sage-femme", "ostetrica"],
    "tailor": ["Schneider", "kleermaker", "sastre", "krawiec"],
    "carpenter": ["Zimmerer", "timmerman", "charpentier", "falegname"],
}
TAXONOMY = Taxonomy([Label(trade, trade.capitalize()) for trade in TRADES])


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    return Registry(tmp_path_factory.mktemp("registry"))


def predictor_of(registry, name, **settings):
    settings = ModelSettings(**settings)
    manifest = ensure_task_model(registry, name, Task("unused"), TAXONOMY, settings)
    return load_predictor(registry, manifest, settings)


def count_right(predictor):
    return sum(
        int((predictor.probabilities(texts).argmax(axis=1) == column).sum())
        for column, texts in enumerate(TRADES.values())
    )


@pytest.mark.models
def test_more_foreign_values_get_the_right_label_with_the_ensemble(registry):
    alone = count_right(predictor_of(registry, "alone", ensemble_encoder=None))

    assert count_right(predictor_of(registry, "both")) >= alone + 3


@pytest.mark.models
@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("Dachdeckermeister", True),
        ("Je répare les toitures", True),
        ("I mend the roofs of old houses", False),
        ("Painter", False),
        ("Ich repariere seit vielen Jahren die Dächer alter Häuser in unserer Stadt. " * 3, False),
    ],
)
def test_the_ensemble_reads_only_short_foreign_texts(registry, monkeypatch, text, is_read):
    predictor = predictor_of(registry, "both")
    reader = predictor.model.readers["ensemble"]
    monkeypatch.setattr(reader, "read_chunks", Mock(wraps=reader.read_chunks))

    predictor.predict([text])

    assert reader.read_chunks.called == is_read


@pytest.mark.models
def test_a_result_does_not_depend_on_its_batch(registry):
    predictor = predictor_of(registry, "both")
    texts = ["Dachdecker", "Painter", "Je coupe les cheveux des clients. " * 9, "Je fais du pain"]

    assert predictor.predict(texts) == [predictor.predict([text])[0] for text in texts]


@pytest.mark.models
def test_the_multilingual_encoders_share_their_tokenizer_and_run_in_int8(registry):
    readers = predictor_of(registry, "both").model.readers
    first, second = (readers[view].encoder.network for view in ("multilingual", "ensemble"))

    assert first.tokenizer is second.tokenizer
    assert second.spec.int8


@pytest.mark.models
def test_a_task_for_english_alone_needs_no_ensemble(registry):
    predictor_of(registry, "english", multilingual_encoder=None, ensemble_encoder="no/such-model")

    assert registry.live("english").config_as(ZeroShotConfig).ensemble is None


def test_a_multilingual_encoder_of_one_s_own_works_alone_unless_an_ensemble_is_named():
    assert ModelSettings(multilingual_encoder="my/folder").ensemble is None
    assert ModelSettings(multilingual_encoder="my/folder", ensemble_encoder="b").ensemble == "b"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("vendeur / vendeuse en librairie", "vendeur en librairie"),
        ("technischer zeichner/technische zeichnerin", "technischer zeichner"),
        ("ventas / marketing", "ventas / marketing"),
        ("directeur / directrice", "directeur"),
        ("chef de rang / cheffe de rang", "chef de rang"),
        ("einkauf/einzelhandel", "einkauf/einzelhandel"),
        ("chef de projet / produit", "chef de projet / produit"),
        ("produktion / produktmanagement", "produktion / produktmanagement"),
        ("directeur r/d", "directeur r/d"),
        ("/", "/"),
        ("boulanger", "boulanger"),
    ],
)
def test_only_a_repetition_in_another_gender_is_dropped(text, expected):
    assert in_one_gender(text) == expected
