"""Runs `lit_tests/`, and holds it and the manual to the registry of passes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import pir.driver.pipelines  # noqa: F401
from pir.ir.passes import SUMMARIES

ROOT = Path(__file__).parents[2]
LIT_TESTS = ROOT / "lit_tests"
FILES = sorted(LIT_TESTS.rglob("*.mlir"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(LIT_TESTS)))
def test_lit(path, tmp_path):
    lit = [sys.executable, "-c", "from lit.main import main; main()"]
    done = subprocess.run([*lit, "-v", f"-Doutput={tmp_path}", path])
    assert done.returncode == 0


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_pass_has_a_file_that_checks_its_round_trip(name):
    (path,) = (path for path in FILES if path.stem == name)
    commands = " ".join(re.findall(r"RUN:.*", path.read_text()))
    assert re.search(rf"--{name}(?![\w-])[^|]* %round_trip", commands)


def test_the_manual_lists_every_pass():
    subprocess.run([sys.executable, ROOT / "tools" / "update_pass_table.py", "--check"], check=True)
