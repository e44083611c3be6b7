import time

import msgspec
import pytest
import torch
from rich.progress import Progress

from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_trainers.context import TrainingContext
from tagwell_trainers.data.dataset import Dataset
from tagwell_trainers.data.labels import model_labels
from tagwell_trainers.settings import TrainingSettings
from tests.trainers import tiny


@pytest.fixture(scope="session")
def tiny_settings(tmp_path_factory):
    """Settings that train the tiny models. Keywords change a section: `t5={"epochs": 1}`."""
    # Threads only wait for each other on matrices this small.
    torch.set_num_threads(1)
    bert, llama, t5 = (tiny.build(x, tmp_path_factory.mktemp(x)) for x in ("bert", "llama", "t5"))
    sections = {
        "encoder": {"base": bert, "learning_rate": 3e-3},
        "contrastive": {"base": bert, "learning_rate": 3e-3},
        "decoder": {"base": llama, "learning_rate": 3e-3, "rank": 4, "epochs": 5},
        "t5": {"base": t5, "learning_rate": 5e-3, "prompt_tokens": 3, "epochs": 14},
    }

    def settings(**changes):
        merged = {name: section | changes.pop(name, {}) for name, section in sections.items()}
        return msgspec.convert(merged | changes, TrainingSettings)

    return settings


@pytest.fixture
def job(tiny_settings, tmp_path_factory):
    def make(examples=None, taxonomy=tiny.TAXONOMY, multi_label=False, seconds=3600, **changes):
        examples = examples or tiny.examples()
        labels = model_labels(taxonomy, examples)
        return TrainingContext(
            Task("", multi_label=multi_label),
            taxonomy,
            Dataset.build(examples, [], taxonomy, labels, multi_label),
            (1, 2),
            tiny_settings(**changes),
            ModelSettings(),
            tmp_path_factory.mktemp("work"),
            time.monotonic() + seconds,
            Progress(disable=True),
        )

    return make
