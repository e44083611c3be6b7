import pytest

from tagwell_streams.intake.main_text import Article, extract_article

PARAGRAPHS = [
    f"In week {week}, freight rates rose again as the ports on the coast stayed congested, "
    "and carriers told their customers to book further ahead."
    for week in range(5)
]


def page(paragraphs):
    return f"""<!DOCTYPE html><html><head><title>Rates rise</title><script>var a</script></head>
    <body><nav><a href="/">Home</a> <a href="/join">Subscribe</a></nav>
    <article>{"".join(f"<p>{text}</p>" for text in paragraphs)}</article>
    <div id="comments"><p>What a fine article, and I have read a great many of them.</p></div>
    <footer>All rights reserved</footer></body></html>"""


def test_only_the_article_is_kept_however_often_it_was_seen():
    for _ in range(6):
        assert extract_article(page(PARAGRAPHS)) == Article("Rates rise", "\n".join(PARAGRAPHS))


@pytest.mark.parametrize(
    "html",
    [
        "Café & bar",
        "<p>Café &amp; bar</p>",
        "<div>Caf&eacute; &amp; bar</div>",
        "<html><body><p>Café &amp; bar</p></body></html>",
        '<html><head><meta charset="koi8-r"></head><body><p>Café &amp; bar</p></body></html>',
        f'<?xml version="1.0" encoding="utf-8"?><!-- {"x" * 60} --><html><p>Café &amp; bar</p>',
    ],
)
def test_a_fragment_or_a_short_page_gives_its_text(html):
    assert extract_article(html) == Article(None, "Café & bar")


@pytest.mark.parametrize("html", ["", " ", "<html></html>", "<script>var a = 1</script>", "\0"])
def test_a_page_without_text_gives_none(html):
    assert extract_article(html) == Article(None, "")


def test_a_page_of_five_megabytes_is_read_to_its_end():
    paragraphs = [f"Part {number}. {' '.join(PARAGRAPHS)}" for number in range(7_500)]
    assert len(html := page(paragraphs)) > 5_000_000
    assert extract_article(html).text.splitlines() == paragraphs


def test_a_menu_that_is_never_closed_does_not_take_the_story_with_it():
    story = "The harbour opens a second terminal in spring. " * 12
    html = f"<body><nav><a href='/'>Home</a><div class='content'>{story}</div></body>"
    assert story.strip() in extract_article(html).text
