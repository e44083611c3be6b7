import numpy as np

from tagwell_models.backends.int8_products import Int8Matrix


def test_the_products_are_exact():
    random = np.random.default_rng(0)
    rows = random.integers(-127, 128, (50, 384), np.int8)
    vectors = random.integers(-63, 64, (7, 384)).astype(np.float32)
    assert np.array_equal(Int8Matrix(rows).products(vectors), rows @ vectors.T)
