import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import msgspec
import pytest

from tagwell_core.errors import TagwellError
from tagwell_models.entities.build import ensure_entity_model
from tagwell_models.entities.catalog import CatalogEntry, read_catalog, write_catalog
from tagwell_models.interface import COMPANY_NAMES, ENTITIES, RecognisedText
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings

pytestmark = pytest.mark.models


ACME, ZORP = (
    CatalogEntry("acme", "Acme Ltd", ("Acme Tools",), ("company",)),
    CatalogEntry("zorp", "Zorp"),
)
SETTINGS = ModelSettings()


def test_only_a_change_that_matters_makes_a_version(tmp_path):
    registry = Registry(tmp_path)

    def ensure(catalog, **options):
        return ensure_entity_model(registry, ENTITIES, catalog, ModelSettings(**options))

    first = ensure([ACME, ZORP])
    assert ensure([ZORP, ACME], device="cpu", threads=1) == first
    smaller = ensure([ACME])
    assert (smaller.version, registry.live(ENTITIES)) == (2, smaller)
    assert smaller.taxonomy != first.taxonomy
    assert smaller.config.recognizer == first.config.recognizer
    shorter = ensure([ACME], max_tokens=64)
    assert (shorter.version, shorter.taxonomy) == (3, smaller.taxonomy)
    assert ensure([ACME, ZORP]) == first == registry.live(ENTITIES)


def test_an_old_version_keeps_its_own_catalogue(tmp_path):
    registry = Registry(tmp_path)
    versions = [ensure_entity_model(registry, COMPANY_NAMES, c, SETTINGS) for c in ([ZORP], [])]
    answers = [load_predictor(registry, v, SETTINGS).predict(["zorp"])[0] for v in versions]
    assert [answer.entities[0].id for answer in answers] == ["zorp", "name:zorp"]


def test_racing_processes_publish_one_version(tmp_path):
    registry = Registry(tmp_path)
    catalog = [CatalogEntry(str(n), f"Firm {n}") for n in range(20_000)]
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        arguments = (registry, ENTITIES, catalog, SETTINGS)
        races = [pool.submit(ensure_entity_model, *arguments) for _ in range(3)]
    assert [race.result().version for race in races] == [1, 1, 1]
    assert registry.versions(ENTITIES) == [1]


def test_serving_entities_does_not_load_pytorch(tmp_path):
    ensure_entity_model(Registry(tmp_path), ENTITIES, [ACME], SETTINGS)
    program = """if True:
        import pathlib, sys
        from tagwell_models.predictors import load_predictor
        from tagwell_models.registry import Registry
        from tagwell_models.settings import ModelSettings
        registry = Registry(pathlib.Path(sys.argv[1]))
        model = load_predictor(registry, registry.live("entities"), ModelSettings())
        print(model.predict(["Acme Ltd grew."])[0].entities[0].id, "torch" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout == "acme False\n", done.stderr


def test_a_catalogue_reads_back_and_survives_a_refused_one(tmp_path):
    path = tmp_path / "catalog.json"
    assert read_catalog(path) == []
    write_catalog(path, [ACME, ZORP])
    with pytest.raises(TagwellError, match="more than once: zorp"):
        write_catalog(path, [ZORP, ZORP])
    assert read_catalog(path) == [ACME, ZORP]


@pytest.mark.parametrize(
    ("content", "cause"), [('{"format": 2, "entries": {}}', "format 2"), ('{"form', "damaged")]
)
def test_an_unreadable_catalogue_is_named(tmp_path, content, cause):
    (tmp_path / "catalog.json").write_text(content)
    with pytest.raises(TagwellError, match=cause):
        read_catalog(tmp_path / "catalog.json")


def test_no_entry_can_take_the_id_of_an_unlinked_name():
    with pytest.raises(msgspec.ValidationError, match="kept for names"):
        msgspec.convert({"id": "name:acme", "name": "Acme"}, CatalogEntry)


def test_a_new_catalogue_links_what_ner_found_without_running_it(open_entity_model, monkeypatch):
    text = "Maria Lopez left Zorp for a job in Berlin."
    [before] = open_entity_model(ENTITIES, []).predict([text])
    model = open_entity_model(ENTITIES, [ZORP])
    [afresh] = model.predict([text])

    monkeypatch.setattr(model.recognizer, "recognize", lambda _: pytest.fail("NER ran"))
    assert model.predict([RecognisedText.of(text, before.recognition)]) == [afresh] != [before]
    with pytest.raises(pytest.fail.Exception):
        model.predict([RecognisedText.of(text + " Or not.", before.recognition)])
