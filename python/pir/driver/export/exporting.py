"""The passes that take a program to portable linalg."""

from mlir import ir

from pir.contract.backends import CPU
from pir.contract.signature import KERNEL
from pir.driver import resuming
from pir.driver.compiler import build_artifact
from pir.driver.export.bools import store_bools_as_bytes
from pir.driver.export.portability import make_portable
from pir.driver.export.reshapes import replace_reshapes
from pir.errors import check
from pir.frontend.program import Program
from pir.graph.dist.partitioning import partition
from pir.ir import cloning, functions
from pir.ir.context import session
from pir.ir.passes import INLINING, run_pipeline

# Packing and fusing suit our own schedules only, so they are left to whoever compiles the module.
_TO_PRIMITIVES = (
    *("pd-expand", "pd-to-cinn", "cse", "cinn-propagate-layout", "cinn-fold-scales", "cse"),
    *("cinn-hoist-weights", "cinn-thread-keys"),
)


def to_upstream(program: Program) -> ir.Module:
    program = program.clone()
    module = program.module
    with session():
        is_scheduled = any(op.operation.name == "llvm.func" for op in module.body.operations)
        check(not is_scheduled, "the program has been scheduled, so it only runs on pir's runtime")
        resuming.resume(program, CPU, check_accuracy=False)
        check(not partition(module), "a sharded program needs the collectives of pir's runtime")
        run_pipeline(module, *INLINING, *_TO_PRIMITIVES)
        with_hoisted = cloning.clone_module(module)
        resuming.keep_only(module, main := functions.main_function(module.operation))
        run_pipeline(module, "cinn-to-linalg")
    weights = resuming.prepare_weights(with_hoisted, program.weights, build_artifact)
    with session():
        for function in functions.defined_in(module.operation):
            if KERNEL in function.attributes:
                function.opview.no_inline = False
        replace_reshapes(main)  # while the kernels' signatures still tell their sizes
        run_pipeline(module, *INLINING)
        replace_reshapes(main)
        make_portable(main, {name: x for name, x in weights.items() if x is not None})
        store_bools_as_bytes(main)
        run_pipeline(module, "symbol-dce", "cse", verify=True)
    return module
