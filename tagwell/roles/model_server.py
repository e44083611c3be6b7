"""The model server role: builds the models that are due, and serves the live versions."""

import asyncio
import logging
import os

from tagwell.config.connections import check_store_if_reachable, token
from tagwell.config.home import Home
from tagwell.config.live_tasks import WrittenTasks
from tagwell.config.task_sync import TaskLocked
from tagwell.reporting import Reporter
from tagwell.roles.lifecycle import check_host, listening
from tagwell_core.errors import TagwellError
from tagwell_core.memory import release_memory
from tagwell_core.store.base import LockLost, StoreUnavailable
from tagwell_models.tasks import Task

logger = logging.getLogger(__name__)
FOLLOW_SECONDS = 1.0
Sources = dict[str, tuple[Task, int | None]]
"""Each task's settings, and when its taxonomy file was last changed."""


async def run_model_server(home: Home, host: str) -> None:
    """Serve until cancelled. An unsafe host is refused before the slow imports and builds."""
    check_host(host)
    await check_store_if_reachable(home, os.environ.get("TAGWELL_KAFKA"))
    from tagwell.services.bootstrap_models import ENTITY_MODELS, ensure_models
    from tagwell_models.serving.server import create_app

    settings = home.settings
    names = [*settings.tasks, *ENTITY_MODELS]
    built_from = _sources(home)
    await asyncio.to_thread(ensure_models, home, names)
    release_memory()
    app = create_app(home.registry, settings.models, names, token())
    async with listening(app, host, [settings.ports.model_server]) as url:
        logger.info("The model server is at %s.", url)
        await _follow_edits(home, built_from)


async def _follow_edits(home: Home, built_from: Sources) -> None:
    """Rebuild a task's model once its settings or its taxonomy file have changed and settled."""
    from tagwell.services.tasks import follow_files

    written = WrittenTasks(home)
    seen = built_from
    while True:
        await asyncio.sleep(FOLLOW_SECONDS)
        # The other settings stay, so a new encoder still waits for a restart of every role.
        home = home.with_tasks(written.current())
        before = seen
        seen = _sources(home)
        for name, source in seen.items():
            if source == built_from.get(name) or source != before.get(name):
                continue
            try:
                await asyncio.to_thread(follow_files, home, name, Reporter())
            except (TaskLocked, LockLost, StoreUnavailable):
                continue
            except (TagwellError, OSError) as error:
                logger.error("The edit of %s is not in use: %s", name, error)
            built_from = built_from | {name: source}
            release_memory()


def _sources(home: Home) -> Sources:
    store = home.store
    return {
        name: (task, store.modified_at(home.taxonomy_key(task)))
        for name, task in home.settings.tasks.items()
    }
