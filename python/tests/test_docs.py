"""Runs the shell and Python blocks of the manual. docs/contributing.md gives the rules."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import numpy as np
import pytest

import pir

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^(?P<skip> *<!-- not run: .+ -->\n)?(?P<indent> *)```(?P<language>\w*)\n"
    r"(?P<code>(?s:.*?))^(?P=indent)```$",
    re.M,
)
LINK = re.compile(r"\]\((?!\w+:)([^)#]+)[^)]*\)")
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])

# What stands for the reader's own model.
MODEL = """
func.func @main(%x: tensor<?x3x?x?xf32> {pir.name = "x"}) -> tensor<?x3x?x?xf32> {
  %w = pd.parameter "w" : tensor<1xf32>
  %y = pd.multiply %x, %w : tensor<?x3x?x?xf32>, tensor<1xf32> -> tensor<?x3x?x?xf32>
  return %y : tensor<?x3x?x?xf32>
}
"""
# The real command, without the seconds that it spends on measuring.
HASTY_RUN = f"""#!{sys.executable}
from pir.cli import measuring, peaks, run
measuring._MEASURING_SECONDS, peaks.measure = 0, lambda *_: peaks.Peaks(1e11, {{1: 1e10}})
run.main()
"""
PROLOGUE = """
import subprocess
import numpy
names = {"__name__": "__main__", "image": numpy.load("image.npy")}
names["images"] = numpy.zeros((2, 1, 8, 8), "float32")
"""


def steps(page):
    """A line of Python for each block that should run."""
    text = page.read_text()
    for block in BLOCK.finditer(text):
        code = textwrap.dedent(block["code"])
        if not block["skip"] and block["language"] == "sh":
            yield f"subprocess.run(['bash', '-euxo', 'pipefail', '-c', {code!r}], check=True)"
        elif not block["skip"] and block["language"] == "python":
            code = "\n" * text.count("\n", 0, block.start("code")) + code  # for tracebacks
            yield f"exec(compile({code!r}, {str(page)!r}, 'exec'), names)"


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "model.mlir").write_text(MODEL)
    program = pir.Program(pir.load(folder / "model.mlir").module, {"w": np.float32([2])})
    for path in ("model.mlir", "model/inference.json"):
        program.save(folder / path)
    pir.compile(program).save(folder / "model.pirx")
    np.save(folder / "image.npy", np.ones((1, 3, 32, 32), np.float32))
    (folder / "pir-run").write_text(HASTY_RUN)
    (folder / "pir-run").chmod(0o755)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=name)
def test_blocks_run(page, files, tmp_path):
    folder = shutil.copytree(files, tmp_path / "page", symlinks=True)
    environment = os.environ | {
        "PATH": os.pathsep.join([str(files), sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "PIR_CACHE_DIR": str(files.with_name("manual-cache")),
        "PIR_CACHE_MB": "100",
        "PYTHONDONTWRITEBYTECODE": "",  # every command imports the compiler again
        "OPENBLAS_NUM_THREADS": "1",  # or they spin at every start
    }
    command = [sys.executable, "-c", PROLOGUE + "\n".join(steps(page))]
    subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`.*?`", "", BLOCK.sub("", page.read_text()))
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
