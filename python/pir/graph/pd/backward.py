"""The meaning of Paddle's gradient ops, derived from their forward ops' decompositions."""

from functools import cached_property
from typing import Any

from pir.graph.core import autodiff
from pir.graph.core.arguments import default_of
from pir.graph.core.ops import Op, as_list, pd
from pir.graph.core.schema import GRAD, Schema
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.kernel_key import kernel_dtype
from pir.graph.pd.rules import Decomposition
from pir.ir import dtypes


def derive_gradients() -> None:
    """Defines each gradient op that has no rule of its own."""
    for definition in pd:
        if definition.schema.forward and definition.rules is None:
            definition.define(_Derived(definition, derived, (), widen=False))


class _Derived(Decomposition):
    is_derived = True

    @cached_property
    def sizes(self) -> set[str]:
        return pd[str(self.definition.schema.forward)].rules.sizes


def derived(op: Op) -> list[Tensor]:
    """What a gradient op gives, by differentiating the forward op's decomposition."""
    schema = op.definition.schema
    forward = pd[str(schema.forward)]
    grads = [op.args.get(output.name + GRAD) for output in forward.schema.results]
    original = Op(forward, _forward_arguments(op, forward.schema, grads[0]))
    names = [output.name.removesuffix(GRAD) for output in schema.outputs]
    operands = autodiff.operands_of(original)
    wanted = [place for place, x in operands.items() if place[0] in names and x.dtype.is_float]
    seeds = [*grads[0]] if isinstance(grads[0], tuple) else grads
    found = dict(zip(wanted, autodiff.through_decomposition(original, seeds, wanted), strict=True))
    absent = known(0, kernel_dtype(op) or dtypes.float32)  # an op has a fixed number of results
    results = []
    for name in names:
        inputs = as_list(original.args[name]) or [absent]
        results += autodiff.or_zeros([found.get((name, i)) for i in range(len(inputs))], inputs)
    return results


def _forward_arguments(op: Op, forward: Schema, out_grad: Any) -> dict[str, Any]:
    """The forward op's arguments, from those of its gradient op.

    Paddle leaves an input out if the op is linear in it. Only its shape matters then, so `out_grad`
    stands in for it.
    """
    given = dict(op.args)
    for input, output in forward.inplace.items():
        if output in forward.intermediate:  # batch norm's mean arrives as mean_out
            given[input] = op.args[output]
    return {
        a.name: given.get(a.name, out_grad if a.is_tensor and not a.optional else default_of(a))
        for a in forward.args
    }
