"""One instruction of PTX as C. Each function here says which opcodes it stands for."""

import functools
import itertools
import re

from .arithmetic import TYPE, bits_of, compute, read, write

_FORMS = []
_SITES = itertools.count()  # threads that wait for each other must be at the same one


class UnknownPtx(Exception):
    pass


def translate(opcode, operands):
    """Each operand is a list of registers, since it may be a vector."""
    try:
        return _form_of(opcode)(*operands)
    except (LookupError, TypeError, ValueError) as error:
        raise UnknownPtx(f"no translation of {opcode} with {len(operands)} operands") from error


@functools.cache
def _form_of(opcode):
    for pattern, function in _FORMS:
        if match := re.fullmatch(pattern, opcode):
            return functools.partial(function, **match.groupdict())
    return lambda results, *operands: compute(opcode, results, [each for (each,) in operands])


def _opcodes(pattern):
    """The pattern's named groups become keyword arguments."""

    def register(function):
        _FORMS.append((pattern.replace(".", r"\."), function))
        return function

    return register


def _address(place, space, verb, size):
    (register,) = place
    if space in ("local", "param"):
        return f"(char *){register}.u64"
    kind = f"PIR_{verb}_SHARED" if space == "shared" else f"PIR_{verb}"
    return f"checked(gpu, {kind}, {register}.u64, {size})"


def _collective(op, results, words, prepare=""):
    given = ", ".join(read(each, "u32") for each in words) or 0
    taken = " ".join(write(each, "u32", f"words[{i}]") for i, each in enumerate(results))
    call = f"gpu->collective(gpu, {next(_SITES)}, {op}, words);"
    return f"{{ u32 words[10] = {{{given}}}; {prepare} {call} {taken} }}"


_SPACE, _VECTOR = "(?P<space>global|shared|local|param)", "(.v[24])?.(?P<type>[bsuf][0-9]+)"


@_opcodes(f"ld.{_SPACE}(.nc)?{_VECTOR}")
def load(results, place, *, space, type):
    stored, size = re.sub("[bf]", "u", type), bits_of(type) // 8
    moves = " ".join(write(each, stored, f"at[{i}]") for i, each in enumerate(results))
    at = _address(place, space, "READ", len(results) * size)
    return f"{{ {stored} *at = (void *){at}; {moves} }}"


@_opcodes(f"st.{_SPACE}{_VECTOR}")
def store(place, values, *, space, type):
    stored, size = f"u{bits_of(type)}", bits_of(type) // 8
    moves = " ".join(f"at[{i}] = {read(each, stored)};" for i, each in enumerate(values))
    at = _address(place, space, "WRITE", len(values) * size)
    return f"{{ {stored} *at = (void *){at}; {moves} }}"


@_opcodes("atom.relaxed.sys.global.cas.b64")
def compare_and_swap(result, place, expected, new):
    at = f"(u64 *){_address(place, 'global', 'WRITE', 8)}"
    old = f"__sync_val_compare_and_swap({at}, {expected[0]}.u64, {new[0]}.u64)"
    return write(*result, "u64", old)


@_opcodes("atom(.relaxed)?(.gpu)?.global.(?P<name>add|max|min).(?P<type>[su](32|64))")
def update(result, place, x, *, name, type):
    """Threads take turns, so any code between two of their pauses is atomic."""
    at = _address(place, "global", "WRITE", bits_of(type) // 8)
    new = compute(f"{name}.{type}", ["new"], ["old", *x])
    swap = f"Register old = {{.{type} = *at}}, new; {new} *at = new.{type};"
    return f"{{ {type} *at = (void *){at}; {swap} {result[0]} = old; }}"


@_opcodes(f"mov.(?P<type>{TYPE})")
def move(results, parts, *, type):
    """It also packs a vector into a register, and unpacks one."""
    if len(results) == len(parts):
        return f"{results[0]} = {parts[0]};"
    width = bits_of(type) // (len(results) * len(parts))
    piece = f"u{width * len(results)}"
    whole = " | ".join(f"(u64){each}.{piece} << {i * width}" for i, each in enumerate(parts))
    return " ".join(f"{each}.u64 = ({whole}) >> {i * width};" for i, each in enumerate(results))


@_opcodes(f"selp.({TYPE})")
def select(result, first, second, condition):
    return f"{result[0]} = {read(*condition, 'pred')} ? {first[0]} : {second[0]};"


@_opcodes("cvt.rna.tf32.f32")
def round_to_tf32(result, x):
    return write(*result, "f32", f"shortened({read(*x, 'f32')}, 10, round)")


@_opcodes("ret")
def leave():
    return "return;"


@_opcodes("bar.sync")
def barrier(number):
    return f"gpu->barrier(gpu, {next(_SITES)});"


@_opcodes("shfl.sync.bfly.b32")
def shuffle(result, value, distance, clamp, members):
    if (*clamp, *members) != ("BITS(31ull)", "BITS(-1ull)"):
        raise ValueError("the emulator only shuffles whole warps")
    return _collective("PIR_SHUFFLE_XOR", result, [*value, *distance])


@_opcodes("ldmatrix.sync.aligned.m8n8.x4(?P<transposed>.trans)?.shared.b16")
def load_matrices(results, place, *, transposed):
    row = f"memcpy(words, {_address(place, 'shared', 'READ', 16)}, 16);"
    op = "PIR_LOAD_TRANSPOSED" if transposed else "PIR_LOAD_MATRICES"
    return _collective(op, results, [], row)


@_opcodes("mma.sync.aligned.m16n8k16.row.col.f32.(?P<type>b?f16).(?P=type).f32")
@_opcodes("mma.sync.aligned.m16n8k8.row.col.f32.(?P<type>tf32).tf32.f32")
def multiply(results, left, right, totals, *, type):
    return _collective(f"PIR_MMA_{type.upper()}", results, [*left, *right, *totals])


@_opcodes("cp.async.c[ag].shared.global")
def copy(to, source, size, source_size=None):
    size, source_size = read(*size, "u32"), read(*(source_size or size), "u32")
    to = _address(to, "shared", "WRITE", size)
    source = _address(source, "global", "READ", source_size)
    return f"gpu->copy_async(gpu, {to}, {source}, {size}, {source_size});"


@_opcodes("cp.async.commit_group")
def commit():
    return "gpu->commit(gpu);"


@_opcodes("cp.async.wait_group")
def wait(but_latest):
    return f"gpu->wait(gpu, {read(*but_latest, 'u32')});"
