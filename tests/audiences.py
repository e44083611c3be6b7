"""A read store that is filled with made-up events, and reading with surges planted in it."""

from datetime import UTC, datetime, timedelta
from itertools import count

import msgspec
import numpy as np

from tagwell.audience.embeddings import embed_next_batch
from tagwell.audience.indexer import CONTACTS, Indexer
from tagwell.audience.reader import AudienceReader
from tagwell.audience.store import ReadStore
from tagwell.config.home import Home
from tagwell_models.results import ScoredLabel, Tag
from tagwell_streams.events import (
    Account,
    CompanyEnriched,
    Consent,
    MentionedEntity,
    PageEnriched,
    Person,
    PersonDetails,
    PersonRegistration,
    RegistrationEnriched,
)
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Message, Origin
from tagwell_streams.messages import Form, Read
from tagwell_streams.stages.profiles.visitor import Visitor
from tests.streams.fakes import NOW

DAYS, RECENT = 105, 21


def read(topic, days_ago=0, page="", site="news.example", entities=()):
    url = f"https://{site}/{topic}/{page}"
    return Read(NOW - timedelta(days=days_ago), url, 1, (topic,), tuple(entities))


def profile(key, *reads, account=None, crawler=False, **tags):
    visitor = Visitor(NOW, crawler=crawler)
    visitor.add_reads(reads)
    if account or tags:
        if isinstance(account, str):
            account = Account(f"name:{account.lower()}", account)
        labels = {task: (label,) for task, label in tags.items()}
        visitor.add_form("form", Form(0, NOW - timedelta(days=200), labels, account))
    return visitor.profile(key, 30)


def person(key, *visitors, account=None, user_id=None, marketing=None, forms=(), at=None, **tags):
    """An entry of `people`. A form is a registration's id, its source and its form's name."""
    at = at or NOW - timedelta(days=200)
    if isinstance(account, str):
        account = Account(f"name:{account.lower()}", account)
    registrations = tuple(PersonRegistration(*form, at) for form in forms)
    labels = {task: (label,) for task, label in tags.items()}
    latest = at if forms or labels or account else None
    consent = Consent(marketing=marketing)
    return Person("", key, latest, visitors, user_id, registrations, account, labels, consent)


def interacting(profile, kind, weight):
    """The profile, with each of its reads made an interaction."""
    reads = (msgspec.structs.replace(x, type=kind, weight=weight) for x in profile.reads)
    return msgspec.structs.replace(profile, reads=tuple(reads))


def _tags(task, labels):
    return {task: Tag("accepted", False, "", "", tuple(ScoredLabel(x, x, 1) for x in labels))}


def company(key, name, sector, **record):
    record |= {"id": key, "name": name}
    return CompanyEnriched("", key, 1, NOW, True, record, _tags("sector", [sector]), ())


def registration(key, **record):
    return RegistrationEnriched("", key, 1, NOW, True, record | {"id": key}, {}, ())


def page(url, text, *topics, title="A page", entities=(), **record):
    record |= {"url": url, "title": title, "text": text}
    named = tuple(MentionedEntity(x.lower(), x, "ORG", True, ()) for x in entities)
    return PageEnriched("", url, 1, NOW, True, record, _tags("topics", topics), named)


class Filled:
    def __init__(self, path, store=None, folder=None):
        self.home, self._offsets = Home.open(path), count()
        self.store = store or ReadStore(folder or path / "store")
        if not store:
            self.store.reset_if_stale(self.home.settings.models.embedding_space)
        self.reader = AudienceReader(self.home, self.store)

    def configure(self, **audience):
        """Change settings under `audience`, as if a new process had started with them."""
        self.home.settings_file.write_text(msgspec.json.encode({"audience": audience}).decode())
        self.home = Home.open(self.home.path)
        self.reader = AudienceReader(self.home, self.store, self.reader.embed)
        self.catch_up()

    def catch_up(self):
        indexer = Indexer(self.home, self.store)
        indexer.apply_settings()
        indexer.follow_taxonomy()
        return indexer

    def put_contact(self, key, **fields):
        details = PersonDetails((marker(fields["email"]),), fields)
        self.put_pairs(CONTACTS, [(key, msgspec.json.encode(details))])

    def put(self, stream, *events):
        """A text among the events is the key of a tombstone."""
        pairs = (
            (x, None) if isinstance(x, str) else (x.key, msgspec.json.encode(x)) for x in events
        )
        self.put_pairs(stream, pairs)

    def put_pairs(self, stream, pairs):
        now = datetime.now(UTC)
        messages = [
            Message(Origin(stream, 0, next(self._offsets)), now, key.encode(), value)
            for key, value in pairs
        ]
        self.catch_up().index(stream, messages)

    def embed(self):
        while embed_next_batch(self.store, self.reader.embed):
            pass


def rows(answer):
    return list(answer.between(0, answer.total))


def simulated(topics, seed, accounts, planted=0, spike=None, sites=4):
    """Profiles, and the planted pairs of account and topic.

    People differ tenfold in how much they read, and each account has tastes and a site of its
    own. In a planted surge 3 to 6 people read 3 to 8 more pages each. A spike is on one topic at
    one site: `more` has its readers read 6 times as much, and `story` gives everyone 4 reads.
    """
    rng, found, truth = np.random.default_rng(seed), [], set()
    for number in range(accounts):
        name, site = f"Firm{number}", f"site{number % sites}.example"
        tastes, size = rng.dirichlet([0.5] * len(topics)), rng.integers(3, 16)
        surging = topics[rng.integers(1, len(topics))]
        keen = min(size, rng.integers(3, 7)) if number < planted else 0
        truth |= {(name, surging)} if keen else set()
        for person in range(size):
            activity = 12 * rng.lognormal(0, 0.7)
            drawn = rng.choice(topics, rng.poisson(activity), p=tastes).tolist()
            days = [(topic, rng.integers(DAYS)) for topic in drawn]
            extra = [surging] * rng.integers(3, 9) if person < keen else []
            if spike and number % sites == 0:
                usual = activity * tastes[0] * RECENT / DAYS
                extra += [topics[0]] * rng.poisson(4 if spike == "story" else 5 * usual)
            days += [(topic, rng.integers(RECENT)) for topic in extra]
            reads = [read(topic, int(day), n, site) for n, (topic, day) in enumerate(days)]
            found.append(profile(f"{name}-{person}", *reads, account=name))
    return found, truth
