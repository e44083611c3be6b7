import pytest

from tagwell_models.classifiers.zero_shot.ranges import RangeMatcher
from tagwell_models.taxonomy.tree import Label, Taxonomy

NAMES = ["0-3 months", "4-6 months", "7-12 months", "more than 1 year"]
MATCHER = RangeMatcher(Taxonomy(Label(name, name) for name in NAMES))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in 2 years", "more than 1 year"),
        ("30 days", "0-3 months"),
        ("6 weeks", "0-3 months"),
        ("5", "4-6 months"),
        ("8-10 Monate", "7-12 months"),
        ("Q4", None),
        ("5 vuotta", None),
    ],
)
def test_spans_of_time_are_compared_in_one_unit(text, expected):
    sure = [label for label, share in MATCHER.shares(text).items() if share > 0.9]
    assert sure == ([expected] if expected else [])


def test_labels_that_only_have_numbers_in_them_are_no_ranges():
    labels = [Label("a", "Industry 4.0"), Label("b", "5G"), Label("c", "3D printing")]
    assert RangeMatcher(Taxonomy(labels)).shares("4") is None
