"""The pass behind `%round_trip`, which may stand anywhere among `pir-opt`'s passes."""

import io

from mlir import ir

import pir


@pir.module_pass
def check_round_trip(module: pir.Module) -> None:
    """Fails unless the custom form, the generic form and bytecode each read back as the same IR."""
    module.operation.write_bytecode(bytecode := io.BytesIO())
    generic = module.operation.get_asm(print_generic_op_form=True)
    forms = {
        "custom form": module.operation.get_asm(),
        "generic form": generic,
        "bytecode": bytecode.getvalue(),
    }
    for name, source in forms.items():
        copy = ir.Module.parse(source)
        if copy.operation.get_asm(print_generic_op_form=True) != generic:
            raise pir.Error(f"the {name} reads back as other IR:\n{copy}")
