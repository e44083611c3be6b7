"""What must hold for any input. Each test is seeded, so a failure comes back."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagwell_core.errors import TagwellError
from tagwell_models.tasks import Task
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_streams.intake.urls import canonical_url
from tagwell_streams.log import Origin
from tagwell_streams.messages import Order, Update
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.streams.fakes import NOW, Partition, WordModels

seeded = settings(derandomize=True, deadline=None, max_examples=200)
WORDS = st.lists(st.text("abcé€7", min_size=1, max_size=4), min_size=1, max_size=5)
SPACES = st.text(" \t\n\u00a0", min_size=1, max_size=3)


def company_stage(models):
    return Partition(TaggingStage("companies", {"sector": Task("", "companies", "{name}")}, models))


def update(second, offset, name):
    order = Order(NOW + timedelta(seconds=second), Origin("companies", 0, offset))
    return Update("key", order, name and {"name": name})


@seeded
@given(
    st.text(max_size=30), st.dictionaries(st.text("abc", min_size=1), st.text("xy%2+ é")), st.data()
)
def test_a_url_key_ignores_order_trackers_and_fragments_and_is_its_own_key(path, query, data):
    path = "".join(x for x in path if x.isprintable() and x not in "?#")
    pairs = [f"{name}={value}" for name, value in query.items()]
    other = data.draw(st.permutations([*pairs, "utm_source=mail"]))
    key = canonical_url(f"https://news.example/{path}?{'&'.join(pairs)}#")
    assert canonical_url(f"HTTPS://News.Example:443/{path}?{'&'.join(other)}#top") == key
    assert canonical_url(key) == key


@seeded
@given(WORDS, WORDS, SPACES)
async def test_a_fingerprint_changes_with_the_words_and_never_with_spacing(first, second, space):
    stage = company_stage(models := WordModels())
    await stage.run(update(0, 0, " ".join(first)))
    await stage.run(update(1, 1, space + space.join(second)))
    assert len(models.asked) == (1 if first == second else 2)


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", None])), min_size=1), st.data()
)
async def test_the_newest_update_wins_in_any_order_with_any_repeats(history, data):
    updates = [update(second, offset, name) for offset, (second, name) in enumerate(history)]
    repeats = data.draw(st.lists(st.sampled_from(updates), max_size=5))
    stage, events = company_stage(WordModels()), [None]
    for message in data.draw(st.permutations(updates + repeats)):
        events += await stage.run(message)
    assert (events[-1] and events[-1]["record"]) == max(updates, key=lambda x: x.order).record


IDS = st.sampled_from("abcdef")
LINKS = st.none() | IDS


@settings(seeded, max_examples=1000)
@given(st.dictionaries(IDS, st.tuples(LINKS, LINKS, st.booleans()), min_size=1))
def test_a_taxonomy_is_refused_or_is_a_tree_in_which_every_id_resolves(links):
    labels = [
        Label(x, x.upper(), parent, successor=successor, retired=retired)
        for x, (parent, successor, retired) in links.items()
    ]
    try:
        taxonomy = Taxonomy(labels)
    except TagwellError:
        with pytest.raises(TagwellError):
            Taxonomy(labels[::-1])
        return
    in_use = {label.id for label in taxonomy}
    assert Taxonomy(labels[::-1]).version == taxonomy.version
    assert set(taxonomy.current(links)) == in_use
    for label_id in in_use:
        above = [label.id for label in taxonomy.ancestors(label_id)]
        assert label_id not in above
        assert set(above) <= in_use
        assert taxonomy[label_id] in taxonomy.children(above[0] if above else None)
