"""Modules that stand in for a runtime which is not installed."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn


def is_installed(package: str) -> bool:
    spec = importlib.util.find_spec(package)
    return spec is not None and spec.origin is not None  # any folder of that name has a spec


def add_module(runtime: str, name: str, /, **members: object) -> ModuleType:
    def explain(member: str) -> NoReturn:
        raise AttributeError(
            f"{name}.{member} needs {runtime} itself: pir.inference.install() supplied this module"
        )

    spec = ModuleSpec(name, None, origin="pir.inference", is_package=True)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(members, __getattr__=explain)
    return module
