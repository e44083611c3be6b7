import numpy as np
import pytest
from aiohttp.test_utils import TestServer

from tagwell_core.errors import TagwellError
from tagwell_models.backends.onnx_session import OnnxBackend
from tagwell_models.embedder import Embedder
from tagwell_models.encoders import recent_pages
from tagwell_models.encoders.loading import base_encoder
from tagwell_models.registry import Registry
from tagwell_models.serving.crash_isolation import Outage
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.serving.server import create_app
from tagwell_models.settings import ModelSettings

pytestmark = pytest.mark.models

SETTINGS = ModelSettings(device="cpu", multilingual_encoder=None)
TEXTS = ["Tolls rise\nThe bridge will cost more to cross from May.", "Owls hunt at night.", ""]


async def test_the_server_embeds_as_a_command_does_and_only_in_its_own_space(tmp_path):
    server = TestServer(create_app(Registry(tmp_path), SETTINGS, []))
    await server.start_server()
    async with RemoteModels(str(server.make_url(""))) as models:
        for kind in ("pages", "phrases"):
            results = await models.embed(SETTINGS.embedding_space, TEXTS, kind)
            found = [np.frombuffer(result.vector, "<f2") for result in results]
            np.testing.assert_allclose(found, Embedder(SETTINGS)(TEXTS, kind), atol=0.001)
        with pytest.raises(TagwellError, match="other encoders"):
            await models.embed(ModelSettings().embedding_space, TEXTS, "pages")
        await server.close()
        with pytest.raises(Outage):
            await models.embed(SETTINGS.embedding_space, TEXTS, "phrases")


def test_a_remembered_page_is_not_encoded_again(monkeypatch):
    texts = ["The ferry to the islands now sails twice a day."]
    kept = np.eye(1, 384, dtype=np.float32)
    recent_pages.remember(base_encoder(SETTINGS).spec, texts, kept)
    monkeypatch.setattr(OnnxBackend, "forward", None)
    np.testing.assert_array_equal(Embedder(SETTINGS)(texts, "pages"), kept)
