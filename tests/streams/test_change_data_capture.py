"""Messages as Debezium, Kafka Connect and Confluent's serializers write them."""

import asyncio
import base64
import json
import threading
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import SerializationContext

from tagwell.config.connections import open_log
from tagwell_streams.intake import schema_registry
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.intake.inputs import PUBLIC_SEGMENT
from tagwell_streams.intake.table_rows import UNAVAILABLE
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.runtimes.kafka.intake import IntakeRunner
from tests.stack import Stack
from tests.streams.test_records import URL, Flow, after, log  # noqa: F401

ROW = {"id": 7, "name": "Norrsken Pay", "description": "Card payments"}
KEY = b'{"id":7}'


def debezium(op, before=None, row=None):
    return {"before": before, "after": row, "source": {"table": "company"}, "op": op, "ts_ms": 1}


def connect(payload, schema=None):
    return {"schema": schema or {"type": "struct", "fields": []}, "payload": payload}


class Registry(ThreadingHTTPServer):
    """The two calls of a schema registry that a serializer and a deserializer need."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RegistryHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []
        self.status = 200
        self.refused = threading.Event()
        self.credentials = None

    def serialize(self, serializer, schema, value, part="value"):
        client = SchemaRegistryClient({"url": self.url})
        options = {"schema_registry_client": client, "schema_str": json.dumps(schema)}
        return serializer(**options)(value, SerializationContext("companies", part))


class RegistryHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.schemas.append(schema)
        self.answer(200, schema | {"id": len(self.server.schemas)})

    def do_GET(self):
        self.server.credentials = self.headers["Authorization"]
        number = self.path.partition("?")[0].removeprefix("/schemas/ids/")
        if self.server.status != 200:
            self.answer(self.server.status, {"message": "not now"})
            self.server.refused.set()
        elif number.isdigit() and int(number) <= len(self.server.schemas):
            self.answer(200, self.server.schemas[int(number) - 1])
        elif self.path.startswith("/subjects/"):
            self.answer(404, {"error_code": 40401, "message": "Subject not found"})
        else:
            self.answer(404, {"error_code": 40403, "message": "Schema not found"})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def record_schema(name, /, **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


AVRO_KEY = record_schema("Key", id="long")
AVRO_ROW = record_schema("Value", id="long", name="string", description="string")
AVRO_ENVELOPE = record_schema(
    "Envelope",
    before=["null", AVRO_ROW],
    after=["null", "Value"],
    source=record_schema("Source", table="string"),
    op="string",
    ts_ms="long",
)


def raw(second, key, value):
    return Message(Origin("companies", 0, second), after(second), key, value)


@pytest.mark.parametrize("wrap", [lambda value: value, connect])
async def test_a_row_is_created_changed_deleted_and_created_again(wrap):
    flow = Flow("companies")
    key = json.dumps(wrap({"id": 7})).encode()
    dated = ROW | {"updated_at": 1_760_000_000_000_000}
    await flow.send(0, wrap(debezium("r", row=dated)), key=key)
    assert flow.record == ROW | {"id": "7", "updated_at": "2025-10-09T08:53:20Z"}
    await flow.send(1, wrap(debezium("u", dated, dated | {"name": "Norrsken"})), key=key)
    assert flow.record["name"] == "Norrsken"
    await flow.send(2, wrap(debezium("d", dated)), key=key)
    assert flow.events[-1] is None
    await flow.send(3, None, key=key)
    await flow.send(4, wrap(debezium("c", row=dated)), key=key)
    assert (flow.record["name"], flow.letters) == ("Norrsken Pay", [])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (b'{"id":7}', None),
        (b'{"COMPANY_ID":7}', None),
        (b'"7"', None),
        (b'{"schema":{"type":"int32"},"payload":7}', None),
        (b'{"id":7}', debezium("d")),
        (None, debezium("d", {"id": 7})),
        (b'{"id":7}', ROW | {"__deleted": "true"}),
        (b'{"id":7}', connect(ROW | {"deleted": 1})),
    ],
)
async def test_each_way_to_delete_a_row_deletes_the_company(key, value):
    flow = Flow("companies")
    await flow.send(0, ROW)
    await flow.send(1, value, key=key)
    assert (flow.events[-1], flow.letters) == (None, [])


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (b'{"tenant":1,"id":7}', None, "streams.column_names.companies"),
        (b'{"tenant":1,"id":7}', debezium("c", row=ROW), "streams.column_names.companies"),
        (b'{"tenant":1,"id":7}', debezium("d", ROW), "streams.column_names.companies"),
        (b'{"region":7}', None, "streams.column_names.companies"),
        (b'{"company_id":8}', debezium("c", row=ROW), "not just the record's `id`"),
        (b"Struct{id=7}", None, "neither text"),
        (KEY, debezium("c", row=ROW | {"id_source": "crm"}), "id_source"),
        (KEY, debezium("c", row=json.dumps(ROW)), "ExtractNewDocumentState"),
        (b'{"id":{"scale":-999999,"value":"Bw=="}}', None, "decimal"),
        (KEY, debezium("t"), "'t'"),
        (KEY, connect([1]), "payload"),
        (KEY, debezium("c", row=[1]), "must be rows"),
    ],
)
async def test_a_change_that_names_no_one_company_is_a_dead_letter(key, value, cause):
    flow = Flow("companies")
    await flow.send(0, ROW)
    await flow.send(1, value, key=key)
    [letter] = flow.letters
    assert cause in letter.cause
    assert len(flow.events) == 1


async def test_the_settings_name_a_table_s_columns_and_its_composite_key():
    names = {"id": ("tenant", "id"), "name": "Legal_Name", "domain": "website"}
    flow = Flow("companies", column_names={"companies": names})
    row = {
        "TENANT": "eu",
        "ID": 7,
        "LEGAL_NAME": "Norrsken",
        "WEBSITE": "n.example",
        "TAGS": "a, b",
    }
    key = b'{"TENANT":"eu","ID":7}'
    await flow.send(0, debezium("c", row=row), key=key)
    expected = {"id": "eu/7", "name": "Norrsken", "domain": "n.example", "tags": ["a", "b"]}
    assert flow.record == expected | {"tenant": "eu"}
    await flow.send(1, None, key=key)
    assert (flow.events[-1], flow.letters) == (None, [])


@pytest.mark.parametrize("value", [None, debezium("d", {"id": 7})])
async def test_a_row_s_number_deletes_no_company_if_another_column_is_the_id(value):
    flow = Flow("companies", column_names={"companies": {"id": "account_no"}})
    await flow.send(0, {"account_no": 7, "name": "Norrsken"})
    await flow.send(1, value, key=KEY)
    assert (flow.record["id"], len(flow.letters)) == ("7", 1)


async def test_a_value_that_the_database_s_log_left_out_keeps_its_text():
    flow = Flow("companies")
    await flow.send(0, debezium("c", row=ROW | {"domain": "n.example"}), key=KEY)
    changed = ROW | {"name": "Norrsken", "description": UNAVAILABLE, "domain": None}
    await flow.send(1, debezium("u", row=changed), key=KEY)
    assert flow.record == {"id": "7", "name": "Norrsken", "description": "Card payments"}


async def test_a_decimal_key_in_base64_is_a_number():
    decimal = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}}
    schema = {"type": "struct", "fields": [{"field": "ID", "type": "bytes", **decimal}]}
    row = {"ID": base64.b64encode((300).to_bytes(2)).decode(), "NAME": "Norrsken"}
    flow = Flow("companies")
    await flow.send(0, connect(row, schema), key=None)
    assert flow.record == {"id": "300", "name": "Norrsken"}


@pytest.mark.parametrize("number", [300, 10**37 + 1])
@pytest.mark.parametrize("form", ["avro", "json"])
async def test_a_key_of_any_scale_and_length_keeps_its_digits(registry, form, number):
    """Oracle's NUMBER and PostgreSQL's NUMERIC are Debezium's VariableScaleDecimal."""
    flow = Flow("companies", schema_registry_url=registry.url)
    key = {"ID": {"scale": 0, "value": number.to_bytes(17)}}
    row = {"ID": msgspec.to_builtins(key["ID"]), "NAME": "Norrsken"}
    encoded = msgspec.json.encode(key)
    if form == "avro":
        schema = record_schema("Key", ID=record_schema("Number", scale="int", value="bytes"))
        encoded = registry.serialize(AvroSerializer, schema, key, "key")
    await flow.send(0, debezium("c", row=row), key=encoded)
    assert flow.record == {"id": str(number), "name": "Norrsken"}
    await flow.send(1, None, key=encoded)
    assert (flow.events[-1], flow.letters) == (None, [])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (b'{"id_source":"crm","id":7}', None),
        (b'{"id_source":"crm","id":7}', debezium("d", {"id": 7})),
        (None, debezium("d", ROW | {"id_source": "crm"})),
    ],
)
async def test_a_delete_spares_the_company_that_another_system_gave_the_same_id(key, value):
    flow = Flow("companies")
    await flow.send(0, ROW)
    await flow.send(1, debezium("c", row=ROW | {"id_source": "crm"}), key=key)
    await flow.send(2, value, key=key)
    sent = [x for x in flow.outputs if x.stream == "companies.enriched"]
    assert ([x.key for x in sent if x.value is None], flow.letters) == ([b"crm:7"], [])


async def test_a_row_that_was_unwrapped_to_plain_json_is_read_as_in_its_envelope():
    flow = Flow("companies")
    row = ROW | {"updated_at": 1_760_000_000_000_000, "Industry": "Finance"}
    await flow.send(0, row, key=KEY)
    await flow.send(1, row | {"name": "Norrsken", "description": UNAVAILABLE}, key=KEY)
    expected = {"id": "7", "name": "Norrsken", "updated_at": "2025-10-09T08:53:20Z"}
    assert (flow.record, flow.letters) == (row | expected, [])


async def test_columns_in_camel_case_are_fields_and_a_colleague_s_address_stays_another_s():
    flow = Flow("registrations")
    row = {"Id": 1, "JobTitle": "CMO", "AssistantEmail": "bo@other.example"}
    await flow.send(0, debezium("c", row=row), key=b'{"Id":1}')
    assert flow.record == {"id": "1", "job_title": "CMO"}
    assert marker("bo@other.example").encode() not in flow.state


async def test_a_joined_id_with_a_missing_part_is_no_id():
    flow = Flow("registrations", column_names={"registrations": {"id": ("show", "badge")}})
    for second in range(2):
        await flow.send(second, {"show": "x", "badge": None, "message": f"hello {second}"})
    assert len({event["key"] for event in flow.events}) == 2


async def test_a_company_that_a_model_failed_on_is_replayed_under_its_joined_id(log):  # noqa: F811
    flow = Flow("companies", column_names={"companies": {"id": ("tenant", "id")}})
    flow.models.failing_word = "boom"
    await flow.send(0, {"tenant": "eu", "id": 7, "name": "boom"})
    await flow.replay(log)
    assert flow.record["id"] == "eu/7"


async def test_a_browser_s_form_is_never_an_envelope_or_a_table_s_row():
    flow = Flow("registrations", column_names={"registrations": {"id": "badge"}})
    form = {"id": "site:1", "message": "hello", "badge": "7"}
    await flow.send(0, form, key=PUBLIC_SEGMENT)
    await flow.send(1, form | {"op": "c", "after": {"id": 7, "message": "x"}}, key=PUBLIC_SEGMENT)
    assert {event["key"] for event in flow.events} == {"site:1"}


async def test_an_address_in_a_registration_s_key_is_in_no_event():
    flow = Flow("registrations")
    row = {"show": "x", "email": "ada@acme.example", "message": "hello"}
    key = b'{"show":"x","email":"ada@acme.example"}'
    await flow.send(0, debezium("c", row=row), key=key)
    await flow.send(1, debezium("u", row=row | {"message": "again"}), key=key)
    assert [event["rev"] for event in flow.events] == [1, 2]
    assert "ada@" not in json.dumps(flow.events)


async def test_a_producer_s_own_key_does_not_make_two_forms_one(registry):
    flow = Flow("registrations", schema_registry_url=registry.url)
    key = registry.serialize(AvroSerializer, record_schema("Key", site="long"), {"site": 1}, "key")
    for second in range(2):
        form = {"message": f"hello {second}"}
        value = registry.serialize(AvroSerializer, record_schema("Form", message="string"), form)
        await flow.deliver(raw(second, key, value))
    assert len({event["key"] for event in flow.events}) == 2


async def test_a_page_whose_address_changes_leaves_the_old_one():
    flow = Flow("pages")
    old = {"id": 1, "url": URL, "text": "Rates rise", "published_at": 20_000}
    await flow.send(0, debezium("c", row=old), key=KEY)
    assert flow.record["published_at"] == "2024-10-04T00:00:00Z"
    await flow.send(1, debezium("u", old, old | {"url": f"{URL}2"}), key=KEY)
    assert [event and event["key"] for event in flow.events] == [URL, None, f"{URL}2"]
    await flow.send(2, debezium("u", None, old | {"text": UNAVAILABLE}), key=KEY)
    assert "REPLICA IDENTITY FULL" in flow.letters[0].cause


async def test_a_registration_takes_its_id_from_the_key_and_keeps_its_address_out_of_events():
    flow = Flow("registrations")
    row = {"Email": "ada@acme.example", "message": "hello"}
    await flow.send(0, debezium("c", row=row), key=b'{"show":"x","badge":12}')
    assert flow.record == {"id": "x/12", "message": "hello"}


async def test_avro_changes_and_tombstones_are_read_through_the_registry(registry, monkeypatch):
    monkeypatch.setenv(schema_registry.CREDENTIALS, "tagwell:secret")
    flow = Flow("companies", schema_registry_url=registry.url)
    key = registry.serialize(AvroSerializer, AVRO_KEY, {"id": 7}, "key")
    value = registry.serialize(AvroSerializer, AVRO_ENVELOPE, debezium("c", row=ROW))
    await flow.deliver(raw(0, key, value))
    assert flow.record == ROW | {"id": "7"}
    await flow.deliver(raw(1, key, None))
    assert (flow.events[-1], flow.letters) == (None, [])
    assert registry.credentials == f"Basic {base64.b64encode(b'tagwell:secret').decode()}"


async def test_avro_s_logical_types_and_framed_json_become_plain_values(registry):
    flow = Flow("companies", schema_registry_url=registry.url)
    schema = record_schema(
        "Company",
        id={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 0},
        name="string",
        updated_at={"type": "long", "logicalType": "timestamp-millis"},
    )
    row = {"id": Decimal(7), "name": "Norrsken", "updated_at": datetime(2025, 1, 2, tzinfo=UTC)}
    binary_key = (7).to_bytes(8)
    await flow.deliver(raw(0, binary_key, registry.serialize(AvroSerializer, schema, row)))
    assert flow.record == {"id": "7", "name": "Norrsken", "updated_at": "2025-01-02T00:00:00Z"}
    framed = registry.serialize(JSONSerializer, {"title": "Company", "type": "object"}, ROW)
    await flow.deliver(raw(1, b"7", framed))
    assert flow.record == ROW | {"id": "7"}


@pytest.mark.parametrize("status", [401, 404, 500, 503])
async def test_input_waits_for_a_registry_that_is_down(registry, monkeypatch, status):
    monkeypatch.setattr(schema_registry, "RETRY_SECONDS", 0.01)
    flow = Flow("companies", schema_registry_url=registry.url)
    value = registry.serialize(AvroSerializer, AVRO_ROW, ROW)
    registry.status = status
    delivery = asyncio.create_task(flow.deliver(raw(0, None, value)))
    await asyncio.to_thread(registry.refused.wait)
    assert flow.intake.decoder.registry.waiting
    registry.status = 200
    await delivery
    assert (flow.record["name"], flow.letters) == ("Norrsken Pay", [])


async def test_a_framed_message_that_can_t_be_read_is_a_dead_letter_with_its_bytes(registry):
    value = registry.serialize(AvroSerializer, AVRO_ROW, ROW)
    registry.schemas.append({"schema": 'syntax = "proto3";', "schemaType": "PROTOBUF"})
    gone = {"name": "Gone", "subject": "gone", "version": 1}
    registry.schemas.append({"schema": '"Gone"', "references": [gone]})
    causes = {
        b"\0\0\0\0\3..": "one that it refers to",
        value[:9]: "does not fit",
        b"\0\0\0\0\2..": "PROTOBUF",
        b"\0\0\0\0\7..": "no schema 7",
    }
    flow = Flow("companies", schema_registry_url=registry.url)
    await flow.deliver(*(raw(second, None, bad) for second, bad in enumerate(causes)))
    assert [causes[letter.value] in letter.cause for letter in flow.letters] == [True] * 4
    flow.restart()
    await flow.deliver(raw(9, None, value))
    assert "streams.schema_registry_url" in flow.letters[-1].cause


async def test_on_kafka_confluent_s_messages_outwait_the_registry_and_arrive_in_order(
    broker, home, registry, monkeypatch
):
    monkeypatch.setattr(schema_registry, "RETRY_SECONDS", 0.01)
    flow = Flow("companies", schema_registry_url=registry.url)
    key = registry.serialize(AvroSerializer, AVRO_KEY, {"id": 7}, "key")
    json_schema = {"title": "Company", "type": "object"}
    values = [
        registry.serialize(AvroSerializer, AVRO_ENVELOPE, debezium("c", row=ROW)),
        registry.serialize(AvroSerializer, AVRO_ENVELOPE, debezium("d", ROW)),
        None,
        registry.serialize(JSONSerializer, json_schema, ROW | {"name": "Norrsken"}),
    ]
    registry.status = 503
    with Stack(home, broker, kafka={"partitions": 1}) as stack:
        async with open_log(stack.home, None) as kafka, asyncio.TaskGroup() as group:
            producer = Producer({"bootstrap.servers": broker.address, "log_level": 2})
            for value in values:
                producer.produce(kafka.cluster.topic("companies"), value, key)
            assert producer.flush(60) == 0
            intake = group.create_task(IntakeRunner(kafka, flow.intake, "companies").run())
            assert await asyncio.to_thread(registry.refused.wait, 120)
            assert await kafka.waiting("companies") == {0: 4}
            registry.status = 200
            await kafka.handled("companies")
            intake.cancel()
            assert await kafka.end_offsets("dead-letters") == {0: 0}
            async for message in kafka.read("internal.companies"):
                await flow.route([Output("internal.companies", message.key, message.value)])
    names = [event and event["record"]["name"] for event in flow.events]
    assert names == ["Norrsken Pay", None, "Norrsken"]
