import numpy as np
import onnxruntime
import pytest

from tagwell_core.errors import TagwellError
from tagwell_models.backends.onnx_session import CUDA
from tagwell_models.encoders.text_encoder import Encoder, unit
from tagwell_models.export.base_models import FLOAT_GRAPH, export_base
from tagwell_models.settings import ModelSettings

TEXTS = ["CFO", "", "Wind farms off the coast. " * 120, "Head of card payments", "東京"]


@pytest.fixture(scope="module")
def folder():
    return export_base(ModelSettings().encoder, "encoder")


def test_a_vector_depends_on_neither_its_neighbours_nor_the_threads(folder):
    together = Encoder(folder, ModelSettings(device="cpu", threads=3)).embed(TEXTS)
    encoder = Encoder(folder, ModelSettings(device="cpu", threads=1))
    np.testing.assert_array_equal(together, [encoder.embed([text])[0] for text in TEXTS])


def test_int8_stays_close_to_the_float_graph(folder):
    encoder = Encoder(folder, ModelSettings(device="cpu"))
    text = "The port opened a new berth for container ships."
    ids = np.array([encoder.network.tokenizer.encode(text).ids])
    rows = onnxruntime.InferenceSession(folder / FLOAT_GRAPH).run(None, {"input_ids": ids})[0][0]
    assert unit(rows.mean(axis=0)) @ encoder.embed([text])[0] > 0.98


def test_a_text_counts_up_to_the_cap_and_no_further(folder):
    encoder = Encoder(folder, ModelSettings(max_tokens=300))
    capped, longer, changed = encoder.windows(
        ["word " * 300, "word " * 300 + "solar " * 500, "word " * 290 + "solar " * 10], size=100
    )
    assert len(capped) == 3
    np.testing.assert_array_equal(capped, longer)
    assert not np.array_equal(capped[-1], changed[-1])


def test_a_special_token_in_a_text_is_text(folder):
    network = Encoder(folder, ModelSettings()).network
    assert network.spec.suffix[0] not in network.tokenize("one [SEP] two").ids


@pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="CUDA is installed")
def test_asking_for_a_missing_gpu_is_an_error(folder):
    with pytest.raises(TagwellError, match="onnxruntime-gpu"):
        Encoder(folder, ModelSettings(device="cuda"))
