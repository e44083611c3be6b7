"""The model server role: builds any missing model, then serves the live versions over HTTP."""

import asyncio
import logging

from tagwell.config.connections import token
from tagwell.config.home import Home
from tagwell.roles.lifecycle import check_host, listening
from tagwell_core.memory import release_memory

logger = logging.getLogger(__name__)


async def run_model_server(home: Home, host: str) -> None:
    """Serve until cancelled. An unsafe host is refused before the slow imports and builds."""
    check_host(host)
    from tagwell.services.bootstrap_models import ENTITY_MODELS, ensure_models
    from tagwell_models.serving.server import create_app

    settings = home.settings
    names = [*settings.tasks, *ENTITY_MODELS]
    await asyncio.to_thread(ensure_models, home, names)
    release_memory()
    app = create_app(home.registry, settings.models, names, token())
    async with listening(app, host, [settings.ports.model_server]) as url:
        logger.info("The model server is at %s.", url)
        await asyncio.Future()
