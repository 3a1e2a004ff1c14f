"""Ops that turn a tagger's or a beam search's steps into whole sequences."""

from pir.errors import check
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import case, f32, f64, i32, i64
from pir.graph.pd.common import along, choose
from pir.graph.pd.common_counts import largest_size
from pir.graph.pd.common_indexing import pick
from pir.graph.pd.rules import define


@define(
    case(f32[4, 9, 5], f32[5, 5], i64[4].of(7, 1, 0, 4)),
    case(f32[2, 19, 37], f32[37, 37].weight, i64[2].of(2, 19), False),
    case(f64[1, 3, 3].of(*[0, 1, 1] * 3), f64[3, 3].of(*[0] * 9), i64[1].of(3), False),
)
def viterbi_decode(
    potentials: Tensor, transition_params: Tensor, lengths: Tensor, include_bos_eos_tag: bool
) -> list[Tensor]:
    check(potentials.rank == 3, f"needs potentials of rank 3, not {potentials}")
    batch, steps, tags = potentials.shape
    require_same_shape(transition_params.shape, (tags, tags), "the transitions and the tags")
    require_same_shape(lengths.shape, (batch,), "the given and the expected lengths")
    longest = largest_size(lengths)
    require_at_least(steps, longest, "has {0} steps, but a sequence of {1}")
    if include_bos_eos_tag:
        require_at_least(tags, 2, "has {0} tags, but needs {1} for the start and the stop")
        step = cinn.iota(potentials.shape, 1)
        is_last = step + 1 == along(lengths, 0, potentials.shape)
        potentials = potentials + choose(step == 0, transition_params[-1], 0)
        potentials = potentials + choose(is_last, transition_params[-2], 0)
    scores, path = cinn.viterbi(potentials, transition_params, lengths)
    return [scores, narrow(path, 1, 0, longest)]


@define(
    case(i64[7, 2, 5], i64[7, 2, 5].within(0, 5)), case(i32[1, 3, 2], i32[1, 3, 2].within(0, 2))
)
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    require_same_shape(ids.shape, parents.shape, "the ids and their parents")
    return pick(ids, cinn.backtrack(parents))
