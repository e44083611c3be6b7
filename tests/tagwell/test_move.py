"""From the embedded runtime to Kafka."""

from tests.stack import Stack, distinct

PAGE = {"url": "https://news.example/a", "text": "Stripe cuts card fraud for online shops."}
FIRMS = [{"id": f"firm-{n}", "name": "Acme", "description": f"Road freight {n}"} for n in range(12)]
ADA = {"email": "ada@acme.example"}


def view(name, url=PAGE["url"]):
    return {"id": name, "url": url, "visitor": "ada", "at": "2026-03-01T10:00:00Z"}


def test_records_labels_profiles_and_forgotten_people_survive_a_move(broker, served, home):
    # However slow the move, the parked view must still be waiting after it.
    waiting = {"page_wait_seconds": 3600}
    # The topics with no prefix may belong to another test's store.
    topics = {"prefix": "unmoved."}
    with Stack(home, model_server_url=served.url, streams=waiting, kafka=topics) as before:
        before.send("pages", PAGE)
        before.send("companies", *FIRMS, b"{broken")
        before.send("registrations", {"visitor": "ada", "job_title": "Growth Ninja"} | ADA)
        before.send("registrations", {"id": "max", "email": "max@acme.example"})
        before.send("labels", {"task": "job_title", "text": "Growth Ninja", "label": "marketing"})
        before.send("page-views", view("seen"), view("parked", "https://news.example/b"))
        refused = before.run("move", "--kafka", broker.address, check=False)
        assert "no worker has handled" in refused.stderr
        before.start("worker")
        before.settle()
        before.run("forget", "max@acme.example")
        assert "already runs" in before.run("move", "--kafka", broker.address, check=False).stderr
        streams = ["companies.enriched", "training-examples", "dead-letters"]
        kept = {x: {event["id"] for event in before.events(x)} for x in streams}

    with Stack(home, broker, model_server_url=served.url) as after:
        assert "Moved 14 records" in after.run("move").stderr
        after.run("move")
        after.start("worker")
        after.send("companies", *FIRMS)
        after.settle()
        assert {x: {event["id"] for event in after.events(x)} for x in streams} == kept

        after.send("companies", *(firm | {"domain": "acme.example"} for firm in FIRMS))
        after.send("pages", PAGE | {"url": "https://news.example/b"})
        after.send("page-views", view("seen"), view("new"))
        again = {"id": "again", "email": "max@acme.example", "country": "DE"}
        after.send("registrations", {"id": "bo", "job_title": "growth ninja"}, again)
        after.send(
            "interactions", {"type": "session", "url": PAGE["url"], "visitor": "phone"} | ADA
        )
        after.settle()
        changed = [x for x in distinct(after.events("companies.enriched")) if x["rev"] == 2]
        assert [event["inferred"] for event in changed] == [False] * len(FIRMS)
        views = distinct(after.events("page-views.enriched"))
        assert sorted(x["key"] for x in views if x["page"]) == ["new", "parked", "seen"]
        [form] = after.events("registrations.enriched", "bo")
        assert form["tags"]["job_title"]["decision"] == "corrected"
        assert not after.events("registrations.enriched", "again")
        profile = after.events("profiles", "ada")[-1]
        assert (profile["tags"]["job_title"], len(profile["reads"])) == (["marketing"], 2)
        assert after.events("people", "ada")[-1]["visitors"] == ["ada", "phone"]
        assert "profiles: 2, registrations: 1" in after.run("forget", "phone").stderr
        assert "would overwrite" in after.run("move", check=False).stderr
