"""Generates the rows that a publisher's systems would send while the demo runs."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from random import Random

from tagwell.demo.samples import (
    CATALOG,
    COMPANIES,
    USER_AGENT,
    Record,
    StreamRecord,
    contact_fields,
    read_forms,
    read_lines,
    read_names,
    read_publishers,
)
from tagwell_core.text import words

PEOPLE = 32
"""They are few, so that a demo that is left running does not drown the history's trends."""
_ODD_TITLE = "Growth Ninja"
_TRACKING = ("", "?utm_source=newsletter&utm_medium=email", "?gclid=8f3k2", "#comments")
_COOKIE_WALL = (
    "We and our partners use cookies to personalise content and ads and to analyse our traffic.",
    "Please accept cookies to continue. Accept all. Reject all. Manage preferences.",
)


def traffic(seed: int, published: Mapping[str, str] | None = None) -> Iterator[StreamRecord]:
    """Yield (stream, row) for ever. The same seed gives the same rows.

    The opening is scripted, so that even a short demo shows every kind of row. `published`
    has the publication time of each page that was sent before.
    """
    random = Random(seed)
    generator = _RecordGenerator(random, published or {})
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
        generator.form: 10,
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

    def __init__(self, random: Random, published: Mapping[str, str]) -> None:
        self._random = random
        self._published = published
        self._publishers = read_publishers()
        self._forms = read_forms()
        self._articles = {
            publisher.url_of(article.title): (publisher, article)
            for publisher in self._publishers
            for article in publisher.articles
        }
        self._profiles = {row["id"]: row for row in read_lines(COMPANIES)}
        catalog = read_lines(CATALOG)
        self._cities = [entry["name"] for entry in catalog if "city" in entry["types"]]
        self._people = self._make_people(catalog)
        self._people[0]["job_title"] = _ODD_TITLE
        self._people[1]["job_title"] = self._pick("junk")
        self._unsent_pages = random.sample(list(self._articles), len(self._articles))
        self._unsent_companies = random.sample(list(self._profiles), len(self._profiles))
        self._pages: dict[str, Record] = {}
        self._companies: dict[str, Record] = {}
        self._serial = itertools.count(1)

    def _make_people(self, catalog: list[Record]) -> list[Record]:
        """Return the fields that each person gives on every form."""
        domains = {x: f"{''.join(words(x))}.example" for x in self._forms["unknown_company"]}
        for entry in catalog:
            if entry["id"] in self._profiles:
                spellings = [entry["name"], entry["name"].lower(), *entry["aliases"]]
                domains[self._random.choice(spellings)] = self._profiles[entry["id"]]["domain"]
        # The history takes its names from the start of the list.
        names = read_names()[-PEOPLE:]
        return [
            contact_fields(name, domains[company])
            | {
                "visitor": f"visitor-{number}",
                "company": company,
                "job_title": self._pick("job_title"),
                "country": self._pick("country"),
            }
            for number, (name, company) in enumerate(zip(names, itertools.cycle(domains)), start=1)
        ]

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
        markup = publisher.html("We value your privacy", _COOKIE_WALL)
        return "pages", {"url": f"https://{publisher.host}/members/briefing", "html": markup}

    def bad_page(self) -> StreamRecord:
        return "pages", {"title": "A page that lost its URL", "text": "It becomes a dead letter."}

    def view(self) -> StreamRecord:
        url = self._random.choice(list(self._pages))
        publisher, _ = self._articles[url]
        # Each person follows one publisher.
        readers = self._people[self._publishers.index(publisher) :: len(self._publishers)]
        return "page-views", {
            "id": f"view-{next(self._serial)}",
            "url": url + self._random.choice(_TRACKING),
            "visitor": self._random.choice(readers)["visitor"],
            "user_agent": USER_AGENT,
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
        return self._form_of(self._random.choice(self._people))

    def odd_form(self) -> StreamRecord:
        return self._form_of(self._people[0])

    def correction(self) -> StreamRecord:
        return "labels", {"task": "job_title", "text": _ODD_TITLE, "label": "digital-marketing"}

    def _form_of(self, person: Record) -> StreamRecord:
        row = person | {
            "id": f"registration-{next(self._serial)}",
            "form": self._pick("form"),
        }
        last_field = "message" if row["form"] == "contact-us" else "attendee_type"
        row[last_field] = self._pick("junk" if self._random.random() < 0.08 else last_field)
        if "message" not in row and self._random.random() < 0.3:
            row["message"] = self._pick("message")
        return "registrations", row

    def _send_page(self, url: str, *updates: str) -> StreamRecord:
        publisher, article = self._articles[url]
        self._pages[url] = publisher.page(article, *updates)
        if url in self._published:
            self._pages[url]["published_at"] = self._published[url]
        return "pages", dict(self._pages[url])

    def _send_company(self, row: Record, **changes: object) -> StreamRecord:
        self._companies[row["id"]] = row | changes
        return "companies", row | changes

    def _sent_company(self) -> Record:
        return self._random.choice(list(self._companies.values()))

    def _pick(self, pool: str) -> str:
        return self._random.choice(self._forms[pool])
