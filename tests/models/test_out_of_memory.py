import pytest
import torch

from tagwell_models.predictors import ModelFault, predict_safely
from tagwell_models.results import EntityResult, Failure


class FailsOnLongText:
    def __init__(self, error):
        self.error = error

    def predict(self, texts):
        if "long" in texts:
            raise self.error
        return [EntityResult(()) for _ in texts]


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("CUDA error: out of memory"),
        Exception("[ONNXRuntimeError] : 1 : FAIL : Failed to allocate memory for requested buffer"),
    ],
)
def test_a_full_device_is_the_models_fault_and_not_the_texts(error):
    with pytest.raises(ModelFault, match="ran out of memory"):
        predict_safely(FailsOnLongText(error), ["short", "long"])


def test_any_other_error_fails_only_its_text():
    results = predict_safely(FailsOnLongText(RuntimeError("bad shape")), ["short", "long"])
    assert results == [EntityResult(()), Failure("RuntimeError: bad shape")]
