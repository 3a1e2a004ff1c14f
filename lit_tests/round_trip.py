"""The pass behind `%round_trip`, which may stand anywhere among `pir-opt`'s passes."""

import difflib
import io

from mlir import ir

import pir

_OUR_OPS = ('"pd.', '"cinn.', '"dist.')


@pir.module_pass
def check_round_trip(module: pir.Module) -> None:
    """Fails unless the custom form, the generic form and bytecode each read back as the same IR."""
    module.operation.write_bytecode(bytecode := io.BytesIO())
    custom, generic = _forms(module)
    _compare("generic form", generic, _forms(ir.Module.parse("\n".join(generic)))[1])
    _compare("bytecode", generic, _forms(ir.Module.parse(bytecode.getvalue()))[1])
    # Some of upstream's parsers fill in defaults, which only the generic form shows.
    custom_again, generic_again = _forms(ir.Module.parse("\n".join(custom)))
    _compare("custom form", custom + _ours(generic), custom_again + _ours(generic_again))


def _forms(module: ir.Module | pir.Module) -> tuple[list[str], list[str]]:
    """The lines of the custom form, and of the generic one."""
    custom = module.operation.get_asm(assume_verified=True)
    return custom.splitlines(), module.operation.get_asm(print_generic_op_form=True).splitlines()


def _ours(lines: list[str]) -> list[str]:
    return [line for line in lines if any(prefix in line for prefix in _OUR_OPS)]


def _compare(form: str, before: list[str], after: list[str]) -> None:
    if before != after:
        changes = difflib.unified_diff(before, after, n=0, lineterm="")
        raise pir.Error("\n".join([f"the {form} reads back as other IR:", *changes]))
