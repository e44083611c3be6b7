import random
from urllib.parse import quote

import pytest

from tagwell_streams.intake.urls import MAX_URL_LENGTH, canonical_url

PAGE = "https://example.com/news/caf%C3%A9?a=1&q=x+y"


@pytest.mark.parametrize(
    "url",
    [
        PAGE,
        "http://example.com/",
        "https://www.example.com:8443/News/Foo_(bar)/a,b//c%2Fd/",
        "https://example.com/?a=2&a=1&empty=&flag&next=https://example.org/x&q=a%26b%2Bc",
        "http://[2001:db8::1]/%E9",
    ],
)
def test_a_clean_url_is_unchanged(url):
    assert canonical_url(url) == url


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (f" {PAGE}#top\n", PAGE),
        (f"{PAGE}&UTM_Source=mail&gclid=1&amp;utm_medium=x&", PAGE),
        ("HTTPS://me:secret@Example.COM.:443/a/../news/./café?q=x%20y&a=%31", PAGE),
        (f"{PAGE}&_bhlid=1&_sp=2&adobe_mc=3&matomo_kwd=4&cjevent=5", PAGE),
        (f"{PAGE}#/", PAGE),
        (f"{PAGE}#/access_token=secret", PAGE),
        (f"{PAGE}#/unsubscribe/ada%40acme.example/done", f"{PAGE}#/unsubscribe/done"),
        (f"{PAGE}#/item/YQ%3d%3d", f"{PAGE}#/item/YQ%3D%3D"),
        (f"{PAGE}#/shop/café?utm_id=1&to=ada@acme.example#top", f"{PAGE}#/shop/caf%C3%A9"),
        ("https://example.com?", "https://example.com/"),
        ("https://example.com/a;jsessionid=F00", "https://example.com/a"),
        ("https://Bücher.example/", "https://xn--bcher-kva.example/"),
    ],
)
def test_spellings_of_a_page_have_one_key(url, key):
    assert canonical_url(url) == key


def test_different_pages_are_never_merged():
    ends = ["a", "A", "a/", "a/b", "a%2Fb", "a%252Fb", "a+b", "a%20b", "%E9", "%E8", "?a=1%26b=2"]
    ends += ["?a=1&b=2", "?a=1&a=2", "?a=2&a=1", "?q=a+b", "?q=a%2Bb"]
    ends += ["#/a", "#/b", "#!/a", "#/a?id=1", "?img=a@2x.png", "?img=b@2x.png"]
    names = [
        "pid",
        "sid",
        "next",
        "id",
        "page",
        "uid",
        "cid",
        "ref",
        "source",
        "keyword",
        "campaign",
        "session",
        "pk_id",
    ]
    ends += [f"?{name}={value}" for name in names for value in (1, 2)]
    assert len({canonical_url(f"https://example.com/{end}") for end in ends}) == len(ends)


def test_a_user_can_ignore_more_parameters():
    assert canonical_url(f"{PAGE}&Ref=home", ["ref"]) == PAGE


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "must start with http"),
        ("example.com/a", "must start with http"),
        ("javascript:alert(1)", "must start with http"),
        ("https:///a", "no valid host"),
        ("https://exa mple.com/", "no valid host"),
        ("https://example.org\\@example.com/", "backslash"),
        ("https://me:secret@example.com:99999/", "port"),
        ("https://example.com/a\nb", "line break"),
        ("https://example.com/" + "a" * MAX_URL_LENGTH, "limit is 4,096"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_cause_and_no_password(url, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        canonical_url(url)
    assert "secret" not in str(refusal.value)


def test_any_url_that_is_accepted_gives_a_key_that_is_its_own_key():
    rng = random.Random(1)
    pieces = [*"/.?&=#%+;:@ []\\aZé日", "..", "%2e", "%2F", "%25", "%FF", "%3B", "amp;", "utm_a"]
    pieces += [";jsessionid=1", "%20", "。", "#/", "#!"]
    accepted = 0
    for _ in range(20_000):
        start = rng.choice(["http://", "https://example.com", "https://example.com/"])
        try:
            key = canonical_url(start + "".join(rng.choices(pieces, k=rng.randrange(10))))
        except ValueError:
            continue
        accepted += 1
        assert canonical_url(key) == key
    assert accepted > 5_000


def test_the_key_depends_on_the_path_and_parameters_and_not_on_their_spelling():
    rng = random.Random(2)

    def word():
        return "x" + "".join(rng.choices("aA/&=+% #?é", k=rng.randrange(3)))

    def spell(text):
        forms = ([quote(c, safe=""), "".join(f"%{b:02x}" for b in c.encode())] for c in text)
        return "".join(map(rng.choice, forms))

    def url(segments, parameters):
        query = [f"{spell(name)}={spell(value)}" for name, value in parameters]
        query += rng.sample(["utm_campaign=a", "fbclid=b", "mc_eid=c"], rng.randrange(3))
        rng.shuffle(query)
        host = rng.choice(["example.com", "EXAMPLE.com:443", "me@example.com"])
        return f"https://{host}/{'/'.join(map(spell, segments))}?{'&'.join(query)}#{word()}"

    pages = {}
    for _ in range(3_000):
        segments = [word() for _ in range(rng.randrange(3))]
        page = (segments, sorted({word(): word() for _ in range(rng.randrange(3))}.items()))
        key = canonical_url(url(*page))
        assert canonical_url(url(*page)) == key
        assert pages.setdefault(key, page) == page


def test_a_readers_address_is_no_part_of_a_key():
    url = "https://a.example/p?to=ada%2Bnews%40example.co.uk&v=react@18.2&who=max@example.com"
    assert canonical_url(url) == "https://a.example/p?v=react@18.2"


@pytest.mark.parametrize(
    "query",
    [
        "next=%2Fa%3Femail%3Dada%40acme.example",
        "next=%2Fa%3Femail%3Dada%2540acme.example%26b%3D1",
        "e=ada%2540acme.example",
    ],
)
def test_an_address_that_is_nested_or_encoded_twice_is_dropped(query):
    assert canonical_url(f"https://a.example/p?{query}&id=1") == "https://a.example/p?id=1"


def test_a_parameter_that_only_has_an_at_sign_inside_is_kept():
    url = "https://a.example/p?img=/logo@2x.png&u=https://social.example/@ada@acme.example"
    assert canonical_url(url) == url
