import json
import random
from datetime import timedelta

import pytest

from tagwell_models.tasks import Task
from tagwell_streams import messages
from tagwell_streams.events import Account
from tagwell_streams.intake.email_addresses import contact_of
from tagwell_streams.messages import Forget, Form, Registered, Update, View, Visit, Wake
from tagwell_streams.settings import AudienceSettings
from tagwell_streams.stages.profiles.stage import ProfileStage
from tagwell_streams.stages.profiles.visits import visit_of
from tagwell_streams.stages.tagging.stage import TaggingStage
from tests.audiences import read
from tests.streams.fakes import NOW, Partition, WordModels, next_order

CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/141.0.0.0 Safari/537.36"
)


@pytest.fixture
def stage():
    return Partition(ProfileStage(AudienceSettings()))


async def final(stage, *batches):
    latest = None
    for batch in batches:
        await stage.run(*batch)
        latest = [latest, *stage.published("profiles")][-1]
    return latest and {name: x for name, x in latest.items() if name not in ("id", "rev")}


async def test_an_interest_halves_in_a_half_life_and_a_page_counts_once_a_day(stage):
    reads = read("a", 30), read("b"), read("b"), read("b", page=2, entities=["acme"])
    profile = await final(stage, [Visit("v", x) for x in reads])
    assert profile["topics"] == [{"id": "b", "score": 2}, {"id": "a", "score": 0.5}]
    assert profile["entities"] == [{"id": "acme", "score": 1}]


@pytest.mark.parametrize("seed", range(3))
async def test_repeats_and_any_order_give_the_profile_of_clean_delivery(stage, seed):
    rng = random.Random(seed)
    sent = [
        Visit("v", read(rng.choice("abcde"), rng.uniform(0, 250), rng.randrange(40)))
        for _ in range(500)
    ]
    for n in range(30):
        for number in range(2):
            form = Form(number, NOW - timedelta(n), {"country": (f"{n}/{number}",)})
            sent.append(Registered("v", str(n), form))
    clean = await final(Partition(stage.stage), sent)
    messy = rng.sample(sent * 2, 2 * len(sent))
    assert await final(stage, *(messy[n : n + 40] for n in range(0, len(messy), 40))) == clean
    assert clean["tags"] == {"country": ["0/1"]}
    assert await final(stage, sent) is None


async def test_a_batch_that_writes_too_much_leaves_visitors_for_the_next(stage, monkeypatch):
    monkeypatch.setattr("tagwell_streams.stages.profiles.stage.MAX_BATCH_BYTES", 1)
    await stage.run(Wake("idle"), Visit("v", read("a")), Visit("w", read("a")))
    assert [profile["key"] for profile in stage.published("profiles")] == ["v"]
    await stage.run_queued()
    assert [profile["key"] for profile in stage.published("profiles")] == ["w"]


async def test_a_later_form_leaves_what_it_does_not_say(stage):
    first = Form(
        0, NOW - timedelta(1), {"country": ("DE",), "seniority": ("vp",)}, Account("a", "A")
    )
    second = Form(0, NOW, {"country": ("FR",), "seniority": ()})
    later = [Registered("v", f"later{n}", second) for n in range(30)]
    profile = await final(stage, [later[0], Registered("v", "1", first), *later])
    assert profile["tags"] == {"country": ["FR"], "seniority": ["vp"]}
    assert profile["account"]["id"] == "a"


@pytest.mark.parametrize(
    ("agent", "pages", "bot"),
    [(CHROME, 3, False), (None, 3, False), ("Googlebot/2.1", 3, True), (CHROME, 200, True)],
)
async def test_a_bot_is_flagged_and_has_no_reads(stage, agent, pages, bot):
    record = {"visitor": "v"} | ({"user_agent": agent} if agent else {})
    views = [View(f"https://a.example/{n}", str(n), NOW, record) for n in range(pages)]
    profile = await final(stage, [visit_of(view, None) for view in views])
    assert (profile["bot"], bool(profile["reads"])) == (bot, not bot)


async def test_an_idle_or_forgotten_visitor_leaves_a_tombstone_and_no_name(stage):
    await stage.run(*(Visit(key, read("a")) for key in ("idle", "gone", "back")))
    await stage.run(Forget("gone"))
    assert [(x.key, x.value) for x in stage.outputs] == [(b"gone", None)]
    await stage.run(Visit("gone", read("b")), Visit("back", read("a")), now=NOW + timedelta(300))
    assert not stage.outputs
    await stage.run(now=NOW + timedelta(401))
    assert [(x.key, x.value) for x in stage.outputs] == [(b"idle", None)]
    assert b"gone" not in b"".join([*stage.store, *stage.store.values()])


@pytest.mark.parametrize(
    ("fields", "domain"),
    [
        ({"email": " Ada@Acme.example "}, "acme.example"),
        ({"Work E-Mail": "Ada <ada@acme.example>", "email": "a@gmail.com"}, "acme.example"),
        ({"contact_email": ["a@gmail.com", "'ada@acme.example'"]}, "acme.example"),
        ({"email": "ada@GMAIL.com"}, None),
        ({"email": "ada@yahoo.com.ph"}, None),
        ({"email": "ada@web.de"}, None),
    ],
)
def test_only_a_work_address_gives_a_domain(fields, domain):
    assert contact_of(fields, NOW).domain == domain


class Forms:
    def __init__(self):
        task = Task("", "registrations", "{message}")
        self.partition = Partition(TaggingStage("registrations", {"intent": task}, WordModels()))

    async def send(self, key, email=None, sent=NOW, **record):
        contact = contact_of({"email": email}, sent)
        return await self.partition.run(Update(key, next_order(), record, contact=contact))

    def told(self):
        sent = (x for x in self.partition.outputs if x.stream == "internal.profiles")
        return [messages.decode(x.value) for x in sent]


async def test_the_account_is_the_company_or_else_the_work_domain():
    forms = Forms()
    [event] = await forms.send("1", "ada@acme.example", visitor="v", message="a")
    assert forms.told()[0].form.account.id == "domain:acme.example"
    assert "ada@" not in json.dumps(event)
    await forms.send("1", "ada@acme.example", visitor="v", message="a")
    assert not forms.told()
    await forms.send("1", "ada@acme.example", visitor="w", company="Globex")
    old, new = forms.told()
    assert (old.key, old.form.withdrawn, new.key, new.form.account.id) == ("v", True, "w", "Globex")
