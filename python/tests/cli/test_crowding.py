"""The warning that the machine is busy, from a /proc and a clock that the test writes."""

import os
from types import SimpleNamespace

import pytest

from pir.cli import crowding


@pytest.mark.parametrize(
    ("waited", "stolen", "share"),
    [(0, 0, None), (0.2, 0.02, None), (2, 0, "50%"), (0, 0.6, "30%"), (0.4, 0.2, "20%")],
)
def test_waiting_and_stolen_time_add_up(tmp_path, monkeypatch, waited, stolen, share):
    """Two threads measure for two seconds, and then again without being disturbed."""
    (thread := tmp_path / "self/task/7").mkdir(parents=True)

    def write(waited, stolen):
        (thread / "schedstat").write_text(f"5 {round(waited * 1e9)} 3\n")
        ticks = round(stolen * os.sysconf("SC_CLK_TCK"))
        cores = [f"cpu{core} 1 1 1 1 1 1 1 {ticks} 0 0" for core in os.sched_getaffinity(0)]
        (tmp_path / "stat").write_text("\n".join([f"cpu 1 1 1 1 1 1 1 {99 * ticks} 0 0", *cores]))

    monkeypatch.setattr(crowding, "_PROC", tmp_path)
    monkeypatch.setattr(crowding, "time", SimpleNamespace(monotonic=iter(range(0, 8, 2)).__next__))
    write(100, 100)
    watch = crowding.Crowding(threads=2)
    for _ in range(2):
        with watch.watching():
            write(100 + waited, 100 + stolen)
    assert f"a core {share} of the time" in watch.warning if share else not watch.warning


def test_a_system_without_these_counts_gives_no_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(crowding, "_PROC", tmp_path)
    with (watch := crowding.Crowding(threads=1)).watching():
        pass
    assert not watch.warning
