"""Runs the Python API's calls on an event loop of its own, and keeps the models loaded."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tagwell.api.types import Event, Prediction
from tagwell.config.home import Home
from tagwell.readers.rows import Row
from tagwell.reporting import Reporter
from tagwell.services.bootstrap_models import OnDemandModels
from tagwell.services.enrich import open_workspace
from tagwell.services.enrich_objects import enrich_objects, object_columns
from tagwell.services.predict import predict_rows

T = TypeVar("T")
Folder = str | PathLike[str] | None


class _KeptModels(OnDemandModels):
    def serves(self, home: Home) -> bool:
        return (home.path, home.settings.models) == (self._home.path, self._home.settings.models)

    def refresh(self, home: Home) -> None:
        """Look up the live versions again, since a task may have been edited or trained."""
        self._home = home
        self._built.clear()


class Session:
    """Runs one call at a time. The caller's thread waits, whether or not it has an event loop."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._models: _KeptModels | None = None

    def events(
        self, folder: Folder, stream: str, rows: Sequence[dict[str, Any]], source: str
    ) -> list[Event]:
        async def work(home: Home, models: OnDemandModels) -> list[Event]:
            async with open_workspace(home, stream, models) as workspace:
                return await enrich_objects(workspace, stream, rows, source)

        return self._run(folder, work)

    def added_columns(
        self,
        folder: Folder,
        stream: str,
        rows: Sequence[dict[str, Any]],
        source: str,
    ) -> dict[str, list[Any]]:
        async def work(home: Home, models: OnDemandModels) -> dict[str, list[Any]]:
            async with open_workspace(home, stream, models) as workspace:
                return await object_columns(workspace, stream, rows, source)

        return self._run(folder, work)

    def predictions(self, folder: Folder, task: str, texts: Sequence[str]) -> list[Prediction]:
        async def work(home: Home, models: OnDemandModels) -> list[Prediction]:
            rows = [Row(number, {"text": text}) for number, text in enumerate(texts, 1)]
            tags = [tag async for tag in predict_rows(home, task, rows, models, Reporter())]
            predictions: list[Prediction] = msgspec.json.decode(msgspec.json.encode(tags))
            return predictions

        return self._run(folder, work)

    def _run(self, folder: Folder, work: Callable[[Home, OnDemandModels], Awaitable[T]]) -> T:
        home = Home.open(None if folder is None else Path(folder))

        async def in_turn() -> T:
            async with self._turn:
                if self._models is None or not self._models.serves(home):
                    self._models = _KeptModels(home)
                self._models.refresh(home)
                with _main_script_hidden():
                    return await work(home, self._models)

        self._start()
        future = asyncio.run_coroutine_threadsafe(in_turn(), self._loop)
        try:
            return future.result()
        finally:
            # An interrupted notebook cell must not go on working.
            future.cancel()

    def _start(self) -> None:
        """Start the loop on first use, and again in a forked process, which has no such thread."""
        with self._starting:
            if self._thread and self._thread.is_alive():
                return
            self._loop = asyncio.new_event_loop()
            self._turn = asyncio.Lock()
            self._models = None
            self._thread = threading.Thread(
                target=self._loop.run_forever, name="tagwell", daemon=True
            )
            self._thread.start()


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """Keep the HTML parser's process from running the caller's script again.

    AnyIO imports `__main__.__file__` in each process that it starts. A script with no
    `if __name__ == "__main__"` would call the API there too, and wait for this call for ever.
    """
    main = vars(sys.modules["__main__"])
    hidden = {"__file__": main.pop("__file__")} if "__file__" in main else {}
    try:
        yield
    finally:
        main.update(hidden)


SESSION = Session()
