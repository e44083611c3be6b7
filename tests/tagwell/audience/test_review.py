"""Review's order, its sample of tags to audit, and the precision that the verdicts give."""

import sqlite3
from contextlib import closing

import pytest

from tagwell.audience import review_queue
from tagwell.audience.audit_sample import SAMPLE_SIZE, sampled_tags
from tagwell.audience.review_queue import unsure_values
from tagwell.audience.store import ReadStore
from tagwell.audience.tables import REVIEW_TABLES_OF_FORMAT_1
from tagwell.services import audits
from tagwell_models.results import ScoredLabel, Tag
from tagwell_streams.events import RegistrationEnriched
from tests.audiences import Filled
from tests.streams.fakes import NOW

STREAM = "registrations.enriched"
MODEL = "job_title@1"


def forms(title, count, decision="abstained", reason=None, model=MODEL):
    labels = () if decision == "abstained" else (ScoredLabel("sales", "Sales", 0.95),)
    tags = {"job_title": Tag(decision, False, model, "", labels, reason)}
    return [
        RegistrationEnriched("", f"{title}-{n}", 1, NOW, True, {"job_title": title}, tags, ())
        for n in range(count)
    ]


def queue(store, start=0, stop=1000, corrected=()):
    return [x.text for x in unsure_values(store, "job_title", start, stop, corrected)]


def test_the_order_weighs_records_and_doubt_and_junk_comes_last(filled):
    filled.put(STREAM, *forms("asdf", 50, reason="junk"), *forms("Wizard", 8, "parent"))
    filled.put(STREAM, *forms("Ninja", 5), *forms("Guru", 3), *forms("Seller", 9, "accepted"))
    assert queue(filled.store) == ["Ninja", "Wizard", "Guru", "asdf"]


def test_a_value_like_one_above_it_or_one_just_corrected_moves_down(filled):
    filled.put(STREAM, *forms("Happiness Officer", 4), *forms("Happiness Officers", 3))
    filled.put(STREAM, *forms("養蜂家", 2))
    assert queue(filled.store) == ["Happiness Officer", "養蜂家", "Happiness Officers"]
    assert queue(filled.store, corrected=["happiness officer"])[0] == "養蜂家"


def test_slices_of_the_queue_add_up_to_it(filled, monkeypatch):
    monkeypatch.setattr(review_queue, "VARIED_VALUES", 7)
    filled.put(STREAM, *(form for n in range(20) for form in forms(f"Role {n}", n % 4 + 1)))
    whole = queue(filled.store)
    assert len(set(whole)) == 20
    assert [x for start in range(0, 20, 3) for x in queue(filled.store, start, start + 3)] == whole


def test_the_sample_is_of_records_and_does_not_depend_on_their_order(filled, tmp_path):
    events = [*forms("Seller", 900, "accepted"), *forms("Vendor", 100, "accepted")]
    events += [*forms("Ninja", 100), *forms("Closer", 100, "corrected")]
    filled.put(STREAM, *events)
    other = Filled(tmp_path / "other")
    with closing(other.store):
        other.put(STREAM, *reversed(events))
        sample = sampled_tags(other.store, MODEL, ())
    assert sample == sampled_tags(filled.store, MODEL, ())
    titles = [tag.text for tag in sample]
    assert (len(titles), set(titles)) == (SAMPLE_SIZE, {"Seller", "Vendor"})
    assert titles.count("Seller") / len(titles) == pytest.approx(0.9, abs=0.05)


def test_a_tag_leaves_the_sample_when_audited_deleted_or_replaced(filled):
    filled.put(STREAM, *forms("Seller", 3, "accepted"))
    filled.put(STREAM, "Seller-1", *forms("Seller", 1, "accepted", model="job_title@2"))
    [left] = sampled_tags(filled.store, MODEL, ())
    assert (left.key, left.labels, left.by_key) == ("Seller-2", ["sales"], False)
    assert not sampled_tags(filled.store, MODEL, {left.id})
    assert [x.key for x in sampled_tags(filled.store, "job_title@2", ())] == ["Seller-0"]


def test_verdicts_give_a_precision_with_its_interval(filled):
    home = filled.home
    assert audits.live_precision(home, "job_title", MODEL).precision is None
    for n in range(50):
        audits.save_verdict(home, "job_title", MODEL, str(n), ["a"], ["a" if n >= 5 else "b"])
    audits.save_verdict(home, "job_title", "job_title@2", "0", ["a", "b"], ["b", "c"])
    found = audits.live_precision(home, "job_title", MODEL)
    assert (found.records, found.precision, found.low, found.high) == (50, 0.9, 0.7864, 0.9565)
    assert audits.live_precision(home, "job_title", "job_title@2").precision == 0.5

    audits.save_verdict(home, "job_title", MODEL, "0", ["a"], ["a"])
    audits.withdraw_verdict(home, "job_title", MODEL, "1")
    found = audits.live_precision(home, "job_title", MODEL)
    assert (found.records, found.precision) == (49, pytest.approx(46 / 49, abs=1e-4))


def test_a_store_of_format_1_keeps_its_queue(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as sql:
        row = "INSERT INTO doubts VALUES ('1', 'job_title', 'Ninja', NULL, 2);"
        sql.executescript(f"{REVIEW_TABLES_OF_FORMAT_1} {row} PRAGMA user_version = 1;")
    for _ in range(2):
        with closing(ReadStore(tmp_path)) as store:
            assert queue(store) == ["Ninja"]
            assert sampled_tags(store, MODEL, ()) == []
