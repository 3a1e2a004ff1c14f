"""A pass may refuse any program, but with a diagnostic: never an abort or a traceback."""

import subprocess
import sys
from pathlib import Path

import pytest

import pir.driver.pipelines  # noqa: F401
from pir.ir.passes import SUMMARIES

PROGRAMS = Path(__file__).with_name("unusual_programs.mlir")


@pytest.mark.parametrize("name", [*SUMMARIES, "canonicalize", "inline"])
def test_no_pass_crashes(name):
    opt = [sys.executable, "-c", "from pir.cli.opt import main; main()"]
    command = [*opt, PROGRAMS, "--split-input-file", f"--{name}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    assert "internal error" not in done.stderr
    assert "func.func" in done.stdout or "llvm.func" in done.stdout
