from dataclasses import astuple, replace

import numpy as np
import pytest

from tagwell_models.arrays import l2_normalize
from tagwell_models.backends.onnx_session import OnnxBackend
from tagwell_models.encoders.loading import open_encoder
from tagwell_models.export.base_models import export_base
from tagwell_models.export.spec import FLOAT_GRAPH, CosineScale
from tagwell_models.settings import ModelSettings

pytestmark = pytest.mark.models


TEXTS = ["CFO", "", "Wind farms off the coast. " * 120, "Head of card payments", "東京"]


@pytest.fixture(scope="module")
def folder():
    return export_base(ModelSettings().encoder, "encoder")


def test_a_vector_depends_on_neither_its_neighbours_nor_the_threads(folder):
    together = open_encoder(folder, ModelSettings(device="cpu", threads=3)).embed(TEXTS)
    encoder = open_encoder(folder, ModelSettings(device="cpu", threads=1))
    np.testing.assert_array_equal(together, [encoder.embed([text])[0] for text in TEXTS])


def test_int8_stays_close_to_the_float_graph(folder):
    encoder = open_encoder(folder, ModelSettings(device="cpu"))
    text = "The port opened a new berth for container ships."
    ids = np.array([encoder.network.tokenizer.encode(text).ids])
    rows = OnnxBackend(folder / FLOAT_GRAPH, "cpu").forward(ids, ids > 0)[0]
    assert l2_normalize(rows.mean(axis=0)) @ encoder.embed([text])[0] > 0.98


def test_a_text_counts_up_to_the_cap_and_no_further(folder):
    encoder = open_encoder(folder, ModelSettings(max_tokens=300))
    capped, longer, changed = encoder.embed_windows(
        ["word " * 300, "word " * 300 + "solar " * 500, "word " * 290 + "solar " * 10], window=100
    )
    assert len(capped) == 3
    np.testing.assert_array_equal(capped, longer)
    assert not np.array_equal(capped[-1], changed[-1])


def test_a_special_token_in_a_text_is_text(folder):
    network = open_encoder(folder, ModelSettings()).network
    assert network.spec.suffix[0] not in network.tokenize("one [SEP] two").ids


def test_cosines_are_brought_to_one_scale(folder):
    encoder = open_encoder(folder, ModelSettings())
    assert encoder.rescale(0.3) == 0.3, "the default encoder defines the scale"
    encoder.spec = replace(encoder.spec, cosines=CosineScale(unrelated=0.7, related=0.8))
    assert encoder.rescale(np.array([0.7, 0.8])) == pytest.approx(astuple(CosineScale()))
