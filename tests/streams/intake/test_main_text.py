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


STORY = "".join(f"<p>{text}</p>" for text in PARAGRAPHS[:3])
NOTICE = """<div class="bar"><p>This website uses cookies to count visits and to show adverts that
suit you. By clicking Agree you allow this on your device, for as long as you keep visiting. You can
change your choice whenever you like, under Cookie settings at the foot of any page.</p></div>"""
TEASER = "<h1 class='headline'>Ferry strike called off</h1>"


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("<title>Ports fill up - Cargo Daily</title>", f"{TEASER}<h1>Ports fill up</h1>"),
        ("<title>Cargo Daily | Ports fill up</title>", "<main><h1>Ports fill up</h1></main>"),
        ("<title>Ports fill up | Cargo Daily</title>", f"<aside>{TEASER}</aside>"),
        ("<title>Ports fill up | The Cargo Daily News</title>", "<h1>The Cargo Daily News</h1>"),
        ("<meta property='og:title' content='Ports fill up'>", TEASER),
        ("<title>Home</title>", "<h1><a href='/'>Cargo Daily</a></h1><h1>Ports fill up</h1>"),
        ("", f"<h1>Ports fill up</h1><div class='related'>{TEASER}</div>"),
        (
            "<meta property='og:site_name' content='Cargo'><title>Cargo – Ports fill up</title>",
            "<h2 class='entry-title'>Ferry strike called off</h2>",
        ),
    ],
)
def test_the_title_is_no_teasers_and_not_the_sites(head, body):
    html = f"<html><head>{head}</head><body>{body}<div>{STORY}</div></body></html>"
    assert extract_article(html).title == "Ports fill up"


@pytest.mark.parametrize(
    "body",
    [
        f"<div><div>{STORY}</div></div>{NOTICE}",
        f"{NOTICE}<div class='with-sidebar'><div>{STORY}</div></div>",
        f"<aside><article>{STORY}</article></aside>{NOTICE}",
        f"<aside>{STORY}</aside><div><p>Get our free letter on shipping every Friday.</p></div>",
    ],
)
def test_the_article_is_found_beside_a_notice_whatever_holds_it(body):
    assert extract_article(f"<html><body>{body}</body></html>").text.splitlines() == PARAGRAPHS[:3]


def test_a_short_article_is_not_replaced_by_a_longer_sidebar():
    article = "<article><p>The harbour opens a second terminal in spring.</p></article>"
    text = extract_article(f"<html><body>{article}<aside>{STORY}</aside></body></html>").text
    assert text == "The harbour opens a second terminal in spring."


@pytest.mark.parametrize("body", ["", "<noscript>Bitte aktivieren Sie JavaScript.</noscript>"])
def test_a_page_that_a_script_draws_gives_its_description(body):
    head = "<meta property='og:description' content='Why ports are full.'>"
    html = f"<html><head>{head}</head><body><div id='app'></div>{body}</body></html>"
    assert extract_article(html).text == "Why ports are full."
