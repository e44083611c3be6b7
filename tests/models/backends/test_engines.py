"""Both of a GPU's engines, run on the CPU in float32, against one unpadded sequence at a time."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest

import tagwell
from tagwell.readers.taxonomies import read_taxonomy
from tagwell_core.errors import TagwellError
from tagwell_models.backends import device_placement, loading, onnx_session
from tagwell_models.backends.device_placement import Placement, choose_placement
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.encoders.loading import base_encoder, open_encoder
from tagwell_models.entities.build import ensure_entity_model
from tagwell_models.export.base_models import export_base, link_files, read_spec
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH, SPEC, TOKENIZER, WEIGHTS
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.serving.identity import served_card
from tagwell_models.serving.in_process import LocalModels
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task

pytestmark = pytest.mark.models


SETTINGS = ModelSettings()
TAXONOMY = Path(tagwell.__file__).parent / "starter/taxonomies/attendee_type.yaml"
TEXTS = [
    "I give a keynote",
    "",
    "Maria Lopez of Siemens runs our booth in Berlin. " * 20 + "Reporters from Reuters will come.",
    "We pay to sponsor the show, as Shopify does.",
    "東京",
]
ON_GPU = Placement("cuda", "torch", "float16")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    registry = Registry(tmp_path_factory.mktemp("engines"))
    for name in ("single", "multi"):
        task = Task("", multi_label=name == "multi")
        ensure_task_model(registry, name, task, read_taxonomy(TAXONOMY), SETTINGS)
    ensure_entity_model(registry, "entities", [], SETTINGS)
    return registry


def answers(registry, texts):
    predictors = {x: load_predictor(registry, registry.live(x), SETTINGS) for x in registry.names()}
    return {name: predictor.predict(texts) for name, predictor in predictors.items()}


@pytest.fixture(scope="module")
def unbatched(registry):

    def in_float(folder):
        return replace(read_spec(folder), int8=not (folder / FLOAT_GRAPH).is_file())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(device_placement, "has_gpu", lambda: False)
        patch.setattr(loading, "read_spec", in_float)
        return answers(registry, TEXTS)


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_padded_batches_give_the_unbatched_answers(registry, unbatched, engine, monkeypatch):
    monkeypatch.setattr(
        device_placement, "choose_placement", lambda _: Placement("cpu", engine, "float32")
    )
    assert base_encoder(SETTINGS).network.batches
    batched = answers(registry, TEXTS)

    assert [x.entities for x in batched["entities"]] == [x.entities for x in unbatched["entities"]]
    assert {x.name for x in batched["entities"][2].entities} >= {"Siemens", "Berlin", "Reuters"}
    for name in ("single", "multi"):
        assert sum(bool(x.candidates) for x in batched[name]) >= 3
        for found, expected in zip(batched[name], unbatched[name], strict=True):
            confidences = {x.id: x.confidence for x in found.candidates[:3]}
            wanted = {x.id: x.confidence for x in expected.candidates if x.id in confidences}
            assert confidences == pytest.approx(wanted, abs=0.005)


def test_an_export_with_no_mask_or_weights_still_runs_beside_a_gpu(tmp_path, monkeypatch, caplog):
    """The first release's exports had neither, and their specs had fewer fields."""
    exported = export_base(SETTINGS.encoder, "encoder")
    expected = open_encoder(exported, ModelSettings(device="cpu")).embed(TEXTS)
    link_files(exported, tmp_path)
    for name in (WEIGHTS, SPEC, INT8_GRAPH):
        (tmp_path / name).unlink()
    graph = onnx.load(exported / INT8_GRAPH)
    del graph.graph.input[1:]
    onnx.save(graph, tmp_path / INT8_GRAPH)
    spec = {"format": 1, "head": "encoder", "identity": "0" * 32, "max_length": 256}
    spec |= {"prefix": [101], "suffix": [102], "pooling": "mean", "labels": []}
    (tmp_path / SPEC).write_bytes(msgspec.json.encode(spec))

    monkeypatch.setattr(device_placement, "choose_placement", lambda _: ON_GPU)
    np.testing.assert_array_equal(open_encoder(tmp_path, SETTINGS).embed(TEXTS), expected)
    assert "runs on the CPU" in caplog.text


@pytest.fixture
def gpu(monkeypatch):
    """A machine with a GPU that PyTorch can use and ONNX Runtime cannot."""
    monkeypatch.setattr(device_placement, "has_gpu", lambda: True)
    monkeypatch.setattr(device_placement, "_torch_can_use_cuda", lambda: True)
    monkeypatch.setattr(onnx_session, "can_use_cuda", lambda: False)


def test_a_gpu_runs_pytorch_by_default_and_an_unused_one_has_a_reason(gpu):
    assert choose_placement(SETTINGS) == ON_GPU
    assert choose_placement(ModelSettings(device="cpu")).unused_gpu == "models.device is cpu"
    fallback = choose_placement(ModelSettings(engine="onnx"))
    assert fallback.device == "cpu"
    assert "`gpu` extra" in fallback.unused_gpu
    with pytest.raises(TagwellError, match="`gpu` extra"):
        choose_placement(ModelSettings(engine="onnx", device="cuda"))


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(device_placement, "has_gpu", lambda: False)
    assert choose_placement(SETTINGS) == Placement()
    with pytest.raises(TagwellError, match="no usable GPU"):
        choose_placement(ModelSettings(device="cuda"))


async def test_a_version_has_another_identity_in_another_precision(registry, gpu):
    on_cpu = await LocalModels(registry, ModelSettings(device="cpu")).live("single")
    on_gpu = await LocalModels(registry, SETTINGS).live("single")
    assert on_cpu == registry.live("single").card
    assert on_gpu.model == on_cpu.model
    assert on_gpu.identity != on_cpu.identity


def test_an_identity_covers_the_precision_of_each_network(gpu):
    def identity(*files):
        checksums = dict.fromkeys(files, 0)
        manifest = Manifest(name="a", kind="day-one", identity="", taxonomy="", checksums=checksums)
        return served_card(manifest, ON_GPU).identity

    old = (SPEC, TOKENIZER, INT8_GRAPH)
    new = [f"part/{name}" for name in (*old, WEIGHTS)]
    assert identity() == identity(*old) == identity(*old, "head/model.safetensors") == ""
    assert identity(*new) == identity(TOKENIZER, "model-00001-of-00002.safetensors") != ""
    assert identity(*new, *old) not in ("", identity(*new))


def test_a_network_with_only_an_int8_graph_stays_on_the_cpu():
    on_gpu = Placement("cuda", "onnx", "float32")
    assert device_placement.network_placement(on_gpu, [INT8_GRAPH]) == Placement()
    assert device_placement.network_placement(on_gpu, [INT8_GRAPH, FLOAT_GRAPH]) == on_gpu
