import pytest

from tests.streams.pipeline import Pipeline, at

ADA = "ada@acme.example"
SESSION = "session:2027/S12"


async def test_an_interaction_adds_interest_by_the_weight_of_its_type():
    flow = Pipeline(interaction_weights={"podcast": 1.5})
    await flow.send("pages", {"url": SESSION, "text": "about fraud"})
    rows = [
        {"type": "Session", "url": SESSION},
        {"type": "session", "url": SESSION},
        {"type": "badge scan", "url": SESSION},
        {"type": "podcast", "title": "Episode 4", "text": "about ports"},
    ]
    await flow.send("interactions", *(row | {"visitor": "v", "at": at(1)} for row in rows))
    profile = flow.profiles["v"]
    assert profile["topics"] == [{"id": "fraud", "score": 5}, {"id": "ports", "score": 1.5}]
    assert [read["type"] for read in profile["reads"]] == ["badge_scan", "session", "podcast"]
    events = [event for _, event in flow.published["interactions.enriched"]]
    assert [event["schema"] for event in events] == ["interaction.enriched/1"] * 4
    assert all(event["page"]["tags"]["topics"]["labels"] for event in events)
    assert not flow.published["page-views.enriched"]


async def test_an_interaction_with_only_an_address_or_a_user_id_is_its_persons():
    flow = Pipeline()
    await flow.register(id="r", email=ADA, user_id=7)
    talk = {"type": "session", "url": SESSION, "title": "About fraud", "id": 1001}
    await flow.send(
        "interactions", talk | {"email": ADA}, talk | {"user_id": 7, "id_source": "expo"}
    )
    [person] = flow.people.values()
    assert [flow.reads(visitor) for visitor in person["visitors"]] == [["S12"], ["S12"]]
    assert ADA not in str(flow.published)


async def test_a_text_goes_when_the_last_who_sent_it_is_forgotten():
    flow = Pipeline()
    notes = {"type": "meeting", "text": "They want a discount"}
    await flow.send("interactions", notes | {"visitor": "a"}, notes | {"visitor": "b"})
    await flow.forget("a")
    assert len(flow.latest("pages.enriched")) == 1
    await flow.forget("b")
    assert not flow.latest("pages.enriched")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"type": None}, "`$.type`"),
        ({"visitor": None}, "needs `visitor`, `user_id` or `email`"),
        ({"visitor": None, "email": "test@test.com"}, "placeholder"),
        ({"url": " "}, "needs `url`, `title` or `text`"),
        ({"url": "javascript:alert(1)"}, "bad `url`"),
        ({"url": "news.example:8080/a"}, "bad `url`"),
        ({"url": f"meeting:{ADA}"}, "e-mail address"),
    ],
)
async def test_a_bad_interaction_is_a_dead_letter(row, cause):
    flow = Pipeline()
    await flow.send("interactions", {"type": "session", "visitor": "v", "url": SESSION} | row)
    [(_, letter)] = flow.published["dead-letters"]
    assert cause in letter["cause"]
