"""Mixed made-up traffic whose right end state does not depend on any timing."""

import json
import random
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 1, tzinfo=UTC)
FIRMS = ["Siemens", "Shopify", "Maersk", "Pfizer", "Toyota", "Barclays", "Vestas", "Airbus"]
PLACES = ["Berlin", "Lagos", "Toronto", "Osaka", "Lima", "Oslo"]
TRADES = [
    "card payments and fraud checks for online shops",
    "container shipping, ports and road freight",
    "clinical trials of new vaccines and drugs",
    "wind turbines and solar power for the grid",
    "firewalls that stop ransomware and phishing",
    "hiring, payroll and training of employees",
]
RANKS = ["VP", "Head of", "Senior Manager,", "Director of", "Intern,"]
ROLES = ["Marketing", "Finance", "Data Science", "Procurement", "Nursing"]
COUNTRIES = ["Deutschland", "U.K.", "Peru", "NA", "Japan", "n/a"]
SHARES = {
    "view": 920,
    "interaction": 20,
    "repeat": 5,
    "page": 5,
    "company": 15,
    "form": 30,
    "label": 1,
    "broken": 4,
}
FIRST_LOGIN = 12
"""Visitors with lower numbers may be forgotten, and have only the links made at the start."""


@dataclass
class Traffic:
    """Viewed pages never change, since a view gets its page as it then was."""

    rows: list[tuple[str, bytes]] = field(default_factory=list)
    """Each input's stream and value, in the order of sending."""
    forgotten: dict[str, list[str]] = field(default_factory=dict)
    """The visitors behind each name that is forgotten on the way. All are linked at the start."""

    @property
    def gone(self):
        return {visitor for visitors in self.forgotten.values() for visitor in visitors}

    def after_forgetting(self):
        rows = ({"id": f"late-{x}", "visitor": x} for x in sorted(self.gone))
        views = (row | {"url": "https://news.example/read-0"} for row in rows)
        return [("page-views", json.dumps(view).encode()) for view in views]


def _awkward_rows(rng, size, visitors, crowded):
    """Inputs that could stall a worker or be ignored, by their place among the others."""
    rows = defaultdict(list)
    ahead = (datetime.now(UTC) + timedelta(hours=3)).isoformat()
    html = f"<p {' '.join(f'a{n}=1' for n in range(20_000))}>Text</p>"
    for n in range(max(2, size // 20_000)):
        first, second, third = sorted(rng.sample(range(size), 3))
        # Rows that end alike share a partition, and so keep their order.
        firm = {"id": f"closed-firm-{n}"}
        rows[first].append(("companies", {"name": "Closed", "updated_at": ahead, **firm}))
        rows[second].append(("companies", {"deleted": True, **firm}))
        if n % 2:
            rows[third].append(("companies", {"name": "Open again", **firm}))
        hostile = {"broken": n, "url": f"https://news.example/hostile-{n}", "html": html}
        rows[third].append(("pages", hostile))
    first, second = sorted(rng.sample(range(size), 2))
    for n in range(size // 40):
        view = {"id": f"crowd-{n}", "url": crowded["url"], "at": START.isoformat()}
        rows[first].append(("page-views", view | {"visitor": f"v{rng.randrange(visitors)}"}))
    rows[second].append(("pages", crowded))
    return rows


def make_traffic(seed, size):
    rng, traffic = random.Random(seed), Traffic()
    visitors, keys = max(20, size // 12), max(10, size // 400)

    def text():
        firm, place, trade = map(rng.choice, (FIRMS, PLACES, TRADES))
        return f"{firm} is known in {place} for {trade}."

    def page(name):
        content = {"text": text()} if rng.random() < 0.9 else {"html": f"<p>{text()}</p>"}
        return {"url": f"https://news.example/{name}", "title": "News of the trade", **content}

    def form(n, at):
        title = f"{rng.choice(RANKS)} {rng.choice(ROLES)}"
        given = {"company": rng.choice(FIRMS), "country": rng.choice(COUNTRIES), "at": at}
        who = {"id": f"form-{n}", "visitor": f"v{n}", "email": f"v{n}@mail.example"}
        return {**who, "job_title": title, **given}

    def reader():
        """Some log in on two devices, refuse analytics, or change their mind on marketing.

        Those who will be forgotten read on all three of their devices.
        """
        n = rng.randrange(visitors)
        who = {"visitor": f"v{n}"}
        if n in leavers:
            who["visitor"] = rng.choice([f"v{n}", f"phone{n}", f"tablet{n}"])
            who["consent"] = {"marketing": rng.random() < 0.5}
        if n >= FIRST_LOGIN and n % 4 < 2:
            who["user_id"] = f"user-{n // 4}"
        if n >= FIRST_LOGIN and n % 3 == 0:
            who["consent"] = {"marketing": rng.random() < 0.5}
        if n >= FIRST_LOGIN and n % 20 == 3:
            who["consent"] = {"analytics": False}
        return who

    def add(stream, row):
        traffic.rows.append((stream, row if isinstance(row, bytes) else json.dumps(row).encode()))

    leavers = range(min(FIRST_LOGIN, max(4, size // 20_000)))
    for n in leavers:
        add("registrations", form(n, START.isoformat()))
        # The address joins a second device, and that one's user id a third.
        user = {"user_id": f"leaver-{n}"}
        add(
            "registrations",
            form(n, START.isoformat()) | {"id": f"phone-{n}", "visitor": f"phone{n}"} | user,
        )
        click = {"id": f"click-{n}", "type": "email_click", "url": "https://news.example/read-0"}
        add("interactions", click | {"visitor": f"tablet{n}", "at": START.isoformat()} | user)
        devices = [f"v{n}", f"phone{n}", f"tablet{n}"]
        names = f"v{n}", f"v{n}@mail.example", user["user_id"], f"tablet{n}"
        traffic.forgotten[names[n % len(names)]] = devices
    # Some arrive long after their first views.
    late = {rng.randrange(size // 2): [] for _ in range(keys)} | {0: []}
    for n in range(keys):
        late[rng.choice(list(late)) if n % 10 == 9 else 0].append(page(f"read-{n}"))
    awkward = _awkward_rows(rng, size, visitors, page("crowded"))
    moments = rng.sample(range(60 * 24 * 3600), size)
    corrections = [{"task": "job_title", "text": f"{x} {y}"} for x in RANKS for y in ROLES]
    corrections += [{"task": "sector", "key": f"firm-{n}"} for n in range(1, keys, 2)]
    rng.shuffle(corrections)
    view = None
    for n, kind in enumerate(rng.choices(list(SHARES), list(SHARES.values()), k=size)):
        for row in late.get(n, []):
            add("pages", row)
        for stream, row in awkward.get(n, []):
            add(stream, row)
        # Times are drawn at random, so most updates arrive out of order.
        at, key = (START + timedelta(seconds=moments[n] + 1)).isoformat(), rng.randrange(keys)
        # A corrected company is never deleted, or its text might never be known.
        deleted = {"deleted": True} if key % 2 == 0 and rng.random() < 0.2 else {}
        if kind == "page":
            add("pages", page(f"edited-{key}") | {"updated_at": at} | deleted)
        elif kind == "company":
            row = {"id": f"firm-{key}", "name": f"Firm {key}", "description": text()}
            add("companies", row | {"updated_at": at} | deleted)
        elif kind == "form":
            add("registrations", form(rng.randrange(len(leavers), 4 * keys), at))
        elif kind == "label" and corrections:
            label = "payments" if corrections[-1]["task"] == "sector" else "marketing"
            add("labels", corrections.pop() | {"label": label})
        elif kind == "broken":
            add(rng.choice(["pages", "page-views", "companies"]), b'{"broken": %d' % n)
        elif kind == "interaction":
            row = {"id": f"download-{n}", "url": f"https://news.example/read-{key}", "at": at}
            add("interactions", row | {"type": "download"} | reader())
        elif kind == "repeat" and view:
            add("page-views", view)
        else:
            view = {"id": f"view-{n}", "url": f"https://news.example/read-{key}", "at": at}
            view |= reader()
            add("page-views", view)
    return traffic
