"""How consent is read, whose it is, and what a refusal of analytics does to a profile."""

from datetime import timedelta
from itertools import permutations

import pytest

from tagwell_streams.intake.consent import stated_consent
from tagwell_streams.intake.inputs import Invalid
from tests.streams.fakes import NOW
from tests.streams.pipeline import Pipeline, at

ADA = "ada@acme.example"
NO_ANALYTICS = {"analytics": False}


@pytest.mark.parametrize(
    ("fields", "stated"),
    [
        (
            {"consent": {"analytics": True, "marketing": "no"}},
            {"analytics": True, "marketing": False},
        ),
        ({"consent": '{"marketing": false}'}, {"marketing": False}),
        (
            {"Marketing Opt-in": "Yes", "consent_analytics": 0},
            {"marketing": True, "analytics": False},
        ),
        ({"Consent": "N"}, {"marketing": False}),
        ({"Unsubscribed": "TRUE", "opt_in": "x"}, {"marketing": False}),
        ({"unsubscribed": False, "marketing_consent": " "}, {}),
        ({"Unsubscribed": "Unsubscribed"}, {"marketing": False}),
        ({"Email Opt Out": "Opted out"}, {"marketing": False}),
        ({"Email Opt Out": "Subscribed"}, {}),
        ({"Unsubscribed from all email": "true"}, {"marketing": False}),
        ({"Opted out of marketing emails": 1}, {"marketing": False}),
        ({"Accepts Marketing": "no"}, {"marketing": False}),
        ({"consent": "Rejected"}, {"marketing": False}),
        ({"opt_in": "0.0", "analytics_consent": "1.0"}, {"marketing": False, "analytics": True}),
        ({"opt_in": "N/A", "unsubscribed": "NULL", "analytics_consent": "-"}, {}),
        ({"Werbeeinwilligung": "Nein"}, {"marketing": False}),
        ({"Einwilligung zum Newsletter": "WAHR"}, {"marketing": True}),
        ({"Werbewiderspruch": "x", "Consentement marketing": "Oui"}, {"marketing": False}),
        ({"Acepta comunicaciones comerciales": "No"}, {"marketing": False}),
        ({"Согласие на рассылку": "Нет"}, {"marketing": False}),
        ({"配信停止": "はい"}, {"marketing": False}),
        ({"Désabonné": "FAUX", "Abgemeldet": "Ja", "Einwilligung AGB": "Nein"}, {}),
        ({"consent": "I accept the terms", "consent_date": "2026-01-01"}, {}),
    ],
)
def test_consent_is_read_from_a_field_or_a_column(fields, stated):
    assert stated_consent(fields) == stated


@pytest.mark.parametrize(
    ("question", "refusal", "other"),
    [
        ("I agree to receive marketing emails", "No", "Yes"),
        ("receive_marketing_emails", "FALSE", "TRUE"),
        ("Can we email you?", "N", "Y"),
        ("GDPR Consent", "no", "yes"),
        ("Newsletter", "0", "weekly"),
        ("Newsletter", "Unsubscribed", "Subscribed"),
        ("Send me news. I can opt out, and my data is not sold", "no", "yes"),
        ("Acepto recibir comunicaciones comerciales", "No", "Sí"),
        ("Ich möchte den Newsletter erhalten", "Nein", "Ja"),
        ("Aceito receber no meu e-mail as novidades", "Não", "Sim"),
        ("Yes/No: receive our newsletter", "No", "Yes"),
        ("No deseo recibir publicidad", "Sí", "No"),
        ("I do not wish to receive offers", "yes", "no"),
        ("Tick here to opt out of our updates", "x", "no"),
        ("Ich möchte keine Werbung erhalten", "ja", "nein"),
        ("Je ne souhaite pas recevoir vos offres", "oui", "non"),
    ],
)
def test_a_question_about_marketing_gives_a_refusal_and_no_opt_in(question, refusal, other):
    assert stated_consent({question: refusal}) == {"marketing": False}
    assert stated_consent({question: other}) == {}


@pytest.mark.parametrize(
    "question",
    [
        "Do you work in marketing?",
        "Email verified",
        "I agree to the terms",
        "I agree to receive offers from sponsors",
        "Receive my ticket by email",
        "Did you receive our email?",
    ],
)
def test_a_no_to_another_question_refuses_nothing(question):
    assert stated_consent({question: "no"}) == {}


async def test_a_forms_question_refuses_marketing_and_a_views_field_does_not():
    flow = Pipeline()
    await flow.register(visitor="a", email=ADA)
    await flow.view("a", newsletter=False)
    assert marketing(flow) is None
    await flow.register(email=ADA, newsletter=False)
    assert marketing(flow) is False


@pytest.mark.parametrize(("yes", "no"), [("نعم", "لا"), ("ใช่", "ไม่ใช่"), ("हाँ", "नहीं")])
def test_an_answer_may_be_in_another_script(yes, no):
    assert stated_consent({"opt_in": yes}) == {"marketing": True}
    assert stated_consent({"opt_in": no}) == {"marketing": False}


@pytest.mark.parametrize("fields", [{"opt_in": "maybe"}, {"consent": {"marketing": []}}])
def test_an_answer_that_might_be_a_refusal_is_not_dropped(fields):
    with pytest.raises(Invalid, match="true or false"):
        stated_consent(fields)


@pytest.mark.parametrize(
    ("choices", "allowed"),
    [
        ([("secret", "a", True), ("secret", "b", False)], False),
        ([("secret", "a", False), ("secret", "b", True)], True),
        ([("secret", "a", False), ("secret", "b", None)], False),
        ([("secret", "a", True), ("public", "unknown device", False)], False),
        ([("secret", "a", False), ("public", "a", True)], False),
        ([("secret", "a", True), ("public", "a", False), ("public", "a", True)], True),
        (
            [("secret", "a", True), ("public", "a", False), ("public", "unknown device", True)],
            False,
        ),
    ],
)
async def test_the_latest_choice_wins_unless_a_public_key_reverses_a_secret_refusal(
    choices, allowed
):
    for arrivals in permutations(enumerate(choices)):
        flow = Pipeline()
        for minute, (key, visitor, choice) in arrivals:
            await flow.register(key, visitor=visitor, email=ADA, opt_in=choice, at=at(minute))
        [person] = [x for x in flow.people.values() if "a" in x["visitors"]]
        assert person["consent"]["marketing"] is allowed


async def test_a_choice_that_views_repeat_counts_from_the_latest_of_them():
    flow = Pipeline()
    for minute in (0, 2):
        await flow.view("a", user_id=7, consent={"marketing": True}, at=at(minute))
    await flow.register(user_id=7, opt_in=False, at=at(1))
    assert [x["consent"]["marketing"] for x in flow.people.values()] == [True]


async def test_a_list_that_is_sent_again_does_not_undo_a_withdrawal():
    flow = Pipeline()
    await flow.register(id=1, email=ADA, opt_in="yes")
    await flow.register(email=ADA, unsubscribed="yes")
    await flow.register(id=1, email=ADA, opt_in="yes")
    assert [x["consent"]["marketing"] for x in flow.people.values()] == [False]


def marketing(flow):
    [person] = flow.people.values()
    return person["consent"]["marketing"]


@pytest.mark.parametrize("stream", ["registrations", "interactions"])
@pytest.mark.parametrize("refused_at", [at(1), None])
async def test_an_opt_in_with_no_time_reverses_no_refusal(stream, refused_at):
    flow = Pipeline()
    opt_in = {"email": ADA, "opt_in": "yes", "type": "download", "title": "Fraud"}
    await flow.send(stream, opt_in)
    assert marketing(flow) is True
    await flow.register(email=ADA, opt_in="no", at=refused_at)
    await flow.send(stream, opt_in)
    assert marketing(flow) is False
    # A Segment call is made when it is sent.
    await flow.send(stream, opt_in | {"visitor": "a"}, key="secret")
    assert marketing(flow) is True


@pytest.mark.parametrize(
    ("rows", "allowed"),
    [
        # The first record is sent again with the time that it lacked.
        ([(1, "yes", None), (2, "no", 2), (1, "yes", 1)], False),
        ([(1, "no", None), (2, "yes", 2), (1, "no", 1)], True),
        ([(1, "no", None), (2, "yes", 2), (1, "no", 3)], False),
        ([(1, "yes", None), (2, "no", 2), (1, "yes", 3)], True),
        # Its answer is corrected.
        ([(1, "no", 1), (1, "yes", 1)], True),
        ([(1, "no", None), (1, "yes", None)], True),
        ([(1, "no", 1), (2, "no", 1), (1, "yes", 1)], False),
        # These are no corrections.
        ([(1, "no", None), (1, "yes", 1)], False),
        ([(1, "no", 1), (1, "yes", None)], False),
        ([(1, "no", 1), (1, "", 1)], False),
        ([(1, "no", 1), (2, "yes", 2), (1, "no", None)], False),
    ],
)
async def test_consent_follows_a_corrected_record_in_any_order_of_arrival(rows, allowed):
    for arrivals in permutations(enumerate(rows)):
        flow = Pipeline()
        for second, (number, answer, minute) in arrivals:
            row = {"id": number, "email": ADA, "opt_in": answer, "at": minute and at(minute)}
            await flow.send("registrations", row, sent=NOW + timedelta(seconds=second))
        assert marketing(flow) is allowed


@pytest.mark.parametrize("time", [None, at(1)])
@pytest.mark.parametrize(("second_id", "reads"), [(1, ["a"]), (2, [])])
async def test_a_device_follows_a_corrected_refusal_of_analytics(time, second_id, reads):
    flow = Pipeline()
    await flow.register(id=1, visitor="a", email=ADA, analytics_consent="no", at=time)
    assert not flow.published["profiles"]
    await flow.register(id=second_id, visitor="a", email=ADA, analytics_consent="yes", at=time)
    await flow.view("a")
    assert flow.reads("a") == reads


async def test_a_refusal_that_is_added_to_a_colleagues_record_covers_the_device():
    flow = Pipeline()
    await flow.view("a", user_id="u")
    await flow.register(email="max@acme.example", user_id="u")
    for consent in (None, NO_ANALYTICS):
        await flow.register(id=1, visitor="a", email=ADA, consent=consent)
    assert not flow.profiles


async def test_a_record_that_had_no_time_takes_that_of_its_repeat():
    flow = Pipeline()
    await flow.register(id=1, email=ADA, job_title="vp")
    await flow.register(id=2, email=ADA, job_title="cfo", at=at(2))
    await flow.register(id=1, email=ADA, job_title="intern", at=at(0))
    assert [x["tags"] for x in flow.people.values()] == [{"role": ["vp"]}]
    await flow.register(id=1, email=ADA, job_title="vp", at=at(1))
    assert [x["tags"] for x in flow.people.values()] == [{"role": ["cfo"]}]


async def test_another_persons_yes_under_the_same_id_corrects_no_refusal():
    flow = Pipeline()
    await flow.register(id=2, email=ADA, form="f")
    await flow.register(id=1, email=ADA, opt_in="no")
    await flow.register(id=1, email="max@acme.example", opt_in="yes")
    assert [x["consent"]["marketing"] for x in flow.people.values()] == [False, False]


async def test_a_withdrawal_counts_though_a_model_fails_on_its_form():
    flow = Pipeline()
    await flow.register(email=ADA, job_title="cfo")
    await flow.register(email=ADA, job_title="boom", opt_in="no")
    assert [x["consent"]["marketing"] for x in flow.people.values()] == [False]


async def test_a_failed_forms_refusal_reaches_a_visitor_whom_nothing_else_has_identified():
    flow = Pipeline()
    await flow.view("a")
    await flow.register(visitor="a", email=ADA, job_title="boom", opt_in="no")
    [person] = flow.people.values()
    assert (person["visitors"], person["consent"]["marketing"]) == (["a"], False)


async def test_a_form_that_is_sent_again_does_not_bring_a_withdrawn_profile_back():
    flow = Pipeline()
    form = {"id": 1, "visitor": "a", "email": ADA, "analytics_consent": "yes"}
    await flow.register(**form, job_title="vp")
    await flow.register(email=ADA, analytics_consent="no")
    await flow.register(**form, job_title="cfo")
    assert not flow.profiles


async def test_with_analytics_refused_a_view_counts_for_its_page_and_makes_no_profile():
    flow = Pipeline()
    await flow.view("v", consent=NO_ANALYTICS, at=at(1))
    await flow.view("v", "b", at=at(2))
    await flow.wait(minutes=2)
    assert not flow.published["profiles"]
    assert len(flow.published["page-views.enriched"]) == 2
    counted = [read for _, read in flow.published["internal.anonymous-reads"]]
    assert [(read["topics"], read["at"][11:]) for read in counted] == [
        (["a"], "00:00:00Z"),
        (["b"], "00:00:00Z"),
    ]
    await flow.wait(days=500)
    await flow.view("v", "c")
    assert not flow.published["profiles"]


async def test_a_withdrawal_takes_the_profile_of_each_device_and_waits_for_no_page():
    flow = Pipeline()
    for visitor in ("laptop", "phone"):
        await flow.view(visitor, user_id=7, at=at(1))
    unknown = {"url": "https://a.example/unknown", "visitor": "phone", "at": at(2)}
    await flow.send("page-views", unknown | {"consent": NO_ANALYTICS})
    assert not flow.profiles
    await flow.register(user_id=7, analytics_consent=True, at=at(3))
    await flow.view("laptop", "later", at=at(4))
    assert (list(flow.profiles), flow.reads("laptop")) == (["laptop"], ["later"])


async def test_only_reads_from_the_opt_in_onwards_count_in_any_order_of_arrival():
    views = [{}, {"consent": NO_ANALYTICS}, {}, {"consent": {"analytics": True}}, {}]
    for arrivals in list(permutations(enumerate(views)))[::7]:
        flow = Pipeline()
        for minute, view in arrivals:
            await flow.view("v", str(minute), at=at(minute), **view)
        assert flow.reads("v") == ["3", "4"]


async def test_a_setting_requires_an_opt_in():
    flow = Pipeline(require_opt_in=("analytics",))
    await flow.view("silent", at=at(1))
    await flow.view("willing", at=at(1), consent={"analytics": True})
    await flow.view("willing", "b", at=at(2))
    assert (list(flow.profiles), flow.reads("willing")) == (["willing"], ["a", "b"])
    await flow.register(visitor="silent", email=ADA, analytics_consent=True, at=at(2))
    await flow.view("silent", "b", at=at(3))
    assert flow.reads("silent") == ["b"]
