"""Which model a predictor runs, and where."""

from __future__ import annotations

import copy
import os
from typing import TypeAlias

from pir.errors import Error
from pir.inference.constants import PrecisionType
from pir.inference.tuning import Tuning
from pir.runtime.files import checked_path

_Path: TypeAlias = str | os.PathLike[str]

_NARROW = {"Half": "float16", "Bfloat16": "bfloat16", "Int8": "int8"}


class Config(Tuning):
    """Takes a program and its weights, a folder and the prefix in it, a folder, or a `.pirx`."""

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: _Path | Config = "", params: _Path = "") -> None:
        super().__init__()
        self._threads = 1
        self._use_gpu = self._print_ir = self._profile = False
        self._gpu_precision: str | None = None
        self._buffers: tuple[bytes, bytes] | None = None
        if isinstance(model, Config):
            vars(self).update(copy.deepcopy(vars(model)))
        else:
            self.set_model(model, params)

    def set_model(self, model: _Path, params: _Path = "") -> None:
        program, params = checked_path(model), checked_path(params)
        if params and os.path.isdir(program):
            prefix = os.path.join(program, params)
            program, params = f"{prefix}.json", f"{prefix}.pdiparams"
            if not os.path.exists(program) and os.path.exists(legacy := f"{prefix}.pdmodel"):
                program = legacy
        self.set_prog_file(program)
        self.set_params_file(params)

    def set_prog_file(self, path: _Path) -> None:
        self._program, self._buffers = checked_path(path), None

    def set_params_file(self, path: _Path) -> None:
        self._params = checked_path(path)

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes | str, params_size: int
    ) -> None:
        """Takes the contents of the two files."""
        buffers = (
            _start_of("program", program, program_size),
            _start_of("weights", params, params_size),
        )
        self.set_model("")
        self._buffers = buffers

    def prog_file(self) -> str:
        return self._program

    def params_file(self) -> str:
        return self._params

    def model_dir(self) -> str:
        return self._program if os.path.isdir(self._program) else ""

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    def set_cpu_math_library_num_threads(self, threads: int) -> None:
        self._threads = threads

    def cpu_math_library_num_threads(self) -> int:
        return self._threads

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        if device_id:
            raise Error(f"pir uses the first GPU: set CUDA_VISIBLE_DEVICES={device_id} instead")
        # Paddle has an enum of its own, with the same names.
        self._use_gpu, self._gpu_precision = True, _NARROW.get(getattr(precision_mode, "name", ""))

    def disable_gpu(self) -> None:
        self._use_gpu = False

    def use_gpu(self) -> bool:
        return self._use_gpu

    def switch_ir_debug(self, x: bool = True, passes: object = ()) -> None:
        """Compiles afresh, and prints the IR before each phase. `passes` would name Paddle's."""
        self._print_ir = bool(x)

    def enable_profile(self) -> None:
        """Each predictor then prints where its time went, when it is dropped."""
        self._profile = True

    def summary(self) -> str:
        """The settings that have an effect, in a table like Paddle's and under its names."""
        rows = {
            "Option": "Value",
            "model_file": self._program,
            "params_file": self._params,
            "model_from_memory": self.model_from_memory(),
            "cpu_math_thread": self._threads,
            "use_gpu": self._use_gpu,
            "ir_debug": self._print_ir,
            "enable_profile": self._profile,
        }
        cells = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in rows.items()}
        left, right = max(map(len, cells)), max(map(len, cells.values()))
        rule = f"+-{'-' * left}-+-{'-' * right}-+"
        head, *body = (f"| {name:{left}} | {value:{right}} |" for name, value in cells.items())
        return "\n".join(["", rule, head, rule, *body, rule, ""])


def _start_of(role: str, buffer: bytes | str, size: int) -> bytes:
    if not isinstance(buffer, str | bytes | bytearray | memoryview):
        raise Error(f"the {role} must come as bytes, not as {type(buffer).__name__}")
    contents = buffer.encode() if isinstance(buffer, str) else bytes(buffer)
    if size not in range(len(contents) + 1):
        raise Error(f"the buffer of the {role} has {len(contents):,} bytes, not {size!r}")
    return contents[:size]
