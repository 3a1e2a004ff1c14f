"""Loss functions."""

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import case, f32, i64
from pir.graph.pd.common import check_choice, choose, spread
from pir.graph.pd.rules import define_gradient, define_widened
from pir.ir import dtypes
from pir.symbolic import replaced

_CHANCES = f32[4, 9].within(0.01, 0.99)


def _at_label(x: Tensor, axis: int, label: Tensor, ignore_index: int) -> Tensor:
    """The element of each label, or 0 for one to ignore. The axis stays, with size 1."""
    label = cinn.reshape(label, replaced(x.shape, axis, 1))
    counts = pd.not_equal(label, as_tensor(ignore_index, label.dtype))
    return choose(counts, cinn.gather(x, [choose(counts, label, 0)], [axis]), 0)


@define_widened(
    case(f32[4, 9], i64[4, 1].within(0, 9)),
    case(f32[2, 3, 5], i64[2, 1, 5].within(0, 3), ignore_index=1, axis=1),
    case(f32[4, 9], _CHANCES, True),
    case(_CHANCES, i64[4, 1].within(0, 9), use_softmax=False),
)
def cross_entropy_with_softmax(
    input: Tensor, label: Tensor, soft_label: bool, use_softmax: bool, ignore_index: int, axis: int
) -> tuple[Tensor, Tensor]:
    check(input.rank, "needs an axis of classes")
    chances = pd.softmax(input, axis) if use_softmax else input
    logs = pd.log_softmax(input, axis) if use_softmax else cinn.log(input)
    if soft_label:
        return chances, -pd.sum(logs * label, [axis], keepdim=True)
    return chances, _at_label(-logs, input.axis(axis), label, ignore_index)


@define_gradient
def cross_entropy_with_softmax_grad(
    op: Op, label: Tensor, softmax: Tensor, loss_grad: Tensor, axis: int
) -> Tensor:
    if op.soft_label:
        total = label.sum(axis, keepdims=True)
    else:
        axis = softmax.axis(axis)
        classes = cinn.reshape(label, replaced(softmax.shape, axis, 1))
        counts = classes != op.ignore_index
        one_hot = (cinn.iota(softmax.shape, axis, classes.dtype) == classes) & counts
        total, label = counts.astype(softmax.dtype), one_hot.astype(softmax.dtype)
    if op.use_softmax:
        return loss_grad * (softmax * total - label)
    return loss_grad * (-label / choose(label == 0, 1, softmax))


@define_widened(
    case(f32[9, 4], i64[9].within(0, 4), f32[4].within(1, 2)),
    case(f32[9, 4], i64[9].within(0, 4), reduction="sum"),
    # With a reduction, an ignored label makes Paddle's kernel write out of bounds.
    case(f32[2, 3, 4, 5], i64[2, 4, 5].within(0, 3), None, 1, "none"),
)
def nll_loss(
    input: Tensor, label: Tensor, weight: Tensor | None, ignore_index: int, reduction: str
) -> tuple[Tensor, Tensor]:
    check(input.rank >= 2, "needs an axis of classes")
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    weights = pd.full_like(input, 1) if weight is None else spread(weight, 1, input)
    losses = _at_label(-input * weights, 1, label, ignore_index)
    if reduction == "none":
        return cinn.reshape(losses, label.shape), as_tensor(0, input.dtype)
    total = pd.sum(_at_label(weights, 1, label, ignore_index))
    divisor = choose(cinn.abs(total) > 0, total, 1) if reduction == "mean" else 1
    return pd.sum(losses) / divisor, total


@define_widened(case(_CHANCES, _CHANCES), case(f32[2].of(0, 1), f32[2].of(1, 0.5)))
def bce_loss(input: Tensor, label: Tensor) -> Tensor:
    yes, no = (pd.maximum(cinn.log(p), as_tensor(-100, p.dtype)) for p in (input, 1 - input))
    return (label - 1) * no - label * yes


@define_gradient
def bce_loss_grad(input: Tensor, label: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * (input - label) / pd.clip(input * (1 - input), 1e-12, 1)


@define_widened(case(f32[9, 1].within(0, 1), f32[9, 1].within(0, 1), 0.01))
def log_loss(input: Tensor, label: Tensor, epsilon: float) -> Tensor:
    return (label - 1) * cinn.log(1 - input + epsilon) - label * cinn.log(input + epsilon)


@define_widened(
    case(f32[4, 9], _CHANCES),
    case(f32[4, 9], _CHANCES, f32[4, 9].within(1, 3)),
    case(f32[4].of(-90, 2, 90, 1), f32[4].of(1, -1, 0, 1), None, True, -1),
)
def sigmoid_cross_entropy_with_logits(
    x: Tensor, label: Tensor, pos_weight: Tensor | None, normalize: bool, ignore_index: int
) -> Tensor:
    weight = 1 if pos_weight is None else pos_weight
    counts = pd.not_equal(cinn.trunc(label), as_tensor(ignore_index, label.dtype))
    losses = choose(counts, (1 - label) * x - pd.logsigmoid(x) * weight, 0)
    if not normalize:
        return losses
    return losses / pd.maximum(pd.sum(counts, [], x.dtype), as_tensor(1, x.dtype))


@define_widened(case(f32[4, 9], f32[4, 9], 0.75))
def huber_loss(input: Tensor, label: Tensor, delta: float) -> Tensor:
    error = cinn.abs(label - input)
    return choose(error <= delta, error * error * 0.5, (error - delta * 0.5) * delta)


@define_widened(
    *(case(f32[4, 9], f32[4, 9], kind) for kind in ("none", "sum", "mean", "batchmean")),
    case(f32[4, 9], f32[4, 9], log_target=True),
)
def kldiv_loss(x: Tensor, label: Tensor, reduction: str, log_target: bool) -> Tensor:
    check_choice("reduction", reduction, ("none", "sum", "mean", "batchmean"))
    if log_target:
        losses = cinn.exp(label) * (label - x)
    else:
        losses = choose(label > 0, label * (cinn.log(choose(label > 0, label, 1)) - x), 0)
    if reduction == "none":
        return losses
    divisors = {"sum": 1, "mean": x.size, "batchmean": x.shape[0] if x.rank else 1}
    return pd.sum(losses) / divisors[reduction]


@define_widened(case(_CHANCES, None, 0.25), case(_CHANCES, f32[1, 9].within(0, 1), 0.25))
def label_smooth(label: Tensor, prior_dist: Tensor | None, epsilon: float) -> Tensor:
    check(label.rank, "needs an axis of classes")
    if prior_dist is None:
        share = (as_tensor(epsilon, dtypes.float32) / label.shape[-1]).astype(label.dtype)
    else:
        share = spread(prior_dist, label.rank - 1, label) * epsilon
    return label * (1 - epsilon) + share
