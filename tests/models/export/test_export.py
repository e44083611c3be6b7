import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from tagwell_core.errors import TagwellError
from tagwell_models.backends.loading import open_network
from tagwell_models.backends.onnx_session import OnnxBackend
from tagwell_models.export.base_models import export_base, link_files, read_spec, source_key
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH
from tagwell_models.settings import ModelSettings

pytestmark = pytest.mark.slow


WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "sample", "of", "some", "text"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("tiny")
    config = transformers.BertConfig(
        vocab_size=len(WORDS),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    model = transformers.BertModel(config).eval()
    model.save_pretrained(folder)
    transformers.BertTokenizer(vocab={w: i for i, w in enumerate(WORDS)}).save_pretrained(folder)
    modules = [
        {"name": name, "path": path, "type": f"sentence_transformers.models.{name}"}
        for name, path in (("Transformer", ""), ("Pooling", "pool"))
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "pool").mkdir()
    pooling = {"word_embedding_dimension": 32, "pooling_mode": "cls"}
    (folder / "pool/config.json").write_text(json.dumps(pooling))
    return folder, model


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGWELL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/onnx"


def test_racing_first_uses_after_a_killed_one_make_one_faithful_export(tiny, cache, caplog):
    import torch

    caplog.set_level("INFO")
    source, model = tiny
    code = (
        "import sys, tagwell_models.export.base_models as e; e.export_base(sys.argv[1], 'encoder')"
    )
    killed = subprocess.Popen([sys.executable, "-c", code, source], start_new_session=True)
    while not list(cache.glob(".*partial*")):
        assert killed.poll() is None
        time.sleep(0.02)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()

    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(lambda _: export_base(source, "encoder"), range(3)))

    assert caplog.text.count("Preparing") == 1
    assert [path for path in cache.iterdir() if path.is_dir()] == [folder]
    spec = read_spec(folder)
    assert (spec.pooling, spec.max_length, spec.prefix, spec.suffix) == ("cls", 64, (2,), (3,))
    operators = {node.op_type for node in onnx.load(folder / FLOAT_GRAPH).graph.node}
    assert {"MultiHeadAttention", "BiasGelu"} <= operators
    ids = np.array([[2, *[5, 9, 7, 6] * 10, 3]])
    exported = OnnxBackend(folder / FLOAT_GRAPH, "cpu").forward(ids, ids > 0)
    np.testing.assert_allclose(exported, model(torch.tensor(ids))[0].detach(), atol=1e-4)

    (folder / FLOAT_GRAPH).write_bytes((folder / FLOAT_GRAPH).read_bytes()[:-8] + bytes(8))
    with pytest.raises(TagwellError, match="is damaged"):
        export_base(source, "encoder")


def test_pickled_weights_are_refused(tiny, cache, tmp_path):
    import torch

    source, model = tiny
    configs = [path for path in source.glob("*.json") if path.name != "modules.json"]
    for path in configs:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(TagwellError, match=r"model\.safetensors"):
        export_base(tmp_path, "encoder")
    assert not [path for path in cache.iterdir() if path.is_dir()]


def test_an_encoder_is_not_given_a_random_classifier_head(tiny, cache):
    with pytest.raises(TagwellError, match="no token classifier"):
        export_base(tiny[0], "token_classifier")


def test_changed_weights_in_a_folder_are_another_base_model(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"one")
    before = source_key(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"other")
    assert source_key(tmp_path) != before


@pytest.mark.models
def test_a_cached_model_needs_neither_the_network_nor_torch():
    export_base(ModelSettings().encoder, "encoder")
    code = (
        "import sys, tagwell_models.serving.server\n"
        "import tagwell_models.encoders.loading as e\n"
        "e.base_encoder(e.ModelSettings()).embed(['text'])\n"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    environment = {**os.environ, "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


@pytest.mark.models
def test_versions_with_the_same_graph_share_one_session(tmp_path):
    settings = ModelSettings()
    exported = export_base(settings.encoder, "encoder")
    link_files(exported, tmp_path)
    assert open_network(tmp_path, settings) is open_network(exported, settings)


@pytest.mark.models
def test_texts_that_share_an_int8_pass_get_the_bits_that_they_get_alone():
    exported = export_base(ModelSettings().encoder, "encoder")
    backend = OnnxBackend(exported / INT8_GRAPH, "cpu")
    ids = np.random.default_rng(0).integers(1000, 30_000, (9, 7))
    mask = np.ones(ids.shape, bool)
    alone = [backend.forward(ids[row : row + 1], mask[:1])[0] for row in range(len(ids))]
    assert read_spec(exported).scales_per_token
    np.testing.assert_array_equal(backend.forward(ids, mask), alone)
