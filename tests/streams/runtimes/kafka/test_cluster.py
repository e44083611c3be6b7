"""Topics, other people's producers, and SASL over TLS, on a real broker."""

import base64
import json
import subprocess
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
import yaml
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from confluent_kafka import Producer

from tagwell_core.errors import TagwellError
from tagwell_streams.dead_letters import dead_letter, open_letters
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.runtimes.kafka import admin as topic_admin
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.log import KafkaLog
from tagwell_streams.settings import KafkaSettings, SaslSettings
from tagwell_streams.topics import MIB, TOPICS
from tests.stack import Broker, Stack, free_port, wait_for


class TokenHandler(BaseHTTPRequestHandler):
    """Grants unsigned tokens, which Kafka's validator for development takes."""

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        claims = {"sub": "tagwell", "scope": form["scope"], "exp": int(time.time()) + 600}
        parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
        token = "".join(base64.urlsafe_b64encode(x).decode().rstrip("=") + "." for x in parts)
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic "))
        self.send_response(200 if login == b"tagwell:secret" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token, "expires_in": "600"}).encode())


@pytest.fixture
def token_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


async def create(broker, *topics):
    admin = AIOKafkaAdminClient(bootstrap_servers=broker.address)
    await admin.start()
    await admin.create_topics(list(topics))
    await admin.close()


async def test_topics_that_could_lose_events_are_refused_by_name(broker):
    await create(
        broker,
        NewTopic("odd.pages.enriched", 1, 1),
        NewTopic("odd.dead-letters", 1, 1, topic_configs={"retention.ms": "-1"}),
        NewTopic("odd.internal.pages", 2, 1),
        NewTopic("odd.companies", 1, 1, topic_configs={"cleanup.policy": "compact"}),
    )
    with pytest.raises(TagwellError) as refusal:
        async with KafkaLog.open(Cluster(broker.address, KafkaSettings(prefix="odd."))):
            pass

    message = str(refusal.value)
    assert "odd.pages.enriched has cleanup.policy=delete, not compact" in message
    assert "odd.dead-letters has retention.ms=-1" in message
    assert "odd.dead-letters has max.message.bytes" in message
    assert "odd.internal.pages has 2 partitions, but its state has 6" in message
    assert "odd.companies" not in message


async def test_a_retention_that_could_lose_a_backlog_gets_a_warning(broker, caplog):
    await create(
        broker,
        NewTopic("short.pages", 1, 1, topic_configs={"retention.ms": "3600000"}),
        NewTopic("short.labels", 1, 1, topic_configs={"retention.bytes": "1000000"}),
    )
    async with KafkaLog.open(Cluster(broker.address, KafkaSettings("", "short.", partitions=1))):
        pass
    assert "short.pages has retention.ms=3600000, less than 14 days" in caplog.text
    assert "short.labels has retention.bytes=1000000" in caplog.text
    assert "short.companies" not in caplog.text


def test_any_codec_key_or_transaction_of_a_producer_is_read_rightly(broker, needs, served, home):
    needs("kcat")
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]

    def company(key):
        return json.dumps({"id": key, "name": "A name that is worth compressing " * 20}).encode()

    async def transact(log):
        producer = AIOKafkaProducer(bootstrap_servers=broker.address, transactional_id=topic)
        async with producer:
            await producer.begin_transaction()
            await producer.send_and_wait(topic, company("aborted"))
            await producer.abort_transaction()
            async with producer.transaction():
                await producer.send_and_wait(topic, company("committed"))

    with Stack(home, broker, model_server_url=served.url) as stack:
        topic = stack.prefix + "companies"
        stack.on_log(transact)
        for codec in codecs:
            kcat = ["kcat", "-P", "-b", broker.address, "-t", topic, "-z", codec]
            subprocess.run(kcat, input=company(codec), check=True)
            producer = Producer({"bootstrap.servers": broker.address, "compression.type": codec})
            for key in (f"keyed {codec}", None):
                producer.produce(topic, company(f"keyed {codec}"), key)
            assert not producer.flush(60)
        stack.start("worker")

        stack.settle()
        keys = [event["key"] for event in stack.events("companies.enriched")]
        assert sorted(keys) == sorted([*codecs, *(f"keyed {x}" for x in codecs), "committed"])


@pytest.mark.kafka
def test_a_worker_runs_with_scram_or_oauth_over_tls(needs, served, tmp_path, token_server):
    needs("java", "mvn", "openssl")
    key, certificate, both = (tmp_path / f"{name}.pem" for name in ("key", "certificate", "both"))
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=kafka -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    both.write_text(key.read_text() + certificate.read_text())
    broker, secure = Broker(tmp_path / "kafka", "--scram", "tagwell:secret"), free_port()
    listeners = f"PLAINTEXT://127.0.0.1:{broker.port},SASL_SSL://127.0.0.1:{secure}"
    for setting in [
        f"listeners={listeners},CONTROLLER://127.0.0.1:{broker.controller_port}",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms=SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config="
        "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
        'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";',
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config="
        "org.apache.kafka.common.security.scram.ScramLoginModule required;",
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={both}",
    ]:
        broker.options += ["--set", setting]
    kafka = {
        "servers": f"127.0.0.1:{secure}",
        "sasl": {"username": "tagwell"},
        "tls": {"ca_file": str(certificate)},
    }
    home = tmp_path / "home"
    with broker, Stack(home, broker, model_server_url=served.url, kafka=kafka) as stack:
        right = {"TAGWELL_KAFKA_PASSWORD": "secret"}
        worker = stack.start("worker", **right)
        stack.run("send", "registrations", "-", input='{"country": "Peru"}', **right)
        tail = stack.start("tail", "registrations.enriched", "--follow", **right)
        wait_for(lambda: '"id":"PE"' in stack.logs(), what="the enriched event")
        tail.kill()

        wrong = stack.run("status", check=False, TAGWELL_KAFKA_PASSWORD="wrong")
        assert wrong.returncode == 1
        assert "kafka.sasl" in wrong.stderr

        def use_oauth(scope):
            settings = yaml.safe_load(stack.home.settings_file.read_text())
            settings["kafka"]["sasl"] |= {
                "mechanism": "OAUTHBEARER",
                "token_url": token_server,
                "scope": scope,
            }
            stack.home.settings_file.write_text(yaml.safe_dump(settings))

        worker.terminate()
        worker.wait()
        use_oauth("kafka")
        stack.start("worker", **right)
        stack.run("send", "registrations", "-", input='{"country": "Chad"}', **right)
        tail = stack.start("tail", "registrations.enriched", "--follow", **right)
        wait_for(lambda: '"id":"TD"' in stack.logs(), what="the event, by OAuth")
        tail.kill()
        wrong = stack.run("status", check=False, TAGWELL_KAFKA_PASSWORD="wrong")
        assert "token_url gave no token (HTTP 401)" in wrong.stderr
        use_oauth("other")
        assert "Can't use Kafka" in stack.run("status", check=False, **right).stderr


def test_a_token_for_msk_is_signed_with_the_machine_s_aws_credentials(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "KEYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    sasl = SaslSettings(mechanism="OAUTHBEARER", aws_region="eu-west-1")
    token = Cluster("127.0.0.1:9098", KafkaSettings(sasl=sasl)).token_provider.current()
    assert b"X-Amz-Credential=KEYID" in base64.urlsafe_b64decode(f"{token}==")


async def test_a_managed_broker_s_limits_are_kept_to_and_named(broker, monkeypatch):
    create_topics = AIOKafkaAdminClient.create_topics

    async def under_policy(admin, topics, **options):
        """Refuses what a serverless cluster does. A real policy would be a Java class."""

        def is_allowed(topic):
            config = topic.topic_configs
            fixed = {"segment.ms", "min.insync.replicas"}
            return not fixed & config.keys() and int(config["max.message.bytes"]) <= 8 * MIB

        response = await create_topics(admin, list(filter(is_allowed, topics)), **options)
        response.topic_errors += [(x.name, 44, "Not allowed.") for x in topics if not is_allowed(x)]
        return response

    monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", under_policy)
    with pytest.raises(TagwellError, match=r"Not allowed.*kafka\.max_message_mib"):
        async with KafkaLog.open(Cluster(broker.address, KafkaSettings("", "small.", 1))):
            pass
    settings = KafkaSettings("", "small.", 1, max_message_mib=8)
    async with KafkaLog.open(Cluster(broker.address, settings)) as log:
        sizes, segments = log.unkept_promises
        assert "over about 6 MiB" in sizes
        assert "segment.ms is 7 days" in segments

        bad = Message(Origin("pages", 0, 0), datetime.now(UTC), None, b"x" * 7 * MIB)
        await log.append([dead_letter("pages", bad, "not valid JSON")])
        await log.append([Output("pages", b"a", b"x" * size * MIB) for size in (7, 9)])
        assert [len(message.value) async for message in log.read("pages")] == [7 * MIB]
        letters = [(x.cause[:9], x.truncated) async for x in open_letters(log)]
        assert letters == [("not valid", True), ("too large", True)]


def test_a_broker_that_hides_the_compaction_lag_is_named():
    cluster = Cluster("127.0.0.1:9092", KafkaSettings())
    configs = {stream: topic_admin.topic_config(cluster, stream) for stream in TOPICS}
    described = {stream: topic_admin.TopicDescription(1, configs[stream], {}) for stream in TOPICS}
    assert not list(topic_admin.unkept_promises(cluster, described))
    del configs["profiles"][topic_admin.COMPACTION_LAG]
    [promise] = topic_admin.unkept_promises(cluster, described)
    assert "forgotten values can stay" in promise


def test_a_password_travels_over_tls_unless_the_settings_say_otherwise():
    def protocol(**settings):
        kafka = KafkaSettings(sasl=SaslSettings("tagwell"), **settings)
        return Cluster("127.0.0.1:9092", kafka, "secret").client_options()["security_protocol"]

    assert protocol() == "SASL_SSL"
    assert protocol(tls=False) == "SASL_PLAINTEXT"


def test_an_absent_broker_is_an_error_that_names_it(tagwell):
    address = f"127.0.0.1:{free_port()}"
    done = tagwell("tail", "pages.enriched", "--kafka", address, check=False)
    assert done.returncode == 1
    assert f"Can't use Kafka at {address}" in done.stderr
    assert "Traceback" not in done.stderr
