import pytest

from tagwell_core.text import text_digest, text_key, unescape_html

TITLE = "V.P., R&D <5"


def test_the_digests_are_those_that_the_first_release_stored():
    assert text_digest(TITLE) == "9ee15bb5dc0e8d14bbd5276a6071d393"
    assert text_key(TITLE) == "fe01b7a3b6672a504ba570010293d878"


def test_only_the_loose_notion_ignores_punctuation():
    assert text_digest(" v.p.,  r&d <5") == text_digest(TITLE)
    assert text_digest("vp r and d under 5") != text_digest(TITLE)
    assert text_key("vp r and d under 5") == text_key(TITLE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Caf&eacute; &#8364;5 &#x26; up", "Café €5 & up"),
        ("B&amp;amp;B, &amp;#39;t, B&amp;B;", "B&B, 't, B&B;"),
        ("Smith&notes; Smith&amp;notes; a&copy=2", "Smith&notes; Smith&notes; a&copy=2"),
    ],
)
def test_only_whole_html_escapes_are_decoded(text, expected):
    assert unescape_html(text) == expected
