import pytest

from tagwell.audience.surges import surges
from tests.audiences import profile, read, rows, simulated


def found(filled, **options):
    topics = [x.id for x in filled.home.taxonomy("topics")][:12]
    profiles, truth = simulated(topics, seed=1, accounts=120, **options)
    filled.put("profiles", *profiles)
    return {(x.account.name, x.topic) for x in rows(surges(filled.reader))}, truth


def test_planted_surges_are_found_even_during_a_spike(filled):
    raised, truth = found(filled, planted=20, spike="story")
    assert raised <= truth
    assert len(raised) >= 17


@pytest.mark.parametrize("spike", ["more", "story"])
def test_a_spike_at_one_site_raises_none(filled, spike):
    assert found(filled, spike=spike)[0] == set()


@pytest.mark.parametrize(("readers", "raised"), [(1, 0), (2, 0), (3, 1)])
def test_a_surge_needs_several_people_and_gives_its_evidence(filled, readers, raised):
    steady = [read("payments", day) for day in range(0, 105, 7)]
    keen = [read("fraud-prevention", day, day % 2) for day in range(8)]
    filled.put("profiles", *(profile(f"other{n}", *steady) for n in range(30)))
    staff = (profile(str(n), *steady, *keen * (n < readers), account="Acme") for n in range(5))
    filled.put("profiles", *staff)
    events = rows(surges(filled.reader))
    assert len(events) == raised
    for event in events:
        assert (event.people, event.reads, event.reads_before, len(event.pages)) == (3, 24, 0, 2)
