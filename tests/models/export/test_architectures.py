"""Small encoders of each kind give, through their export, what sentence-transformers gives."""

import json

import numpy as np
import onnx
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from tagwell_core.errors import TagwellError
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export import convert, to_onnx, verify
from tagwell_models.export.probes import LONG_TEXT
from tagwell_models.export.spec import FLOAT_GRAPH, INT8_GRAPH
from tagwell_models.settings import ModelSettings

# The tracer warns of much, and comparing its output is what these tests do.
pytestmark = pytest.mark.filterwarnings("ignore")
TEXTS = ["Berlin", "The port opened a berth.", LONG_TEXT[:700]]
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "initializer_range": 0.2,
    "pad_token_id": 0,
}


@pytest.fixture(scope="module")
def tokenizer():
    texts = [LONG_TEXT, "query: passage: seek"]
    return transformers.BertTokenizer().train_new_from_iterator(texts, 1000)


def save_transformer(folder, tokenizer, kind="bert", **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES, **options)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def exported(source, tmp_path):
    (tmp_path / "export").mkdir()
    convert.convert(str(source), "encoder", tmp_path / "export")
    return open_encoder(tmp_path / "export", ModelSettings(device="cpu"))


@pytest.fixture
def no_int8(monkeypatch):
    """No model survives quantisation, so the float graph runs and can be compared exactly."""
    monkeypatch.setattr(verify, "MAX_INT8_ERROR", -1)


def assert_same(found, model, **options):
    expected = model.encode(TEXTS, normalize_embeddings=True, **options)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(("pooling", "pools_prompt"), [("mean", False), ("max", True)])
def test_pooling_prompts_and_dense_layers(tokenizer, tmp_path, no_int8, pooling, pools_prompt):
    layers = [
        modules.Transformer(save_transformer(tmp_path / "bert", tokenizer)),
        modules.Pooling(32, pooling, include_prompt=pools_prompt),
        modules.Dense(32, 24),
        modules.Dense(24, 16, bias=False, activation_function=torch.nn.Identity()),
    ]
    model = SentenceTransformer(modules=layers, prompts={"query": "seek: "}, device="cpu")
    model.save(str(tmp_path / "source"), create_model_card=False)
    encoder = exported(tmp_path / "source", tmp_path)
    assert_same(encoder.embed(TEXTS, "query"), model, prompt="seek: ")
    assert_same(encoder.embed(TEXTS), model)
    assert next(encoder.encode(TEXTS, token_vectors=True)).token_vectors.shape[1] == 16
    assert not (tmp_path / "export" / INT8_GRAPH).exists()


def test_e5_gets_the_prompts_that_only_its_model_card_names(tokenizer, tmp_path, no_int8):
    source = save_transformer(tmp_path / "e5-small-v2", tokenizer)
    encoder = exported(source, tmp_path)
    model = SentenceTransformer(source, device="cpu")
    assert_same(encoder.embed(TEXTS, "query"), model, prompt="query: ")
    assert_same(encoder.embed(TEXTS, "document"), model, prompt="passage: ")


def test_modernbert_with_a_text_longer_than_its_local_attention(tokenizer, tmp_path, no_int8):
    source = save_transformer(tmp_path / "source", tokenizer, "modernbert", local_attention=16)
    assert_same(exported(source, tmp_path).embed(TEXTS), SentenceTransformer(source, device="cpu"))


def test_a_static_model(tokenizer, tmp_path):
    table = modules.StaticEmbedding(tokenizer, embedding_dim=16)
    model = SentenceTransformer(modules=[table], device="cpu")
    model.save(str(tmp_path / "source"), create_model_card=False)
    encoder = exported(tmp_path / "source", tmp_path)
    # Its table is stored in int8.
    expected = model.encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(encoder.embed(TEXTS), expected, atol=0.01)
    assert np.isfinite(encoder.embed(["", "a"])).all()


def test_a_graph_that_is_wrong_only_on_long_texts_is_refused(tokenizer, tmp_path, monkeypatch):
    def write_wrong_graphs(model, sample_ids, into):
        write_graphs(model, sample_ids, into)
        graph = onnx.load(into / FLOAT_GRAPH)
        [positions] = [x for x in graph.graph.initializer if x.dims == [512, 32]]
        table = onnx.numpy_helper.to_array(positions).copy()
        table[100:] = 0
        positions.raw_data = table.tobytes()
        onnx.save(graph, into / FLOAT_GRAPH)

    write_graphs = to_onnx.write_graphs
    monkeypatch.setattr(to_onnx, "write_graphs", write_wrong_graphs)
    with pytest.raises(TagwellError, match="differs from it"):
        exported(save_transformer(tmp_path / "source", tokenizer), tmp_path)


def test_a_module_from_outside_sentence_transformers_is_never_imported(tokenizer, tmp_path):
    source = tmp_path / "source"
    save_transformer(source, tokenizer)
    (source / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (source / "modules.json").write_text(json.dumps([{"path": "", "type": "own.Transformer"}]))
    with pytest.raises(TagwellError, match="not supported"):
        exported(source, tmp_path)
    assert not (tmp_path / "ran").exists()
