"""The zero-shot predictors. They try exact matches, then junk, then the task's matcher."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagwell_models.arrays import Floats
from tagwell_models.classifiers.decision import Decider, Scores
from tagwell_models.classifiers.exact_match import KnownValues
from tagwell_models.classifiers.junk import is_junk
from tagwell_models.classifiers.zero_shot.model import MAX_PROBABILITY, Scored, ZeroShotModel
from tagwell_models.classifiers.zero_shot.ranges import RangeMatcher
from tagwell_models.classifiers.zero_shot.reading import (
    Request,
    choices,
    only_rules_out,
    requests_in,
    value_of,
)
from tagwell_models.classifiers.zero_shot.routing import Route, Router
from tagwell_models.classifiers.zero_shot.typos import TypoCorrector
from tagwell_models.encoders.drift_sketch import with_sketch
from tagwell_models.interface import ModelRef
from tagwell_models.model_config import ZeroShotConfig
from tagwell_models.registry import Manifest, read_version_taxonomy
from tagwell_models.results import Prediction, Reason, Result
from tagwell_models.settings import ModelSettings
from tagwell_models.taxonomy.tree import Taxonomy

TURN_WEIGHTS = np.array([0, 0.4, 1.2])
TURN_WEIGHTS_WITH_EXAMPLES = np.array([0.7, 0.2, 0.2])
"""How much each field of a `Request` counts. Examples are of single messages, with no replies."""
SETTLED = 0.97
"""Once a conversation's turns have used up this much probability, the rest are not read."""


def load_classifier(
    folder: Path, manifest: Manifest, settings: ModelSettings
) -> "ZeroShotClassifier | CountryClassifier":
    """Open a zero-shot version with the classifier that its matcher calls for."""
    config = manifest.config_as(ZeroShotConfig)
    taxonomy = read_version_taxonomy(folder)
    if config.matcher == "country":
        return CountryClassifier(config, taxonomy, manifest.card)
    model = ZeroShotModel(folder, config, taxonomy, settings)
    return ZeroShotClassifier(config, taxonomy, manifest.card, model)


class _Outcome(NamedTuple):
    probabilities: Scores
    reason: Reason | None = None
    """Set if the text was not scored at all."""
    scored: Scored | None = None


class ZeroShotClassifier:
    def __init__(
        self, config: ZeroShotConfig, taxonomy: Taxonomy, card: ModelRef, model: ZeroShotModel
    ) -> None:
        self.model = model
        self._config = config
        self.decider = Decider(
            taxonomy,
            card,
            accept=model.thresholds(config.precision),
            parent=config.precision,
            multi_label=config.multi_label,
            prefer_leaves=True,
            # The starter topics score their verticals themselves.
            pool_subtrees=model.by_examples is None,
        )
        self.router = Router(config.encoder, config.multilingual)
        self._typos = TypoCorrector(taxonomy, model.readers["primary"].encoder.network)
        self._known = KnownValues.of(taxonomy)
        self._ranges = RangeMatcher(taxonomy)
        self._has_title = "{title}" in config.template
        self._takes_codes = any(
            is_junk(text) and not is_junk(text, allow_codes=True)
            for label in taxonomy
            for text in (label.name, *label.aliases, *label.examples)
        )

    def predict(self, texts: Sequence[str]) -> list[Result]:
        values = [value_of(text, self._config.template) for text in texts]
        answers = {value: self._answer(found) for value, found in self._judge(values).items()}
        return [answers[value] for value in values]

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Return each text's probability of each label, in the taxonomy's order."""
        values = [value_of(text, self._config.template) for text in texts]
        outcomes = self._judge(values)
        rows = [outcomes[value].probabilities for value in values]
        return np.array(rows, np.float32).reshape(len(texts), len(self.decider.ids))

    def scorable(self, texts: Sequence[str]) -> dict[str, Route]:
        """Return the distinct texts that the model would score whole, with their routes.

        Of a conversation, that is the customer's first request.
        """
        routes = {}
        for text in texts:
            value = value_of(text, self._config.template)
            turns = requests_in(value)
            value = value if turns is None else "".join(turn.in_dialogue for turn in turns[:1])
            is_list = self._choices(value) is not None
            route = None if is_list or self._judge_by_rule(value) else self.router.route(value)
            if route:
                routes[value] = route
        return routes

    def _answer(self, outcome: _Outcome) -> Prediction:
        if outcome.reason:
            return self.decider.abstain(outcome.reason)
        prediction = self.decider.decide(outcome.probabilities)
        if outcome.scored is None or outcome.scored.embedding is None:
            return prediction
        return with_sketch(prediction, outcome.scored.embedding, outcome.scored.space)

    def _judge(self, values: Sequence[str]) -> dict[str, _Outcome]:
        """Return the outcome of each distinct value, which may be a list or a conversation."""
        multi_label = self._config.multi_label
        lists: dict[str, list[str]] = {}
        conversations: dict[str, list[Request]] = {}
        wholes: dict[str, str] = {}
        for value in dict.fromkeys(values):
            turns = requests_in(value)
            items = None if turns is not None else self._choices(value)
            if items is not None:
                lists[value] = items
            elif turns and not multi_label:
                conversations[value] = turns
            else:
                wholes[value] = value if turns is None else self._as_one_text(value, turns)

        found = self._judge_texts(list(wholes.values()), pages=multi_label)
        outcomes = dict(zip(wholes, found, strict=True))
        all_items = [item for items in lists.values() for item in items]
        item_outcomes = iter(self._judge_texts(all_items, pages=False))
        for value, items in lists.items():
            own = list(islice(item_outcomes, len(items)))
            rows = [self.decider.spread({}), *(outcome.probabilities for outcome in own)]
            outcomes[value] = own[0] if len(own) == 1 else _Outcome(np.max(rows, axis=0))
        outcomes.update((x, self._judge_conversation(turns)) for x, turns in conversations.items())
        return outcomes

    def _choices(self, value: str) -> list[str] | None:
        """Return the items of a multi-select value. A page's title is none, however short."""
        if not self._config.multi_label or self._has_title or self.model.by_examples or not value:
            return None
        return choices(value, self._known.find)

    def _as_one_text(self, value: str, requests: list[Request]) -> str:
        title = value.partition("\n")[0] if self._has_title and "\n" in value else ""
        return " ".join([title, *(request.said for request in requests)]).strip()

    def _judge_conversation(self, requests: list[Request]) -> _Outcome:
        """Return the outcome of the customer's first request.

        Each turn gets the probability that no turn before it has used up. So one that asks for
        nothing passes it on, and what follows a clear request hardly counts.
        """
        route = self.router.route(" ".join(request.said for request in requests))
        if route is None:
            return self._abstention("language")
        total = self.decider.spread({})
        first = None
        for request in requests:
            scored = self.model.score(request, [route] * len(request), pages=False)
            first = first or scored[0]
            probabilities = np.array([found.probabilities for found in scored])
            odds = probabilities / (1 - probabilities.sum(axis=1, keepdims=True)).clip(min=1e-4)
            by_examples = self.model.by_examples is not None
            weights = TURN_WEIGHTS_WITH_EXAMPLES if by_examples else TURN_WEIGHTS
            pooled = np.prod(odds ** weights[:, None], axis=0)
            total += (1 - total.sum()) * pooled / (1 + pooled.sum())
            if total.sum() > SETTLED:
                break
        return _Outcome(np.minimum(total, MAX_PROBABILITY), scored=first)

    def _judge_texts(self, texts: Sequence[str], *, pages: bool) -> list[_Outcome]:
        outcomes: dict[str, _Outcome] = {}
        to_score: dict[str, tuple[str, Route]] = {}
        for text in dict.fromkeys(texts):
            outcome = self._judge_by_rule(text)
            route = None if outcome else self.router.route(text)
            if route is None:
                outcomes[text] = outcome or self._abstention("language")
            else:
                to_score[text] = (text if route == "foreign" else self._typos.repair(text), route)
        repaired = [text for text, _ in to_score.values()]
        routes = [route for _, route in to_score.values()]
        for text, scored in zip(
            to_score, self.model.score(repaired, routes, pages=pages), strict=True
        ):
            outcomes[text] = _Outcome(scored.probabilities, scored=scored)
        return [outcomes[text] for text in texts]

    def _judge_by_rule(self, text: str) -> _Outcome | None:
        ids = self._known.find(text)
        if ids:
            share = 1 if self._config.multi_label else 1 / len(ids)
            return _Outcome(self.decider.spread(dict.fromkeys(ids, share)))
        shares = self._ranges.shares(text)
        if shares is not None:
            return _Outcome(MAX_PROBABILITY * self.decider.spread(shares))
        if is_junk(text, allow_codes=self._takes_codes):
            return self._abstention("junk" if text.strip() else "empty")
        return self._abstention("unsure") if only_rules_out(text) else None

    def _abstention(self, reason: Reason) -> _Outcome:
        return _Outcome(self.decider.spread({}), reason)


class CountryClassifier:
    def __init__(self, config: ZeroShotConfig, taxonomy: Taxonomy, card: ModelRef) -> None:
        from tagwell_models.countries import CountryMatcher

        self._template = config.template
        self.decider = Decider(
            taxonomy,
            card,
            accept=config.precision,
            parent=config.precision,
            multi_label=config.multi_label,
        )
        self._matcher = CountryMatcher(taxonomy)

    def predict(self, texts: Sequence[str]) -> list[Result]:
        return [self._answer(value_of(text, self._template)) for text in texts]

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """Return each text's probability of each label, in the taxonomy's order."""
        rows = [self._match(value_of(text, self._template)) for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), len(self.decider.ids))

    def _answer(self, value: str) -> Prediction:
        probabilities = self._match(value)
        if not probabilities.any() and is_junk(value):
            return self.decider.abstain("junk" if value.strip() else "empty")
        return self.decider.decide(probabilities)

    def _match(self, value: str) -> Scores:
        return self.decider.spread({x.id: x.confidence for x in self._matcher.match(value)})
