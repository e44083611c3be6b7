"""A user who registers colleagues is not merged with them."""

import random

import pytest

from tests.streams.pipeline import Pipeline, at
from tests.tagwell.collector.test_segment import translate

RITA = "rita@acme.example"
CAL = "cal@acme.example"
CAT = "cat@acme.example"
IDENTIFY = {"type": "identify", "traits": {"email": RITA, "title": "assistant"}}


def banner(allowed):
    return {"consent": {"categoryPreferences": {"Marketing": allowed}}}


def form(context=None, **properties):
    return {"type": "track", "event": "Sent", "properties": properties, "context": context}


async def flow_after(calls, key="secret", device="desk", seed=None):
    flow = Pipeline(contact_fields=("email", "first_name"))
    rows = []
    for minute, call in enumerate(calls):
        ids = {"messageId": f"m{minute}", "anonymousId": device, "userId": "u"}
        rows += translate(**call, **ids, timestamp=at(minute))
    if seed is not None:
        random.Random(seed).shuffle(rows)
    for stream, row in rows:
        await flow.send(stream, row, key=key)
    assert not flow.published["dead-letters"]
    return flow


def by_address(flow):
    return {
        flow.contacts[key].get("email"): (person["user_id"], person["consent"]["marketing"])
        for key, person in flow.people.items()
    }


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize(("key", "device"), [("secret", "desk"), ("secret", None), ("public", "a")])
async def test_each_keeps_their_own_consent_and_is_forgotten_alone(key, device, seed):
    calls = [
        IDENTIFY | {"context": banner(False)},
        form(email=CAL, job_title="cfo", marketing_opt_in=True),
        form(email=CAT, job_title="vp", marketing_opt_in=False),
    ]
    flow = await flow_after(calls, key, device, seed)
    assert by_address(flow) == {RITA: ("u", False), CAL: (None, True), CAT: (None, False)}
    await flow.forget(CAT)
    assert by_address(flow) == {RITA: ("u", False), CAL: (None, True)}
    await flow.forget(RITA)
    assert by_address(flow) == {CAL: (None, True)}


async def test_a_user_with_no_known_address_joins_none_of_several():
    flow = await flow_after([form(email=CAL), form(email=CAT)])
    assert by_address(flow) == {None: ("u", None), CAL: (None, None), CAT: (None, None)}


async def test_the_senders_traits_and_banner_are_not_the_colleagues():
    context = banner(True) | {"traits": {"email": RITA, "firstName": "Rita", "title": "intern"}}
    calls = [form(email=CAL, marketing_opt_in=False), form(context, work_email=CAL)]
    flow = await flow_after(calls)
    assert by_address(flow) == {RITA: ("u", True), CAL: (None, False)}
    assert {"email": CAL} in flow.contacts.values()


async def test_a_meeting_that_is_booked_for_a_colleague_joins_nobody():
    booked = form(title="Demo", email=CAL) | {"event": "Meeting Booked"}
    flow = await flow_after([IDENTIFY, form(email=CAL), booked])
    assert by_address(flow) == {RITA: ("u", None), CAL: (None, None)}


@pytest.mark.parametrize(
    ("calls", "address"),
    [
        ([form(banner(False), email=RITA, marketing_opt_in=True)], RITA),
        ([IDENTIFY, form(banner(True), email=RITA)], RITA),
        ([IDENTIFY, form(email=CAL, opt_in=True), IDENTIFY | {"traits": {"email": CAL}}], CAL),
    ],
)
async def test_a_users_own_form_and_a_change_of_address_still_join(calls, address):
    assert by_address(await flow_after(calls)) == {address: ("u", True)}
