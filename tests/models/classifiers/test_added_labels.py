"""How the heads of added labels change a base model's answer."""

import pytest

from tagwell_models.classifiers.added_labels.classifier import add_labels
from tagwell_models.classifiers.added_labels.heads import HeadEncoder, LabelHead
from tagwell_models.results import Candidate, Prediction, ScoredLabel, Tag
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
