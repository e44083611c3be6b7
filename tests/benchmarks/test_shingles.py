import pytest

from benchmarks.main_text import shingle_f1


def test_f1_is_taken_of_precision_and_recall_averaged_over_pages():
    true = ["a b c d e", "f g h i", "j k"]
    found = ["a, b c d", "f g h i x y z", ""]
    precision, recall = (1 + 1 / 4) / 2, (1 / 2 + 1 + 0) / 3
    assert shingle_f1(true, found) == pytest.approx(2 * precision * recall / (precision + recall))
    assert shingle_f1(true, true) == 1
    assert shingle_f1(true, ["", "", ""]) == 0
