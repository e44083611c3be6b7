import json

from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.serving.protocol import ServerMetadata


def serve(monkeypatch, **metadata):
    async def describe(_):
        return ServerMetadata(cards=[], **metadata)

    monkeypatch.setattr(RemoteModels, "describe", describe)


def test_status_names_the_engine_on_a_gpu(run, monkeypatch):
    serve(monkeypatch, device="cuda", engine="torch", precision="float16")

    shown = run("status").stdout

    assert "up on cuda (torch, float16)" in shown
    assert "not used" not in shown


def test_status_says_why_a_gpu_is_not_used(run, monkeypatch):
    serve(monkeypatch, device="cpu", unused_gpu="its driver is too old")

    assert "GPU           not used: its driver is too old" in run("status").stdout
    server = json.loads(run("status", "--json").stdout)["model_server"]
    assert (server["engine"], server["unused_gpu"]) == ("onnx", "its driver is too old")


def test_status_does_not_call_a_lost_server_up(run, monkeypatch):
    async def servers_down(_):
        return ["http://a.example"]

    serve(monkeypatch, device="cpu")
    monkeypatch.setattr(RemoteModels, "servers_down", servers_down)
    monkeypatch.setenv("TAGWELL_MODEL_SERVER_URL", "http://a.example,http://b.example")

    shown = run("status").stdout

    assert "up on cpu (http://b.example)" in shown
    assert "not running (http://a.example)" in shown
