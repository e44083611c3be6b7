"""Judges a run by its public streams alone. It imports nothing of Tagwell's."""

import base64
import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import jsonschema
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
RECORDS = {"pages": "url", "companies": "id", "registrations": "id"}
STREAMS = [
    *(f"{stream}.enriched" for stream in (*RECORDS, "page-views", "interactions")),
    *("events.topics", "events.entities", "profiles", "people"),
    *("training-examples", "dead-letters"),
]
ISOLATIONS = ["read_committed", "read_uncommitted"]
VALIDATED = 200
"""Events of each stream, spread over the run."""


def read_kafka(servers, prefix, isolation="read_committed"):
    """Each stream's keys and values, by a plain consumer."""
    options = {"bootstrap.servers": servers, "group.id": "checker", "enable.partition.eof": True}
    streams = {stream: [] for stream in STREAMS}
    with closing(
        Consumer({**options, "enable.auto.commit": False, "isolation.level": isolation})
    ) as consumer:
        topics = consumer.list_topics(timeout=60).topics
        left = {(prefix + x, n) for x in STREAMS for n in topics[prefix + x].partitions}
        consumer.assign([TopicPartition(*place, OFFSET_BEGINNING) for place in left])
        while left:
            message = consumer.poll(60)
            assert message is not None, f"Kafka did not serve {left}"
            if not message.error():
                streams[message.topic().removeprefix(prefix)].append(
                    (message.key(), message.value())
                )
            elif message.error().code() == KafkaError._PARTITION_EOF:
                left.discard((message.topic(), message.partition()))
    return streams


def read_embedded(path):
    query = "SELECT key, value FROM log WHERE stream=? ORDER BY offset"
    with closing(sqlite3.connect(path)) as sql:
        return {stream: sql.execute(query, [stream]).fetchall() for stream in STREAMS}


class Outcome:
    """What a consumer that drops the ids it has seen is left with."""

    def __init__(self, streams, traffic):
        self.streams, self.faults, self.repeats = streams, [], 0
        self._inputs, self._gone = defaultdict(list), traffic.gone
        self._broken = set()
        for stream, value in traffic.rows:
            if value.startswith(b'{"broken"'):
                self._broken.add(value)
            else:
                self._inputs[stream].append(json.loads(value))
        events = {stream: list(self._once(stream, own)) for stream, own in streams.items()}
        records = {x: _latest(streams[f"{x}.enriched"]) for x in RECORDS}
        views = [x for _, x in events["page-views.enriched"] + events["interactions.enriched"]]
        self.faults += [f"{x['key']} came after `forget`" for x in views if "late" in x["key"]]
        views = [x for x in views if x["record"]["visitor"] not in self._gone]
        letters = [base64.b64decode(x["value"]) for _, x in events["dead-letters"]]
        leaks = (x for x, own in streams.items() if any(b"@mail." in (y or b"") for _, y in own))
        self.faults += [f"{stream} has an e-mail address" for stream in leaks]
        profiles = _latest(streams["profiles"])
        self._check_inputs(records, views, letters, profiles)
        self.people = _latest(streams["people"])
        self._check_people(self.people, records["registrations"])
        self._check_folds(records, events)
        examples = events["training-examples"]
        self.end_state = {
            **{x: _without(own, "id", "rev", "at", "inferred") for x, own in records.items()},
            "profiles": _without(profiles, "id", "rev"),
            # A person's key depends on the times of sending, which differ between two runs.
            "people": Counter(
                json.dumps(x, sort_keys=True) for x in _without(self.people, "id", "key").values()
            ),
            "views": {x["key"]: x for x in views},
            "views of each page": Counter(x["record"]["url"] for x in views),
            "examples": Counter(
                (x["task"], x["key"] or x["text"], *x["labels"]) for _, x in examples
            ),
        }

    def differences(self, undisturbed):
        found = list(self.faults)
        for name, ours in self.end_state.items():
            found += _differences(f"{name} differ", ours, undisturbed.end_state[name])
        return found

    def count_people(self):
        """Everyone who has a registration or a profile, and has not refused marketing."""
        profiles, people = set(self.end_state["profiles"]), self.people.values()
        known = [x for x in people if x["registrations"] or profiles.intersection(x["visitors"])]
        known = [x for x in known if x["consent"]["marketing"] is not False]
        return len(known) + len(profiles.difference(*(x["visitors"] for x in people)))

    def _once(self, stream, messages):
        validator = jsonschema.Draft202012Validator(
            json.loads((SCHEMAS / f"{stream}.json").read_text())
        )
        first = {}
        for n, (key, value) in enumerate(messages):
            if (event := value and json.loads(value)) is None:
                yield key.decode(), None
            elif event["id"] not in first:
                first[event["id"]] = value
                if n % (len(messages) // VALIDATED + 1) == 0:
                    self.faults += [f"{stream}: {x.message}" for x in validator.iter_errors(event)]
                yield key.decode(), event
            elif first[event["id"]] == value:
                self.repeats += 1
            else:
                self.faults.append(f"{stream} has two events with the id {event['id']}")

    def _check_inputs(self, records, views, letters, profiles):
        for stream, key in RECORDS.items():
            rows = sorted(self._inputs[stream], key=_order)
            newest = {row[key]: row for row in rows if row.get("visitor") not in self._gone}
            wanted = {x: _content(row) for x, row in newest.items() if not row.get("deleted")}
            found = {x: _content(event["record"]) for x, event in records[stream].items()}
            self.faults += _differences(f"{stream} are not as last sent", found, wanted)
        sent = self._reads()
        found = {x["key"]: x["page"] and x["page"]["key"] for x in views}
        self.faults += _differences(
            "views lack their page", found, {x["id"]: x["url"] for x in sent}
        )
        refusers = {x["visitor"] for x in sent if x.get("consent", {}).get("analytics") is False}
        reads = {(x["visitor"], x["url"], x["at"][:10], x.get("type")) for x in sent}
        wanted = Counter(who for who, *_ in reads if who not in refusers)
        self.faults += [f"{x} refused analytics" for x in refusers & set(profiles)]
        found = {visitor: len(x["reads"]) for visitor, x in profiles.items() if x["reads"]}
        self.faults += _differences("profiles count other reads than were sent", found, wanted)
        self.faults += [f"{x} is not forgotten" for x in self._gone & set(profiles)]
        self.faults += _differences("dead letters differ", *map(Counter, (letters, self._broken)))

    def _reads(self):
        rows = self._inputs["page-views"] + self._inputs["interactions"]
        return [row for row in rows if row["visitor"] not in self._gone]

    def _check_people(self, people, registrations):
        owners = {visitor: key for key, x in people.items() for visitor in x["visitors"]}
        if len(owners) != sum(len(x["visitors"]) for x in people.values()):
            self.faults.append("a visitor is in two people")
        named = (key for key in people if not key.startswith("person:"))
        self.faults += [f"{x} is another's visitor" for x in named if owners.get(x) != x]
        self.faults += [f"{x} is still a person" for x in self._gone & set(owners)]
        listed = Counter(each["id"] for x in people.values() for each in x["registrations"])
        self.faults += _differences("people have other forms", listed, Counter(list(registrations)))

        devices, marketing = defaultdict(set), {}
        for row in sorted(self._reads(), key=_order):
            if "user_id" in row:
                devices[row["user_id"]].add(row["visitor"])
            if "marketing" in row.get("consent", {}):
                marketing[owners.get(row["visitor"])] = row["consent"]["marketing"]
        found = {x["user_id"]: set(x["visitors"]) for x in people.values() if x["user_id"]}
        self.faults += _differences("users have other visitors", found, devices)
        found = {key: x["consent"]["marketing"] for key, x in people.items()}
        self.faults += _differences("consent is not the latest choice", found, marketing)

    def _check_folds(self, records, events):
        def labels(event):
            return [(task, x["id"]) for task, tag in event["tags"].items() for x in tag["labels"]]

        folds = {
            "events.topics": (lambda x: (x["task"], x["label"]["id"]), labels),
            "events.entities": (
                lambda x: x["entity"]["id"],
                lambda x: [entity["id"] for entity in x["entities"]],
            ),
        }
        for name, (changed, final) in folds.items():
            folded = Counter()
            for key, event in events[name]:
                place = event["stream"], key, changed(event)
                folded[place] += 1 if event["change"] == "gained" else -1
                if folded[place] not in (0, 1):
                    self.faults.append(f"{name} has {place} {event['change']} out of turn")
            wanted = Counter(
                (x, key, z)
                for x, own in records.items()
                for key, y in own.items()
                for z in final(y)
            )
            self.faults += _differences(f"folding {name} gives other tags", +folded, wanted)
            if not wanted:
                self.faults.append(f"{name} has nothing to fold")


def _order(row):
    """A key's rows with no time are sent last, and apply in the order of sending."""
    time = row.get("updated_at") or row.get("at", "")
    return not time, time


def _latest(messages):
    """What compaction would leave."""
    return {key.decode(): json.loads(value) for key, value in dict(messages).items() if value}


def _without(events, *fields):
    return {key: {x: y for x, y in own.items() if x not in fields} for key, own in events.items()}


def _content(row):
    text = row.get("text") or row.get("html", "").removeprefix("<p>").removesuffix("</p>")
    return text, row.get("description"), row.get("job_title"), row.get("company")


def _differences(what, found, wanted):
    keys = sorted((x for x in {*found, *wanted} if found.get(x) != wanted.get(x)), key=str)
    if not keys:
        return []
    return [f"{what} in {len(keys)}: {keys[0]} is {found.get(keys[0])}, not {wanted.get(keys[0])}"]
