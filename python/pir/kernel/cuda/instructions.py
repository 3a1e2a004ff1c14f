"""The instructions that kernels use, mostly of the `gpu` and `nvvm` dialects, on `Scalar`s."""

from collections.abc import Sequence

from mlir import ir

from pir.ir import dtypes
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, constant, create, type_of
from pir.kernel.core import llvm_ops
from pir.kernel.core.vectors import lanes_of, vector_of
from pir.runtime.gpu.requests import VECTOR_BYTES

WARP = 32
GLOBAL, SHARED = 1, 3  # address spaces
MONOTONIC = 2  # LLVM's weakest ordering of atomics

_MMA_TYPES = {dtypes.float16: "f16", dtypes.bfloat16: "bf16", dtypes.float32: "tf32"}


def coordinate(of: str) -> Scalar:
    """That of the "thread" or the "block". Grids and blocks have one dimension."""
    along_x = ir.Attribute.parse("#gpu<dim x>")
    value = create(f"gpu.{of}_id", ir.IndexType.get(), dimension=along_x)
    return Scalar.of(value).convert("index_cast", dtypes.int32)


def barrier() -> None:
    ir.Operation.create("gpu.barrier")


def shuffle_xor(x: Scalar, distance: int) -> Scalar:
    """What the thread holds whose number differs from this one's in that bit."""
    if x.lanes:
        return vector_of([shuffle_xor(lane, distance) for lane in lanes_of(x)])
    if x.dtype.is_float:
        bits = x.convert("bitcast", dtypes.as_dtype(f"int{x.dtype.bits}"))
        return shuffle_xor(bits, distance).convert("bitcast", x.dtype)
    if x.dtype.bits == 64:
        low, high = (shuffle_xor(half.astype(dtypes.int32), distance) for half in (x, x >> 32))
        return high.astype(x.dtype) << 32 | low.convert("extui", x.dtype)
    operands = x.astype(dtypes.int32), *(constant(n, dtypes.int32) for n in (distance, WARP))
    shuffle = ir.Operation.create(
        "gpu.shuffle",
        [dtypes.int32.type, dtypes.bool_.type],
        [each.value for each in operands],
        {"mode": ir.Attribute.parse("#gpu<shuffle_mode xor>")},
    )
    return Scalar.of(shuffle.results[0]).astype(x.dtype)


def sqrt(x: Scalar) -> Scalar:
    """Correctly rounded. `convert-gpu-to-nvvm` turns `math.sqrt` into an approximation."""
    return Scalar(llvm_ops.intrinsic("sqrt", x.value.type, x.value), x.dtype, x.lanes)


def update_atomically(kind: str, address: ir.Value, x: Scalar) -> None:
    """By one of `llvm.atomicrmw`'s kinds."""
    from mlir.dialects.llvm import AtomicBinOp  # slow to import

    create(
        "llvm.atomicrmw",
        x.value.type,
        [address, x.value],
        bin_op=integer(AtomicBinOp[kind]),
        ordering=integer(MONOTONIC),
        syncscope=ir.StringAttr.get("device"),
        alignment=integer(x.dtype.bytes),
    )


def copy_async(to: ir.Value, source: ir.Value, size: int, is_real: Scalar | None) -> None:
    """Starts a copy of 4, 8 or 16 bytes to shared memory. Unless it `is_real`, it gives zeros."""
    operands = [to, source]
    if is_real is not None:
        operands.append(is_real.select(constant(size, dtypes.int32), 0).value)
    cache = "cg" if size == VECTOR_BYTES else "ca"  # only whole vectors can bypass the L1 cache
    modifier = ir.Attribute.parse(f"#nvvm<load_cache_modifier {cache}>")
    attributes = {"size": int32_attribute(size), "modifier": modifier}
    ir.Operation.create("nvvm.cp.async.shared.global", [], operands, attributes)


def commit_copies() -> None:
    """Makes a group of the copies that this thread has started since the last."""
    ir.Operation.create("nvvm.cp.async.commit.group")


def await_copies(but_latest: int = 0) -> None:
    """Waits for this thread's groups. Other threads see the data after a barrier."""
    ir.Operation.create("nvvm.cp.async.wait.group", attributes={"n": int32_attribute(but_latest)})


def ldmatrix(row: ir.Value, transposed: bool) -> list[Scalar]:
    """Four 8 x 8 matrices of halves, as one register each. Each thread points to one row."""
    registers = create(
        "nvvm.ldmatrix",
        _struct(dtypes.int32),
        [row],
        num=int32_attribute(4),
        layout=_layout("col" if transposed else "row"),
        shape=ir.Attribute.parse("#nvvm.ld_st_matrix_shape<m = 8, n = 8>"),
        eltType=ir.Attribute.parse("#nvvm.ld_st_matrix_elt_type<b16>"),
    )
    return _fields(registers, dtypes.int32)


def to_tf32(x: Scalar) -> Scalar:
    nearest = ir.Attribute.parse("#nvvm.fp_rnd_mode<rna>")
    return Scalar.of(
        create("nvvm.convert.float.to.tf32", dtypes.int32.type, [x.value], rnd=nearest)
    )


def mma_depth(dtype: DType) -> int:
    """The k of `mma.m16n8k16` for halves, and of `m16n8k8` for TF32."""
    return 32 // dtype.bytes


def mma(
    dtype: DType, left: Sequence[Scalar], right: Sequence[Scalar], totals: Sequence[Scalar]
) -> list[Scalar]:
    """A warp adds the product of a 16-row and an 8-column matrix to its float32 totals."""
    factors = [register.value for register in (*left, *right)]
    if dtype is dtypes.float16:  # whose registers alone are typed
        factors = [create("llvm.bitcast", type_of(dtype, 2), [each]) for each in factors]
    kind = ir.Attribute.parse(f"#nvvm.mma_type<{_MMA_TYPES[dtype]}>")
    sums = create(
        "nvvm.mma.sync",
        _struct(dtypes.float32),
        [*factors, *(total.value for total in totals)],
        shape=ir.Attribute.parse(f"#nvvm.shape<m = 16, n = 8, k = {mma_depth(dtype)}>"),
        layoutA=_layout("row"),
        layoutB=_layout("col"),
        multiplicandAPtxType=kind,
        multiplicandBPtxType=kind,
        operandSegmentSizes=ir.DenseI32ArrayAttr.get([4, 2, 4]),
    )
    return _fields(sums, dtypes.float32)


def int32_attribute(number: int) -> ir.Attribute:
    return ir.IntegerAttr.get(dtypes.int32.type, number)


def _layout(name: str) -> ir.Attribute:
    return ir.Attribute.parse(f"#nvvm.mma_layout<{name}>")


def _struct(dtype: DType) -> ir.Type:
    return ir.Type.parse(f"!llvm.struct<({', '.join([dtype.mnemonic] * 4)})>")


def _fields(struct: ir.Value, dtype: DType) -> list[Scalar]:
    positions = (ir.DenseI64ArrayAttr.get([field]) for field in range(4))
    fields = (create("llvm.extractvalue", dtype.type, [struct], position=at) for at in positions)
    return list(map(Scalar.of, fields))
