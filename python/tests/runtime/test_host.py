"""The CPU's features, and the limits of a container in both versions of control groups."""

import re
from pathlib import Path

import pytest

import pir
from pir.contract.microkernels import MICROKERNELS
from pir.contract.targets import TARGETS
from pir.runtime import Model, host
from pir.runtime.binding import library


def test_the_features_that_code_can_need_are_as_linux_lists_them():
    (listed, *_) = re.findall(r"(?m)^(?:flags|Features)\s*:(.*)", Path("/proc/cpuinfo").read_text())
    needed = {name for each in TARGETS for name in each.features}
    needed |= {each.feature for each in MICROKERNELS} | {"sse4a", "avx512_vp2intersect"}
    assert host.cpu_features() == needed & set(listed.split())


@pytest.fixture
def container(tmp_path):
    def root_of(membership, files):
        groups = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
        for name, text in {**groups, "proc/self/cgroup": membership}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return bytes(tmp_path)

    return root_of


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("2:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_threads_are_capped_by_quotas(container, membership, files, cores):
    assert library.pir_host_cap_cores(container(membership, files), 64) == cores


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "4096000"}),
        ("3:cpu:/\n2:memory:/a", {"memory/a/memory.limit_in_bytes": "4096000"}),
    ],
)
def test_memory_is_capped_by_the_containers(container, membership, files):
    assert library.pir_host_cap_memory(container(membership, files), 2**40) == 4_096_000


def test_the_default_memory_limit_is_all_that_the_process_may_use(artifact):
    total = int(re.search(r"MemTotal: *(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    with pytest.raises(pir.Error, match=f"limit of {library.pir_host_cap_memory(b'', total):,} b"):
        Model(artifact("fill"))([2**50], [0])
