"""Says what a compiled model holds, and what it needs."""

from collections.abc import Iterator

from pir.runtime.artifact import Artifact, Repacked, Variant


def describe(artifact: Artifact) -> Iterator[str]:
    for given in artifact.callers_inputs:
        note = ", updated in place" if given.name in artifact.updated else ""
        yield f"input {given.name}: {given.dtype}[{', '.join(map(str, given.shape))}]{note}"
    for output in artifact.outputs:
        yield f"output {output.name}: {output.dtype} of rank {output.rank}"
    if artifact.metadata:
        yield f"metadata: {', '.join(artifact.metadata)}"
    yield f"weights: {_size(sum(weight.nbytes for weight in artifact.stored_weights))}"
    yield _code(artifact)
    for fallback in artifact.fallbacks:
        stored = artifact.stored_weights
        sources = {use.source for use in fallback.weights if isinstance(use, Repacked)}
        repacked = _size(sum(stored[source].nbytes for source in sources))
        yield _code(fallback) + (f"; repacks {repacked} of weights as it loads" if sources else "")
    if artifact.ranks > 1:
        yield f"sharded: a file for each of {artifact.ranks} ranks; needs Python and MPI"
    if gpu := artifact.gpu:
        yield f"code for a GPU: {', '.join(gpu.images) or 'emulated'}"
        for each in gpu.on_cpu:
            yield f"on the CPU: {' '.join([each.op, *each.layers])}: {each.reason}"


def _code(variant: Variant) -> str:
    features = f" with {' '.join(variant.cpu_features)}" if variant.cpu_features else ""
    size = _size(len(variant.library))
    return f"code for {variant.cpu}: {size}; needs {variant.machine}{features}"


def _size(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
