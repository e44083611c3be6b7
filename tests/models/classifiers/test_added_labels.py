"""How the heads of added labels change a base model's answer."""

from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from tagwell_models.classifiers.added_labels import classifier
from tagwell_models.classifiers.added_labels.classifier import add_labels
from tagwell_models.classifiers.added_labels.heads import HeadEncoder, LabelHead
from tagwell_models.classifiers.added_labels.versions import publish_with_heads
from tagwell_models.classifiers.zero_shot.build import ensure_task_model
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.export.base_models import export_base
from tagwell_models.model_config import Adapted, StudentLimits
from tagwell_models.predictors import load_predictor
from tagwell_models.registry import Registry
from tagwell_models.results import Candidate, Prediction, ScoredLabel, Tag
from tagwell_models.settings import ModelSettings
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy

TAXONOMY = Taxonomy(
    [
        Label("old", "Old"),
        Label("new", "New"),
        Label("part", "Part", parent="new"),
        Label("merged", "Merged", successor="new"),
    ]
)


def answer(base_confidence, heads, multi_label=False, unsure_below=None):
    tag = Tag("accepted", True, "m@1", "t", (ScoredLabel("old", "Old", base_confidence),))
    base = Prediction(tag, (Candidate("old", base_confidence),))
    common = {"weights": [], "bias": 0, "threshold": 0.5, "centroid": [], "min_similarity": 0}
    encoder = HeadEncoder("e", 64, None)
    scores = [
        (LabelHead(label=label, encoder=encoder, unsure_below=unsure_below, **common), probability)
        for label, probability in heads.items()
    ]
    return add_labels(base, scores, TAXONOMY, multi_label)


@pytest.mark.parametrize(
    ("base", "heads", "options", "expected"),
    [
        (0.95, {"new": 0.4}, {}, {"old": 0.95}),
        (0.95, {"new": 0.6}, {}, {"new": 0.6}),
        (0.95, {"new": 0.6}, {"multi_label": True}, {"old": 0.95, "new": 0.6}),
        (0.95, {"new": 0.9, "part": 0.7}, {}, {"part": 0.7}),
        (0.95, {"merged": 0.8}, {}, {"new": 0.8}),
        (1.0, {"new": 0.99}, {}, {"old": 1.0}),
        (0.95, {"new": 0.8}, {"unsure_below": 0.9}, {"old": 0.95}),
        (0.7, {"new": 0.8}, {"unsure_below": 0.9}, {"new": 0.8}),
    ],
)
def test_a_head_adds_its_label_only_where_it_may(base, heads, options, expected):
    prediction = answer(base, heads, **options)

    assert {label.id: label.confidence for label in prediction.tag.labels} == expected
    assert prediction.candidates[0].id == next(iter(expected))
    assert prediction.tag.calibrated == (list(expected) == ["old"])


@pytest.mark.models
def test_under_a_student_only_a_page_near_a_head_is_encoded_for_it(tmp_path, monkeypatch):
    bees = "The beekeeper opened the hive and lifted out a frame of honey."
    rates = "The central bank raised interest rates by half a point on Thursday."
    registry = Registry(tmp_path)
    settings = ModelSettings(multilingual_encoder=None)
    task = Task("unused", "pages", "{title}\n{text}", multi_label=True)
    base = ensure_task_model(registry, "own", task, Taxonomy([TAXONOMY["old"]]), settings)
    encoder = base_encoder(settings)
    [centroid] = encoder.embed([bees]).tolist()
    head = LabelHead(
        label="new",
        encoder=HeadEncoder(encoder.spec.identity, 64, None),
        weights=centroid,
        bias=0,
        threshold=0.5,
        centroid=centroid,
        min_similarity=0.5,
    )
    exports = {encoder.spec.identity: export_base(settings.encoder, "encoder")}
    added = publish_with_heads(registry, base, TAXONOMY, [head], exports)
    adapted = Adapted(500, 0.9, {"native": StudentLimits(0.5, 0.03)})
    # The base model's own embeddings stand in for a student's.
    model = classifier.AddedLabelsClassifier(
        load_predictor(registry, base, settings),
        registry.folder(added),
        replace(added, config=replace(added.config, adapted=adapted)),
        settings,
    )
    embed = Mock(wraps=classifier.embed_window_sample)
    monkeypatch.setattr(classifier, "embed_window_sample", embed)
    found = model.predict([bees, rates])
    assert ["new" in [x.id for x in result.tag.labels] for result in found] == [True, False]
    assert [call.args[1] for call in embed.call_args_list] == [[bees]]
