# ruff: noqa: F821 (lit defines `config` and `lit_config`)
import os
import shlex
import sysconfig
from pathlib import Path

import lit.formats
import llvm

config.name = "pir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = lit_config.params.get("output", f"{config.test_source_root}/../build/lit")

# pir-opt is installed beside this Python. FileCheck and `not` come with LLVM's wheel.
tools = [sysconfig.get_path("scripts"), str(Path(llvm.__path__[0]) / "bin")]
config.environment = dict(os.environ, PATH=os.pathsep.join([*tools, os.environ["PATH"]]))

round_trip = Path(__file__).with_name("round_trip.py")
config.substitutions.append(
    ("%round_trip", f"--load {shlex.quote(str(round_trip))} --check-round-trip")
)
