"""Makes up 15 weeks of pages, registrations and reading, for the demo to open on."""

import itertools
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from tagwell.demo.samples import (
    COMPANIES,
    USER_AGENT,
    Record,
    StreamRecord,
    contact_fields,
    read_briefs,
    read_forms,
    read_lines,
    read_names,
    read_publishers,
)

DAYS = 105
ARTICLES_PER_PUBLISHER = 4
"""A publisher's other articles are left for the live traffic to publish."""
REGISTRANTS = 100
CAMPAIGN_REGISTRANTS = 50
"""The last registrants come from a campaign in one country, which is a drift."""
ANONYMOUS_VISITORS = 350
MEAN_READS = 16
LOGIN_SHARE = 0.6
"""The share of the registrants who have a user id, and also read on a phone."""
ANALYTICS_REFUSAL_SHARE = 0.04
MARKETING_REFUSAL_SHARE = 0.1
ODD_TITLE_EVERY = 9
FORM = "industry-summit"
GROWTH = {"storage": 6.0, "fraud": 3.0, "ports": 0.2, "trials": 0.4}
"""How many times as popular a subject is on the last day as on the first."""
NICHE_SUBJECTS = ("ransomware", "museums", "coins")
SURGING_COMPANY = "avenlea-health"
SURGING_SUBJECT = "ransomware"
SURGING_PEOPLE = 6
SURGE_DAYS = 16
SURGE_READS = 8
INTERACTION_TYPES = ("email_click", "email_click", "download", "session")


@dataclass(frozen=True)
class _Page:
    row: Record
    subject: str | None
    age: float
    """How many days ago it was published."""


@dataclass(frozen=True)
class _Reader:
    visitor: str
    vertical: str
    company: Record | None = None
    user_id: str | None = None
    allows_analytics: bool = True


class History:
    """The rows of each stream, oldest first. The same seed and time give the same rows."""

    def __init__(self, seed: int, now: datetime) -> None:
        self._random = Random(seed)
        self._now = now
        self._forms = read_forms()
        self._serial = itertools.count(1)
        self._pages = self._make_pages()
        companies = read_lines(COMPANIES)
        readers = self._make_readers(companies)

        self.published = {page.row["url"]: page.row["published_at"] for page in self._pages}
        self.pages = [("pages", page.row) for page in self._pages]
        self.companies = [("companies", company) for company in companies]
        self.registrations = self._make_registrations(readers)
        reading = [read for reader in readers for read in self._usual_reads(reader)]
        reading += [read for reader in readers[:SURGING_PEOPLE] for read in self._surge(reader)]
        self.reading = sorted(reading, key=lambda read: read[1]["at"])

    def _make_pages(self) -> list[_Page]:
        briefs = read_briefs()
        pages = []
        for publisher in read_publishers():
            articles = publisher.articles[:ARTICLES_PER_PUBLISHER]
            pages += self._publish([publisher.page(article) for article in articles], None)
            for subject, texts in briefs[publisher.vertical].items():
                rows = [
                    {
                        "url": publisher.url_of(title),
                        "title": title,
                        "text": text,
                        "vertical": publisher.vertical,
                    }
                    for title, text in texts.items()
                ]
                pages += self._publish(rows, subject)
        return sorted(pages, key=lambda page: -page.age)

    def _publish(self, rows: list[Record], subject: str | None) -> list[_Page]:
        """Spread pages over the weeks. The first is there from the start, so it can be read."""
        ages = [DAYS, *(self._random.uniform(3, DAYS - 7) for _ in rows[1:])]
        return [
            _Page(row | {"published_at": self._time(age)}, subject, age)
            for row, age in zip(rows, ages, strict=True)
        ]

    def _make_readers(self, companies: list[Record]) -> list[_Reader]:
        """Return the surging people, then the other registrants, then the anonymous visitors."""
        verticals = list(read_briefs())
        # The file lists the same number of companies for each vertical, in the same order.
        vertical_of = {
            company["id"]: verticals[number * len(verticals) // len(companies)]
            for number, company in enumerate(companies)
        }
        employers = [x for x in companies if x["id"] == SURGING_COMPANY] * SURGING_PEOPLE
        others = REGISTRANTS + CAMPAIGN_REGISTRANTS - SURGING_PEOPLE
        employers += self._random.choices(companies, k=others)
        readers = []
        for company in employers:
            user_id = self._id("user") if self._random.random() < LOGIN_SHARE else None
            readers.append(
                _Reader(self._id("reader"), vertical_of[company["id"]], company, user_id)
            )
        for vertical in self._random.choices(verticals, k=ANONYMOUS_VISITORS):
            allowed = self._random.random() >= ANALYTICS_REFUSAL_SHARE
            readers.append(_Reader(self._id("reader"), vertical, allows_analytics=allowed))
        return readers

    def _make_registrations(self, readers: list[_Reader]) -> list[StreamRecord]:
        registrants = [(reader, reader.company) for reader in readers if reader.company]
        names = read_names()
        rows = []
        for number, (reader, company) in enumerate(registrants):
            pool = "campaign_" if number >= REGISTRANTS else ""
            titles = "odd_job_title" if number % ODD_TITLE_EVERY == 0 else f"{pool}job_title"
            allows_marketing = self._random.random() >= MARKETING_REFUSAL_SHARE
            row = {
                "id": self._id("booking"),
                "visitor": reader.visitor,
                "form": FORM,
                "at": self._time(DAYS * (1 - number / len(registrants))),
                **contact_fields(names[number], company["domain"]),
                "company": company["name"],
                "job_title": self._random.choice(self._forms[titles]),
                "country": self._random.choice(self._forms[f"{pool}country"]),
                "attendee_type": self._random.choice(self._forms["attendee_type"]),
                "consent": {"analytics": True, "marketing": allows_marketing},
            }
            if reader.user_id:
                row["user_id"] = reader.user_id
            rows.append(("registrations", row))
        return rows

    def _usual_reads(self, reader: _Reader) -> list[StreamRecord]:
        """Return reads that favour the reader's own vertical, and follow each subject's growth."""
        reads = []
        count = round(MEAN_READS * self._random.lognormvariate(0, 0.5))
        # The readership doubles over the weeks.
        traffic = [2 - day / DAYS for day in range(DAYS)]
        for day in self._random.choices(range(DAYS), traffic, k=count):
            age = day + self._random.random()
            pages = [page for page in self._pages if page.age >= age]
            weights = [self._appeal(page, reader, age) for page in pages]
            reads.append(self._read(reader, self._random.choices(pages, weights)[0], age))
        return reads

    def _appeal(self, page: _Page, reader: _Reader, age: float) -> float:
        if page.subject in NICHE_SUBJECTS:
            return 0.3
        growth: float = GROWTH.get(page.subject or "", 1) ** (0.5 - age / DAYS)
        return growth * (8 if page.row["vertical"] == reader.vertical else 1)

    def _surge(self, reader: _Reader) -> list[StreamRecord]:
        pages = [page for page in self._pages if page.subject == SURGING_SUBJECT]
        return [
            self._read(reader, self._random.choice([x for x in pages if x.age >= age]), age)
            for age in self._random.sample(range(SURGE_DAYS), SURGE_READS)
        ]

    def _read(self, reader: _Reader, page: _Page, age: float) -> StreamRecord:
        row: Record = {
            "id": self._id("read"),
            "url": page.row["url"],
            "visitor": reader.visitor,
            "at": self._time(age),
        }
        if not reader.allows_analytics:
            row["consent"] = {"analytics": False}
        if reader.user_id and self._random.random() < 0.3:
            row |= {"visitor": f"{reader.visitor}-phone", "user_id": reader.user_id}
        if reader.company and self._random.random() < 0.1:
            return "interactions", row | {"type": self._random.choice(INTERACTION_TYPES)}
        return "page-views", row | {"user_agent": USER_AGENT}

    def _time(self, age: float) -> str:
        return (self._now - timedelta(days=age)).isoformat(timespec="seconds")

    def _id(self, kind: str) -> str:
        return f"{kind}-{next(self._serial)}"
