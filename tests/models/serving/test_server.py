"""The server and its client, over real HTTP, with a model whose timing and faults a test sets."""

import asyncio
import os
import subprocess
import sys
import threading
import weakref

import aiohttp
import msgspec
import numpy as np
import pytest
from aiohttp import web
from tritonclient.http import aio as triton

from tagwell_core.errors import TagwellError
from tagwell_core.store import s3 as s3_store
from tagwell_core.store.locations import open_store
from tagwell_models import predictors
from tagwell_models.backends.device_placement import Placement
from tagwell_models.interface import RecognisedText
from tagwell_models.registry import Manifest, Registry
from tagwell_models.results import EntityResult, Failure, FoundEntity
from tagwell_models.serving import (
    http_client,
    metrics,
    model_cache,
    protocol,
    request_queue,
    server,
)
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.serving.in_process import LocalModels
from tagwell_models.serving.server import create_app
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tests.stack import until

PAGE = "word " * 4000


def echo(text, model):
    return EntityResult((FoundEntity(str(text), model, "MISC", False, ()),))


class Echo:
    def __init__(self, stack, model):
        self.stack, self.model = stack, model

    def predict(self, texts):
        self.stack.batches.append(list(texts))
        self.stack.gate.wait()
        if self.stack.broken or "poison" in texts:
            raise RuntimeError("crashed")
        return [echo(text, self.model) for text in texts]


class Stack:
    def __init__(self, root):
        self.registry = Registry(root)
        self.batches, self.loads, self.unloadable = [], [], set()
        self.gate = threading.Event()
        self.gate.set()
        self.broken = False
        self.port = 0

    def load(self, folder, manifest, settings):
        self.loads.append(manifest.card.model)
        if manifest.card.model in self.unloadable:
            raise OSError("no such file")
        return Echo(self, manifest.card.model)

    def promote(self, name):
        with self.registry.draft() as draft:
            manifest = Manifest(name=name, kind="echo", identity=draft.name, taxonomy="t")
            manifest = self.registry.publish(draft, manifest, Taxonomy([Label("a", "A")]))
        self.registry.promote(name, manifest.version)
        return manifest.card

    async def start(self, token=None, threads=1):
        app = create_app(self.registry, ModelSettings(threads=threads), ["pages", "forms"], token)
        self.runner = web.AppRunner(app)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", self.port).start()
        self.port = self.runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}"

    async def stop(self):
        await self.runner.cleanup()

    async def call(self, path, **options):
        method = "POST" if options.keys() & {"json", "data"} else "GET"
        async with aiohttp.request(method, self.url + path, **options) as response:
            return response.status, await response.json()

    async def infer(self, name, texts):
        return await self.call(f"/v2/models/{name}/infer", json=request(texts))


def request(texts, **changes):
    tensor = {"name": "text", "datatype": "BYTES", "shape": [len(texts)], "data": texts}
    return {"id": "7", "inputs": [tensor | changes]}


def queued(name):
    return metrics.REGISTRY.get_sample_value("tagwell_model_queued_texts", {"model": name})


@pytest.fixture
async def stack(tmp_path, monkeypatch):
    stack = Stack(tmp_path / "registry")
    monkeypatch.setitem(predictors.LOADERS, "echo", "tagwell_models.predictors:load_echo")
    monkeypatch.setattr(predictors, "load_echo", stack.load, raising=False)
    monkeypatch.setattr(model_cache, "RETRY_SECONDS", 0.2)
    monkeypatch.setattr(http_client, "LIVE_SECONDS", 0.05)
    stack.pages, stack.forms = stack.promote("pages"), stack.promote("forms")
    await stack.start()
    yield stack
    stack.gate.set()
    await stack.stop()


@pytest.fixture
async def client(stack):
    async with RemoteModels(stack.url) as client:
        yield client


@pytest.mark.parametrize("model", ["/v2/models/forms", "/v2/models/forms/versions/1"])
async def test_speaks_the_open_inference_protocol(stack, model):
    assert await stack.call("/v2/health/live") == (200, {"live": True})
    assert await stack.call(f"{model}/ready") == (200, {"name": "forms", "ready": True})
    _, metadata = await stack.call(model)
    assert metadata["inputs"] == [{"name": "text", "datatype": "BYTES", "shape": [-1]}]
    assert (metadata["versions"], metadata["card"]) == (["1"], msgspec.to_builtins(stack.forms))
    result = msgspec.json.encode(echo("é", "forms@1")).decode()
    output = {"name": "result", "datatype": "BYTES", "shape": [1], "data": [result]}
    assert await stack.call(f"{model}/infer", json=request([["é"]], shape=[1, 1])) == (
        200,
        {"id": "7", "model_name": "forms", "model_version": "1", "outputs": [output]},
    )


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"data": b"{"}, 400, "not a valid inference request"),
        ({"json": request([1])}, 400, "Expected `str"),
        ({"json": request(["a"], name="other")}, 400, "named 'text'"),
        ({"json": request(["a"], shape=[2])}, 400, "shape"),
        ({"json": request(["a"] * 1025)}, 413, "1,024 texts"),
        ({"json": request(["a"]) | {"parameters": {"identity": "x"}}}, 409, "another model"),
        ({"json": request(["a"]), "headers": {"Host": "other.example"}}, 403, "localhost"),
    ],
)
async def test_a_bad_request_is_refused_with_its_cause(stack, options, status, cause):
    found, answer = await stack.call("/v2/models/forms/infer", **options)
    assert (found, stack.batches) == (status, [])
    assert cause in answer["error"]


async def test_size_limits_are_enforced(stack, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_TEXT_CHARACTERS", 100)
    monkeypatch.setattr(protocol, "MAX_REQUEST_BYTES", 1000)
    assert (await stack.infer("forms", ["a" * 100]))[0] == 200
    assert (await stack.infer("forms", ["a" * 101]))[0] == 413
    assert (await stack.infer("forms", ["a" * 100] * 11))[0] == 413


async def test_a_token_guards_all_but_health(stack):
    await stack.stop()
    await stack.start(token="sécret")
    assert (await stack.call("/v2/health/live"))[0] == 200
    assert (await stack.call("/metrics"))[0] == 401
    async with (
        RemoteModels(stack.url, "wrong") as wrong,
        RemoteModels(stack.url, "sécret") as right,
    ):
        with pytest.raises(TagwellError, match="token"):
            await wrong.live("forms")
        assert await right.live("forms") == stack.forms


async def test_an_unknown_model_is_an_error_and_no_wait(stack, client):
    for models in client, LocalModels(stack.registry, ModelSettings()):
        with pytest.raises(TagwellError, match="forms, pages"):
            await models.live("other")


async def test_form_values_overtake_a_backlog_of_pages(stack):
    stack.gate.clear()
    pages = asyncio.create_task(stack.infer("pages", [PAGE] * 20))
    await until(lambda: stack.batches)
    forms = [asyncio.create_task(stack.infer("forms", ["CEO"])) for _ in range(3)]
    await until(lambda: queued("forms") == 3)
    stack.gate.set()
    await asyncio.gather(pages, *forms)
    assert stack.batches == [[PAGE], ["CEO"] * 3, *[[PAGE]] * 19]


async def test_each_thread_takes_a_batch_and_the_answers_keep_their_order(stack, client):
    await stack.stop()
    await stack.start(threads=2)
    stack.gate.clear()
    texts = [f"{n} {PAGE}" for n in range(5)]
    answers = asyncio.create_task(client.infer(stack.pages, texts))
    await until(lambda: len(stack.batches) == 2)
    stack.gate.set()
    assert await answers == [echo(text, "pages@1") for text in texts]


async def test_a_full_queue_refuses_only_its_own_model(stack, client, monkeypatch):
    monkeypatch.setattr(request_queue, "QUEUE_TOKENS", 5000)
    stack.gate.clear()
    backlog = asyncio.create_task(stack.infer("pages", [PAGE] * 3))
    await until(lambda: stack.batches)
    assert (await stack.infer("pages", [PAGE]))[0] == 429
    patient = asyncio.create_task(client.infer(stack.pages, ["late"]))
    form = asyncio.create_task(stack.infer("forms", ["CEO"]))
    await until(lambda: client.waiting and queued("forms") == 1)
    stack.gate.set()
    assert await patient == [echo("late", "pages@1")]
    assert [(await backlog)[0], (await form)[0]] == [200, 200]


async def test_an_abandoned_request_is_not_inferred(stack, client):
    stack.gate.clear()
    first = asyncio.create_task(client.infer(stack.forms, ["first"]))
    await until(lambda: stack.batches)
    abandoned = asyncio.create_task(client.infer(stack.forms, ["abandoned"]))
    await until(lambda: queued("forms") == 1)
    abandoned.cancel()
    await until(lambda: sum(c.transport is not None for c in stack.runner.server.connections) == 1)
    stack.gate.set()
    await first
    assert await client.infer(stack.forms, ["last"]) == [echo("last", "forms@1")]
    assert stack.batches == [["first"], ["last"]]


async def test_promotions_fail_no_request_and_old_versions_still_answer(stack, client):
    async def traffic():
        seen = set()
        while 7 not in seen:
            card = await client.live("forms")
            assert await client.infer(card, ["a"]) == [echo("a", card.model)]
            seen.add(card.version)

    await until(lambda: "forms@1" in stack.loads)
    running = asyncio.gather(traffic(), traffic())
    for version in range(2, 8):
        stack.promote("forms")
        await until(lambda v=version: f"forms@{v}" in stack.loads)
    await running
    assert await client.infer(stack.forms, ["a"]) == [echo("a", "forms@1")]
    assert stack.loads.count("forms@1") == 2, "it left memory, and came back on demand"
    assert stack.loads.count("pages@1") == 1
    assert (await client.taxonomy(stack.forms))["a"].name == "A"


async def test_a_large_version_leaves_memory_before_the_next_one_loads(stack, client, monkeypatch):
    def load(folder, manifest, settings):
        in_memory.append(len(predictors_alive))
        predictor = stack.load(folder, manifest, settings)
        predictors_alive.add(predictor)
        return predictor

    in_memory = []
    predictors_alive = weakref.WeakSet()
    await until(lambda: len(stack.loads) == 2)
    monkeypatch.setattr(model_cache, "LARGE_VERSION_BYTES", 0)
    monkeypatch.setattr(predictors, "load_echo", load)
    for _ in range(3):
        card = stack.promote("forms")
        assert await client.infer(card, ["a"]) == [echo("a", card.model)]
    assert in_memory == [0, 0, 0]


async def test_the_server_says_where_it_runs_and_refuses_a_cpus_identity(stack, monkeypatch):
    with stack.registry.draft() as draft:
        (draft / "tokenizer.json").touch()
        (draft / "model.safetensors").touch()
        manifest = Manifest(name="forms", kind="echo", identity="int8", taxonomy="t")
        on_cpu = stack.registry.publish(draft, manifest, None).card
    stack.registry.promote("forms", on_cpu.version)
    await stack.stop()
    monkeypatch.setattr(server, "choose_placement", lambda _: Placement("cuda", "torch", "float16"))
    await stack.start()
    async with RemoteModels(stack.url) as models:
        on_gpu = await models.live("forms")
        assert models.on_gpu
        assert (await models.describe()).precision == "float16"
        assert await models.infer(on_gpu, ["a"]) == [echo("a", "forms@2")]
        with pytest.raises(TagwellError, match="another precision"):
            await models.infer(on_cpu, ["a"])


async def test_an_unused_gpu_is_logged_and_reported(stack, monkeypatch, caplog):
    await stack.stop()
    monkeypatch.setattr(server, "choose_placement", lambda _: Placement(unused_gpu="no driver"))
    await stack.start()
    assert "GPU is not used: no driver" in caplog.text
    assert (await stack.call("/v2"))[1]["unused_gpu"] == "no driver"


async def test_a_version_that_does_not_load_is_unavailable_until_repaired(stack, client):
    stack.unloadable.add("forms@2")
    card = stack.promote("forms")
    status, answer = await stack.infer("forms", ["a"])
    assert status == 503 and "forms@2 does not load" in answer["error"]
    assert (await stack.call("/v2/health/ready"))[0] == 503
    assert (await stack.infer("pages", ["a"]))[0] == 200
    stack.unloadable.clear()
    assert await client.infer(card, ["a"]) == [echo("a", "forms@2")]
    assert (await stack.call("/v2/health/ready"))[0] == 200


async def test_a_text_that_crashes_the_model_fails_alone(stack, client):
    for models in client, LocalModels(stack.registry, ModelSettings()):
        assert await models.infer(stack.forms, ["a", "poison", "b"]) == [
            echo("a", "forms@1"),
            Failure("RuntimeError: crashed"),
            echo("b", "forms@1"),
        ]


async def test_a_fault_of_the_whole_model_blames_no_text(stack, client):
    stack.broken = True
    assert (await stack.infer("forms", ["a"]))[0] == 503
    with pytest.raises(TagwellError, match="any text"):
        await LocalModels(stack.registry, ModelSettings()).infer(stack.forms, ["a"])
    call = asyncio.create_task(client.infer(stack.forms, ["a"]))
    await until(lambda: client.waiting)
    stack.broken = False
    assert await call == [echo("a", "forms@1")]


async def test_the_client_waits_out_an_outage_and_logs_it_once(stack, client, caplog):
    assert await client.live("forms") == stack.forms
    assert (await client.describe()).cards == [stack.forms, stack.pages]
    await stack.stop()
    calls = [asyncio.create_task(client.infer(stack.forms, [text])) for text in "abc"]
    await until(lambda: client.waiting)
    await until(lambda: client._waiters == 3 and not client._fresh)
    assert await client.live("forms") == stack.forms
    assert await client.describe() is None
    calls.pop().cancel()
    await stack.start()
    assert await asyncio.gather(*calls) == [[echo(text, "forms@1")] for text in "ab"]
    assert not client.waiting
    assert caplog.text.count("Waiting for the model server") == 1


async def test_a_call_past_the_limits_of_one_request_is_split(stack, client):
    texts = [*map(str, range(1100)), *["語" * 200_000] * 30]
    assert await client.infer(stack.pages, texts) == [echo(text, "pages@1") for text in texts]
    results = await client.infer(stack.pages, ["a" * 1_000_001, "a", "\ud800"])
    assert [type(result) for result in results] == [Failure, EntityResult, Failure]


async def test_metrics_count_texts_and_refusals(stack):
    def count(name, **labels):
        return metrics.REGISTRY.get_sample_value(f"tagwell_model_{name}_total", labels) or 0

    texts, refusals = count("texts", model="forms"), count("refusals", status="404")
    await stack.infer("forms", ["a", "b"])
    await stack.infer("other", ["a"])
    assert count("texts", model="forms") == texts + 2
    assert count("refusals", status="404") == refusals + 1
    async with aiohttp.request("GET", f"{stack.url}/metrics") as response:
        assert 'tagwell_model_batch_size_count{model="forms"}' in await response.text()


def test_metrics_add_up_across_processes(tmp_path):
    code = (
        "from tagwell_models.serving import metrics as m; m.TEXTS.labels('a').inc(2);"
        "m.QUEUED.labels('a').set(5); print(m.exposition().decode())"
    )
    environment = {**os.environ, "PROMETHEUS_MULTIPROC_DIR": str(tmp_path)}
    for _ in range(2):
        shown = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert 'tagwell_model_texts_total{model="a"} 4.0' in shown
    assert 'tagwell_model_queued_texts{model="a"} 5.0' in shown


async def test_an_earlier_recognition_reaches_the_model_with_its_text(stack):
    async with RemoteModels(stack.url) as models:
        await models.infer(stack.pages, [RecognisedText.of("a", "spans"), "b"])
    [batch] = stack.batches
    assert [getattr(text, "recognition", None) for text in batch] == ["spans", None]


async def test_a_server_that_lags_does_not_take_a_worker_back(stack):
    pointer = stack.registry.root / "pages/live.json"
    old, second = pointer.read_bytes(), stack.promote("pages")
    async with RemoteModels(stack.url) as models:
        assert await models.live("pages") == second
        new = pointer.read_bytes()
        pointer.write_bytes(old)
        await until(lambda: not models._fresh)
        assert await models.live("pages") == second
        pointer.write_bytes(new)
        stack.registry.rollback("pages")
        await until(lambda: not models._fresh)
        assert await models.live("pages") == stack.pages


@pytest.mark.parametrize("binary", [True, False])
async def test_tritons_client_can_call_it(stack, binary):
    texts = ["ICU nurse", "", "Geschäftsführer"]
    tensor = triton.InferInput("text", [len(texts)], "BYTES")
    tensor.set_data_from_numpy(np.array(texts, dtype=object), binary_data=binary)
    async with triton.InferenceServerClient(f"127.0.0.1:{stack.port}") as client:
        assert await client.is_server_live()
        assert await client.is_model_ready("forms")
        assert (await client.get_model_metadata("forms"))["inputs"][0]["name"] == "text"
        results = (await client.infer("forms", [tensor], model_version="1")).as_numpy("result")
    assert list(map(http_client.RESULT.decode, results)) == [echo(x, "forms@1") for x in texts]


@pytest.mark.slow
async def test_a_model_that_the_caller_heard_of_first_is_not_denied(s3, tmp_path, monkeypatch):
    monkeypatch.setattr(s3_store, "POLL_SECONDS", 3600)
    trainer, serving = (Stack(open_store(s3.url, tmp_path / name)) for name in "ab")
    await serving.start()
    for path in ("/v2/models/new", "/v2/models/new/versions/2"):
        await asyncio.to_thread(trainer.promote, "new")
        assert (await serving.call(path))[0] == 200
    assert (await serving.call("/v2/models/none"))[0] == 404
    with s3.outage():
        assert (await serving.call("/v2/models/none"))[0] == 503
    await serving.stop()
