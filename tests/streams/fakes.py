"""A store and models that fit in a dict, for tests of a stage's logic."""

import json
import re
from datetime import UTC, datetime
from itertools import count

from tagwell_models.interface import ModelRef
from tagwell_models.results import EntityResult, Failure, FoundEntity, Prediction, ScoredLabel, Tag
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams import messages
from tagwell_streams.log import Origin
from tagwell_streams.messages import Order
from tagwell_streams.stages.base import State

NOW = datetime(2026, 3, 1, tzinfo=UTC)
_offsets = count()


def next_order():
    return Order(NOW, Origin("test", 0, next(_offsets)))


class DictStore(dict):
    def keys(self, start, end, limit):
        return sorted(key for key in self if start <= key < end)[:limit]

    def apply(self, changes):
        for key, value in changes.items():
            if value is None:
                self.pop(key, None)
            else:
                self[key] = value


class WordModels:
    """A text's label is its last word, its entities are its capitalised words, and "boom" fails."""

    def __init__(self):
        self.on_gpu = False
        self.version = 1
        self.template = None
        self.asked = []
        self.failing_word = "boom"

    async def live(self, name):
        return ModelRef(name, self.version, "identity", "taxonomy", False, self.template)

    async def taxonomy(self, card):
        return Taxonomy([Label("a", "Alpha", aliases=("first",)), Label("b", "Beta")])

    async def infer(self, card, texts):
        self.asked += [(card.name, text) for text in texts]
        return [self._answer(card, text) for text in texts]

    def _answer(self, card, text):
        if self.failing_word and self.failing_word in text:
            return Failure("it blew up")
        if card.name in ("entities", "company-names"):
            names = re.finditer(r"[A-Z]\w+(?: [A-Z]\w+)*", text)
            return EntityResult(
                tuple(FoundEntity(m[0], m[0], "ORG", False, (m.span(),)) for m in names)
            )
        label = ScoredLabel(text.split()[-1], "A label", 0.95)
        return Prediction(Tag("accepted", False, card.model, card.taxonomy, (label,)), ())


class Partition:
    """Runs a stage on a dict. What it sends to its own input waits in `queued`."""

    def __init__(self, stage):
        self.stage, self.store, self.queued = stage, DictStore(), []

    async def run(self, *batch, now=NOW):
        state = State(self.store)
        self.outputs = await self.stage.process(batch, state, now)
        self.store.apply(state.changes)
        self.queued += [
            messages.decode(x.value) for x in self.outputs if x.stream == self.stage.input
        ]
        return [json.loads(x.value or "null") for x in self.outputs if "enriched" in x.stream]

    async def run_queued(self):
        batch, self.queued = self.queued, []
        return await self.run(*batch)

    def published(self, stream):
        return [json.loads(output.value) for output in self.outputs if output.stream == stream]
