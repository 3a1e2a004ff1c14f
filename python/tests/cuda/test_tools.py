"""A pack for the emulator, checked by a Python that sees only it and NumPy."""

import subprocess
import sys
from pathlib import Path

import numpy as np

TOOLS = Path(__file__).parents[3] / "tools" / "gpu"


def test_a_pack_checks_its_cases(tmp_path, real_paddle, small_model):
    x = np.random.default_rng(0).random((2, 3, 6, 5), "f4")
    (expected,) = real_paddle.run(small_model, x)
    for name, answer in (("right", expected), ("off", expected * 1.01)):
        (folder := tmp_path / "suite" / name).mkdir(parents=True)
        for path in small_model.parent.iterdir():
            (folder / path.name).symlink_to(path)
        np.savez(folder / "run0.npz", **{"in:image": x, "out:0": answer})
    options = "-o", "pack.tar.gz", "--target=cuda:emulate", "--workloads"
    command = [sys.executable, TOOLS / "pack.py", "suite/right", "suite/off", *options]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run(["tar", "xzf", "pack.tar.gz"], cwd=tmp_path, check=True)
    (tmp_path / "pack/numpy").symlink_to(Path(np.__file__).parent)
    alone = [sys.executable, "-E", "-S", "pack/run_pack.py", "--check-only"]
    done = subprocess.run(alone, cwd=tmp_path, capture_output=True, text=True)
    wrong, right, total = done.stdout.splitlines()  # a failure does not stop the others
    assert right.startswith("ok   cases/suite/right") and "output 0 differs" in wrong
    assert (total, done.returncode) == ("1 of 2 cases pass", 1)
