import pytest

from tagwell_models.entities.passage import Span, Splitter
from tagwell_models.entities.span_boundaries import fix_boundaries

SPLITTER = Splitter(100)


@pytest.mark.parametrize(
    ("recognised", "names"),
    [
        ("Nokia-funded", ["Nokia"]),
        ("New Delhi-born", ["New Delhi"]),
        ("anti-Tesla", ["Tesla"]),
        ("Lyon/Geneva", ["Lyon", "Geneva"]),
        ("AC/DC", ["AC/DC"]),
        ("Ban Ki-moon", ["Ban Ki-moon"]),
        ("Rolls-Royce", ["Rolls-Royce"]),
        ("Post-It", ["Post-It"]),
        ("日本の", ["日本"]),
    ],
)
def test_a_name_is_taken_out_of_a_compound(recognised, names):
    spans = fix_boundaries(SPLITTER.split(recognised), [Span(0, len(recognised), "ORG", 0.9)])
    assert [recognised[span.start : span.end] for span in spans] == names


def test_sentences_end_in_scripts_with_no_spaces():
    passage = SPLITTER.split("雨が降った。彼は「帰る。」と言った。今天很冷！明天呢？")
    sentences = list(map(passage.written, passage.sentences))
    assert sentences == ["雨が降った。", "彼は「帰る。」と言った。", "今天很冷！", "明天呢？"]
