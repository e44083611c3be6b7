from datetime import UTC, datetime, timedelta

import msgspec

from tagwell.destinations.withdrawals import Withdrawals
from tagwell_core.hashing import digest
from tagwell_streams.events import Consent, Person
from tagwell_streams.intake.email_addresses import marker
from tagwell_streams.log import Message, Origin, Output
from tagwell_streams.messages import Forget
from tagwell_streams.stages.erasure import ERASED, Erased
from tagwell_streams.stages.view_join import ViewJoin
from tests.receiver import STREAM, registration
from tests.streams.fakes import Partition


def person(key, marketing=None, visitors=()):
    event = Person(key, key, None, visitors, None, (), None, {}, Consent(marketing=marketing))
    return event.to("people", key)


async def reachable(withdrawals, *people):
    origin = Origin("events.audience", 0, 0)
    events = [Message(origin, datetime.now(UTC), key.encode(), b"{}") for key in people]
    return [event.key.decode() for event in await withdrawals.allowed("events.audience", events)]


async def test_an_audience_event_needs_a_person_who_still_allows_marketing(deploy):
    log = (await deploy()).log
    everyone = ["agrees", "silent", "anonymous", "withdraws", "forgotten"]
    profiles = [Output("profiles", key.encode(), b"{}") for key in everyone[2:]]
    await log.append([person("agrees", True), person("silent"), person("forgotten"), *profiles])
    withdrawals = Withdrawals(log, require_opt_in=())
    assert await reachable(withdrawals, *everyone) == everyone

    erasure = [Output(stream, b"forgotten", None) for stream in ("people", "profiles")]
    await log.append([person("withdraws", False), *erasure])
    assert await reachable(withdrawals, *everyone) == ["agrees", "silent", "anonymous"]
    assert await reachable(Withdrawals(log, ["marketing"]), *everyone) == ["agrees"]


async def test_a_visitor_s_event_follows_the_consent_of_the_person_that_they_have_joined(deploy):
    log = (await deploy()).log
    await log.append([Output("profiles", b"laptop", b"{}"), person("ada", False, ("laptop",))])
    withdrawals = Withdrawals(log, require_opt_in=())
    assert await reachable(withdrawals, "laptop") == []
    await log.append([person("ada", True, ("laptop",))])
    assert await reachable(withdrawals, "laptop") == ["laptop"]


async def test_of_a_forgotten_person_only_what_deletes_them_is_delivered(deploy):
    log = (await deploy()).log
    at = datetime.now(UTC) - timedelta(minutes=1)
    flow = Partition(ViewJoin(page_wait_seconds=0))
    await flow.run(Forget(marker("ada")))
    erased = Output(ERASED, digest("7").encode(), msgspec.json.encode(Erased(digest("7"), {})))
    await log.append([*flow.outputs, erased])
    withdrawals = Withdrawals(log, require_opt_in=())

    async def is_allowed(stream, key, event):
        value = None if event is None else msgspec.json.encode(event)
        message = Message(Origin(stream, 0, 0), at, key.encode(), value)
        return await withdrawals.allowed(stream, [message]) == [message]

    for stream in ("page-views.enriched", "interactions.enriched", "profiles", "people"):
        assert not await is_allowed(stream, "ada", {})
        assert await is_allowed(stream, "ada", None)
        assert await is_allowed(stream, "bo", {})
    for stream in ("events.topics", "events.entities"):
        assert not await is_allowed(stream, "7", {"stream": "registrations", "change": "gained"})
        assert await is_allowed(stream, "7", {"stream": "registrations", "change": "lost"})
        assert await is_allowed(stream, "7", {"stream": "companies", "change": "gained"})


async def test_a_registration_that_is_forgotten_while_it_waits_is_never_sent(deploy, receiver):
    receiver.answer = lambda _: 503
    role = await deploy({"webhook": receiver.url})
    await role.log.append([registration("hers", key="7"), registration("other")])
    role.start()
    await role.until(lambda states: states[0].failure)

    marker = Output(ERASED, digest("7").encode(), msgspec.json.encode(Erased(digest("7"), {})))
    later = datetime.now(UTC) + timedelta(minutes=1)
    reused = msgspec.structs.replace(registration("his", key="7"), time=later)
    await role.log.append([marker, Output(STREAM, b"7", None), reused])
    receiver.answer = lambda event: 503 if event["id"] == "hers" else 200
    [state] = await role.drained()

    assert [event.get("deleted") or event["id"] for event in receiver.events] == [
        "other",
        True,
        "his",
    ]
    assert state.withheld == 1
