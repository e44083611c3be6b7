import pytest

from tagwell_streams.intake.markup import plain_text


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Marks &amp; Spencer&#8217;s caf&eacute;", "Marks & Spencer’s café"),
        ("H&amp;amp;M and H&amp;M; too", "H&M and H&M; too"),
        ("<p>One <b>bold</b>&nbsp;step</p><p>Two<br>Three</p>", "One bold\xa0step\nTwo\nThree"),
        ("<div><script>var a</script><!-- wp:p -->Use &lt;p&gt;</div>", "Use <p>"),
    ],
)
def test_tags_and_escapes_are_removed(given, expected):
    assert plain_text(given) == expected


@pytest.mark.parametrize(
    "text", ["R&D; Q&A  \n\n", "a <b and c> d", "/?a=1&copy=2&notes;", "Acme <ACME> and List<T>"]
)
def test_plain_text_is_unchanged(text):
    assert plain_text(text) == text
