"""What an 8B decoder depends on, shown on a tiny one: shared base weights, one model at a time."""

import gc
import logging
import shutil
import weakref

import msgspec
import numpy as np
import pytest
import torch
import transformers
from rich.progress import Progress
from safetensors.torch import load_file, save_file

from tagwell_models.classifiers.trained import decoder
from tagwell_models.classifiers.trained.ensemble import load_scorer
from tagwell_models.registry import Registry
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_trainers.evaluation import gate
from tagwell_trainers.evaluation.preview import preview_versions
from tagwell_trainers.methods import lora
from tagwell_trainers.pipeline import TrainingRequest, train
from tests.trainers import tiny

pytestmark = pytest.mark.slow


MODELS = ModelSettings()
TEXTS = tiny.requests("food")[:3] + tiny.requests("refund")[:3]


@pytest.fixture
def registry(tmp_path):
    return Registry(tmp_path / "models")


@pytest.fixture
def train_version(registry, tiny_settings, tmp_path, monkeypatch):
    monkeypatch.setenv("TAGWELL_CACHE", str(tmp_path / "cache"))

    def run(method, start=None, **changes):
        settings = tiny_settings(decoder={"epochs": 1, **changes})
        examples = tiny.examples()
        request = TrainingRequest(
            "ask", Task(""), tiny.TAXONOMY, examples, method, settings, MODELS, start, TEXTS
        )
        gate_set = gate.gate_set(examples, tmp_path / "gate.json", tiny.TAXONOMY, False)
        outcome = train(request, registry, gate_set, tmp_path / "work", Progress(disable=True))
        registry.promote("ask", outcome.manifest.version)
        return outcome.manifest

    return run


def logits(folder):
    return load_scorer(folder, "decoder", MODELS).features(TEXTS)


@pytest.mark.parametrize("method", ["lora", "qlora"])
def test_versions_share_one_base_and_a_continued_run_goes_on_from_the_adapter(
    method, train_version, registry, tmp_path, monkeypatch
):
    first = train_version(method)
    retrained = train_version(method)
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setattr(lora, "HEAD_LEARNING_RATE", 1e-9)
    continued = train_version(method, first, base="gone", rank=8, learning_rate=1e-9)

    folders = [registry.folder(version) / method for version in (first, retrained, continued)]
    bases = [path.relative_to(folders[0]) for path in folders[0].glob("*/model.safetensors")]
    assert len(bases) == (2 if method == "qlora" else 1)
    for base in bases:
        assert len({(folder / base).stat().st_ino for folder in folders}) == 1
    np.testing.assert_allclose(logits(folders[2]), logits(folders[0]), atol=1e-3)


@pytest.mark.parametrize("quantised", [False, True])
def test_serving_computes_what_training_did(quantised, job, monkeypatch):
    monkeypatch.setattr(lora, "compute_dtype", lambda device: torch.float32)
    job = job(decoder={"epochs": 1})
    lora.fit(job, job.work, quantised=quantised)

    module = lora.load_with_adapters(job, job.work, quantised=quantised, previous=job.work).eval()
    with torch.no_grad():
        trained = module([module.tokenize(text) for text in TEXTS]).cpu()

    tolerance = 0.1 if torch.cuda.is_available() else 1e-3
    np.testing.assert_allclose(logits(job.work)[..., 0], trained, atol=tolerance)


def test_training_the_gate_and_the_preview_hold_one_decoder_at_a_time(
    train_version, registry, monkeypatch
):
    loaded = weakref.WeakSet()
    held_at_each_load = []
    from_pretrained = transformers.AutoModel.from_pretrained

    def watched(*arguments, **options):
        held_at_each_load.append(len(loaded))
        model = from_pretrained(*arguments, **options)
        # A cycle, so that only a deliberate collection frees the model.
        model.__dict__["cycle"] = [model]
        loaded.add(model)
        return model

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", watched)
    # On import, bitsandbytes logs an exception. pytest would keep it, with its frames' models.
    logging.disable()
    gc.disable()
    try:
        first = train_version("qlora")
        second = train_version("qlora", first)
        preview = preview_versions(registry, first, second, MODELS, TEXTS)
    finally:
        gc.enable()
        logging.disable(logging.NOTSET)

    assert preview.records == len(TEXTS)
    assert held_at_each_load == [0] * 11


def test_a_version_with_merged_weights_is_served_and_is_retrained_from_the_base(
    train_version, registry, tmp_path
):
    version = train_version("qlora")
    load_with_adapters = registry.folder(version) / "qlora"
    with registry.draft() as draft:
        shutil.copytree(registry.folder(version), draft, dirs_exist_ok=True)
        folder = draft / "qlora"
        shutil.rmtree(folder)
        shutil.copytree(load_with_adapters / decoder.BASE, folder)
        shutil.copy(load_with_adapters / decoder.HEAD, folder)
        weights = load_file(load_with_adapters / decoder.BASE / "model.safetensors")
        adapter = load_file(load_with_adapters / decoder.ADAPTER)
        for name in {key.rpartition(".")[0] for key in adapter}:
            delta = 2 * adapter[f"{name}.lora_B"] @ adapter[f"{name}.lora_A"]
            weights[f"{name}.weight"] = weights[f"{name}.weight"] + delta
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        spec = {"labels": 4, "multi_label": False, "unmasked": True}
        (folder / decoder.SPEC).write_bytes(msgspec.json.encode(spec))
        merged = registry.publish(draft, version, tiny.TAXONOMY)
    registry.promote("ask", merged.version)

    later = train_version("qlora", merged)

    np.testing.assert_allclose(
        logits(registry.folder(merged) / "qlora"), logits(load_with_adapters), atol=0.1
    )
    assert later.config.continues is None
    assert (registry.folder(later) / "qlora" / decoder.ADAPTER).is_file()
