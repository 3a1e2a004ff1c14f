"""Makes pir plan as if this machine were the CPU that `PIR_TEST_CPU` names.

Layouts, fusions, vectors and tiles are that CPU's, but the instructions are this machine's, so the
code runs. Python imports this file at its start if the folder is on `PYTHONPATH`, which carries the
pretence into the commands and ranks that tests start.
"""

import os
import sys
from dataclasses import replace
from importlib.machinery import PathFinder, SourceFileLoader


def plan_for_the_other(targets):
    named = targets.target_named
    real, other = named("native"), named(os.environ["PIR_TEST_CPU"])
    stand_in = replace(other, cpu="native", machine=real.machine, features=real.features)
    targets.target_named = lambda cpu: stand_in if cpu == "native" else named(cpu)
    targets.REAL = real


def emit_for_this_one(machine_code):
    emit, real = machine_code.emit_object, sys.modules["pir.contract.targets"].REAL
    machine_code.emit_object = lambda module, target: emit(
        module, replace(target, cpu=real.cpu) if target.cpu == "native" else target
    )


PATCHES = {
    "pir.contract.targets": plan_for_the_other,
    "pir.kernel.cpu.machine_code": emit_for_this_one,
}


class Pretender(SourceFileLoader):
    @classmethod
    def find_spec(cls, name, path, target=None):
        if name not in PATCHES:
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module):
        super().exec_module(module)
        PATCHES[self.name](module)


sys.meta_path.insert(0, Pretender)
