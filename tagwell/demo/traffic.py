"""Generates the rows that a publisher's systems would send, from the files beside this."""

import html
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from string import Template
from typing import Any

import msgspec

_FOLDER = Path(__file__).parent
CATALOG = _FOLDER / "catalog.jsonl"

Record = dict[str, Any]
StreamRecord = tuple[str, Record]

_ODD_TITLE = "Growth Ninja"
_TRACKING = ("", "?utm_source=newsletter&utm_medium=email", "?gclid=8f3k2", "#comments")
_USER_AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
_COOKIE_WALL = (
    "We and our partners use cookies to personalise content and ads and to analyse our traffic.",
    "Please accept cookies to continue. Accept all. Reject all. Manage preferences.",
)


class _Article(msgspec.Struct):
    title: str
    paragraphs: list[str]


class _Publisher(msgspec.Struct):
    name: str
    host: str
    vertical: str
    articles: list[_Article]


def traffic(seed: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (stream, row) for ever. The same seed gives the same rows.

    The opening is scripted, so that even a short demo shows every kind of row.
    """
    random = Random(seed)
    generator = _RecordGenerator(random)
    basics: list[Callable[[], StreamRecord]] = [
        generator.page,
        generator.company,
        generator.form,
        generator.view,
    ]
    highlights: list[Callable[[], StreamRecord]] = [
        generator.resent_company,
        generator.resent_page,
        generator.recounted_company,
        generator.edited_company,
        generator.cookie_wall,
        generator.edited_page,
        generator.odd_form,
        generator.resent_company,
        generator.correction,
        generator.odd_form,
        generator.deleted_company,
        generator.bad_page,
    ]
    for highlight in highlights:
        for make in (*basics, highlight):
            yield make()
    weights: dict[Callable[[], StreamRecord], int] = {
        generator.view: 40,
        generator.form: 20,
        generator.page: 8,
        generator.company: 8,
        generator.resent_page: 6,
        generator.resent_company: 8,
        generator.recounted_company: 6,
        generator.edited_company: 2,
        generator.edited_page: 2,
    }
    while True:
        yield random.choices(list(weights), list(weights.values()))[0]()


class _RecordGenerator:
    """Makes one row of each kind on request.

    It remembers the last row of each page and company, so that a resend changes nothing.
    """

    def __init__(self, random: Random) -> None:
        self._random = random
        self._layout = Template((_FOLDER / "page.html").read_text(encoding="utf-8"))
        self._publishers = msgspec.yaml.decode(
            (_FOLDER / "publishers.yaml").read_bytes(), type=list[_Publisher]
        )
        self._forms = msgspec.yaml.decode(
            (_FOLDER / "forms.yaml").read_bytes(), type=dict[str, list[str]]
        )
        self._articles = {
            _url(publisher, article): (publisher, article)
            for publisher in self._publishers
            for article in publisher.articles
        }
        self._profiles = {row["id"]: row for row in _read_lines(_FOLDER / "companies.jsonl")}
        catalog = _read_lines(CATALOG)
        self._cities = [entry["name"] for entry in catalog if "city" in entry["types"]]
        self._employers = self._forms["unknown_company"] + [
            name
            for entry in catalog
            if "company" in entry["types"]
            for name in (entry["name"], entry["name"].lower(), *entry["aliases"])
        ]
        self._unsent_pages = random.sample(list(self._articles), len(self._articles))
        self._unsent_companies = random.sample(list(self._profiles), len(self._profiles))
        self._pages: dict[str, Record] = {}
        self._companies: dict[str, Record] = {}
        self._serial = itertools.count(1)

    def page(self) -> StreamRecord:
        if not self._unsent_pages:
            return self.resent_page()
        return self._send_page(self._unsent_pages.pop())

    def resent_page(self) -> StreamRecord:
        return "pages", dict(self._pages[self._random.choice(list(self._pages))])

    def edited_page(self) -> StreamRecord:
        update = f"Update: the company will hold a briefing in {self._random.choice(self._cities)}."
        return self._send_page(self._random.choice(list(self._pages)), update)

    def cookie_wall(self) -> StreamRecord:
        publisher = self._random.choice(self._publishers)
        markup = self._html(publisher, "We value your privacy", _COOKIE_WALL)
        return "pages", {"url": f"https://{publisher.host}/members/briefing", "html": markup}

    def bad_page(self) -> StreamRecord:
        return "pages", {"title": "A page that lost its URL", "text": "It becomes a dead letter."}

    def view(self) -> StreamRecord:
        return "page-views", {
            "id": f"view-{next(self._serial)}",
            "url": self._random.choice(list(self._pages)) + self._random.choice(_TRACKING),
            "visitor": self._visitor(),
            "user_agent": _USER_AGENT,
        }

    def company(self) -> StreamRecord:
        if not self._unsent_companies:
            return self.resent_company()
        profile = self._profiles[self._unsent_companies.pop()]
        return self._send_company(profile, employees=self._random.randrange(20, 2000))

    def resent_company(self) -> StreamRecord:
        return self._send_company(self._sent_company())

    def recounted_company(self) -> StreamRecord:
        """Change only a field that no model reads."""
        row = self._sent_company()
        return self._send_company(row, employees=row["employees"] + self._random.randint(1, 9))

    def edited_company(self) -> StreamRecord:
        row = self._sent_company()
        news = f"We have opened an office in {self._random.choice(self._cities)}."
        description = f"{self._profiles[row['id']]['description']} {news}"
        return self._send_company(row, description=description)

    def deleted_company(self) -> StreamRecord:
        row = self._companies.pop(self._sent_company()["id"])
        return "companies", {"id": row["id"], "deleted": True}

    def form(self) -> StreamRecord:
        first = self._pick("first_name")
        last = self._pick("last_name")
        row = {
            "id": f"registration-{next(self._serial)}",
            "visitor": self._visitor(),
            "form": self._pick("form"),
            "name": f"{first} {last}",
            "email": f"{first}.{last}@example.com".lower(),
            "company": self._random.choice(self._employers),
        }
        last_field = "message" if row["form"] == "contact-us" else "attendee_type"
        for field in ("job_title", "country", last_field):
            row[field] = self._pick("junk" if self._random.random() < 0.08 else field)
        if "message" not in row and self._random.random() < 0.3:
            row["message"] = self._pick("message")
        return "registrations", row

    def odd_form(self) -> StreamRecord:
        stream, row = self.form()
        return stream, row | {"job_title": _ODD_TITLE}

    def correction(self) -> StreamRecord:
        return "labels", {"task": "job_title", "text": _ODD_TITLE, "label": "digital-marketing"}

    def _send_page(self, url: str, *updates: str) -> StreamRecord:
        publisher, article = self._articles[url]
        markup = self._html(publisher, article.title, [*article.paragraphs, *updates])
        self._pages[url] = {"url": url, "html": markup, "vertical": publisher.vertical}
        return "pages", dict(self._pages[url])

    def _send_company(self, row: Record, **changes: object) -> StreamRecord:
        self._companies[row["id"]] = row | changes
        return "companies", row | changes

    def _sent_company(self) -> Record:
        return self._random.choice(list(self._companies.values()))

    def _html(self, publisher: _Publisher, title: str, paragraphs: Sequence[str]) -> str:
        return self._layout.substitute(
            publisher=html.escape(publisher.name),
            title=html.escape(title),
            body="\n".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs),
        )

    def _pick(self, pool: str) -> str:
        return self._random.choice(self._forms[pool])

    def _visitor(self) -> str:
        return f"visitor-{self._random.randint(1, 60)}"


def _url(publisher: _Publisher, article: _Article) -> str:
    return f"https://{publisher.host}/news/{re.sub('[^a-z0-9]+', '-', article.title.lower())}"


def _read_lines(path: Path) -> list[Record]:
    return msgspec.json.Decoder(Record).decode_lines(path.read_bytes())
