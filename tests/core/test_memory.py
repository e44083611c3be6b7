from tagwell_core import memory


def test_a_containers_limit_counts_only_if_it_is_below_the_machines(tmp_path, monkeypatch):
    file = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "CGROUP_LIMITS", [file])
    machine = memory.memory_limit()
    assert machine > 2**20
    for written, expected in (("max", machine), (2 * machine, machine), (2**20, 2**20)):
        file.write_text(f"{written}\n")
        assert memory.memory_limit() == expected
