from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.predictors import ModelFault, load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy

pytestmark = pytest.mark.models


LABELS = [Label("pay", "Payments"), Label("wind", "Wind power")]
TAXONOMY, TASK, SETTINGS = Taxonomy(LABELS), Task("unused"), ModelSettings()


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "registry")


def ensure(registry, task=TASK, taxonomy=TAXONOMY, settings=SETTINGS):
    return ensure_task_model(registry, "task", task, taxonomy, settings)


def test_racing_callers_publish_one_version(registry):
    with ThreadPoolExecutor(4) as pool:
        manifests = list(pool.map(ensure, [registry] * 4))
    assert manifests == [registry.live("task")] * 4
    assert registry.versions("task") == [1]
    assert not manifests[0].calibrated


@pytest.mark.parametrize(
    "change",
    [
        {"taxonomy": Taxonomy([*LABELS, Label("sun", "Solar power")])},
        {"task": replace(TASK, precision=0.8)},
        {"task": replace(TASK, multi_label=True)},
        {"task": replace(TASK, matcher="phrases")},
        {"settings": ModelSettings(max_tokens=512)},
    ],
)
def test_a_changed_recipe_makes_a_new_live_version(registry, change):
    first, second = ensure(registry), ensure(registry, **change)
    assert (second.version, registry.live("task")) == (2, second)
    assert first.identity != second.identity


def test_the_order_of_labels_is_part_of_a_phrases_recipe(registry):
    task = replace(TASK, matcher="phrases")
    ensure(registry, task)
    assert ensure(registry, task, Taxonomy(LABELS[::-1])).version == 2


def test_a_trained_version_is_left_alone(registry):
    with registry.draft() as draft:
        manifest = Manifest(name="task", kind="trained", identity="x", taxonomy="old")
        trained = registry.publish(draft, manifest, None)
    registry.promote("task", trained.version)
    assert ensure(registry) == trained


def test_a_version_needs_no_cache(registry, tmp_path, monkeypatch):
    manifest = ensure(registry)
    monkeypatch.setenv("TAGWELL_CACHE", str(tmp_path / "empty"))
    assert ensure(registry, settings=ModelSettings(threads=1)) == manifest
    (result,) = load_predictor(registry, manifest, SETTINGS).predict(["offshore turbines"])
    assert result.candidates[0].id == "wind"
    assert not (tmp_path / "empty").exists()


def test_a_damaged_version_is_a_fault_that_names_its_folder(registry):
    manifest = ensure(registry)
    (registry.folder(manifest) / "labels.safetensors").unlink()
    with pytest.raises(ModelFault, match=r"task@1 does not load.*registry"):
        load_predictor(registry, manifest, SETTINGS)
