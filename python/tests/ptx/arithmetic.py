"""The instructions that only compute, as C. Their operands are C expressions of type `Register`."""

import re

TYPE = r"pred|[bsu](?:8|16|32|64)|b?f16(?:x2)?|f32|f64"

_ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_UNORDERED = "isunordered({a}, {b})"
_ROUNDING = {"rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
_TO_INTEGER = {"rni": "nearbyint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}

# By opcode, less the types, the rounding mode, `ftz` and `cc`. Approximations come out exact.
_FLOATS = {
    "add": "{a} + {b}",
    "sub": "{a} - {b}",
    "mul": "{a} * {b}",
    "div": "{a} / {b}",
    "div.approx": "{a} / {b}",
    "fma": "FMA({a}, {b}, {c})",
    "neg": "-{a}",
    "abs": "fabs({a})",
    "copysign": "copysign({b}, {a})",
    "max": "maximum({a}, {b})",
    "min": "-maximum(-{a}, -{b})",
    "rcp": "1 / {a}",
    "rcp.approx": "1 / {a}",
    "sqrt": "sqrt({a})",
    "rsqrt.approx": "1 / sqrt({a})",
    "ex2.approx": "exp2({a})",
    "lg2.approx": "log2({a})",
    "cvt": "{a}",
    "cvt.sat": "fmin(fmax({a}, 0), 1)",
    **{f"cvt.{mode}": f"{function}({{a}})" for mode, function in _TO_INTEGER.items()},
    **{f"setp.{name}": f"!{_UNORDERED} && {{a}} {op} {{b}}" for name, op in _ORDERS.items()},
    **{f"setp.{name}u": f"{_UNORDERED} || {{a}} {op} {{b}}" for name, op in _ORDERS.items()},
    "setp.nan": _UNORDERED,
    "setp.num": f"!{_UNORDERED}",
}
# `n` is the second operand as a count, `bits` the width of the type, and `wide` has room to spare.
_INTEGERS = {
    "add": "(u64){a} + {b}",
    "addc": "(u64){a} + {b} + carry",
    "sub": "(u64){a} - {b}",
    "subc": "(u64){a} - {b} - carry",
    "mul.lo": "(u64){a} * {b}",
    "mul.hi": "({wide}){a} * {b} >> {bits}",
    "mul.wide": "(s64){a} * {b}",
    "mad.lo": "(u64)({type})((u64){a} * {b}) + {c}",
    "madc.lo": "(u64)({type})((u64){a} * {b}) + {c} + carry",
    "madc.hi": "(({wide}){a} * {b} >> {bits}) + {c} + carry",
    "div": "{b} ? ({wide}){a} / {b} : -1",
    "rem": "{b} ? ({wide}){a} % {b} : -1",
    "neg": "-(u64){a}",
    "abs": "{a} < 0 ? -(u64){a} : {a}",
    "max": "{a} > {b} ? {a} : {b}",
    "min": "{a} < {b} ? {a} : {b}",
    "and": "{a} & {b}",
    "or": "{a} | {b}",
    "xor": "{a} ^ {b}",
    "not": "~{a} & (u64){ones}",
    "shl": "{n} < {bits} ? (u64){a} << {n} : 0",
    "shr": "({wide}){a} >> ({n} < {bits} ? {n} : {bits})",
    "shf.l.wrap": "((u64){b} << 32 | {a}) << {c} % 32 >> 32",
    "bfe": "({type})((u64){a} << (64 - {n} - {c}) >> (64 - {bits})) >> ({bits} - {c})",
    "bfi": "{b} ^ (({b} ^ (u64){a} << {c}) & (((u64)1 << {d}) - 1) << {c})",
    "clz": "{a} ? __builtin_clzll({a}) - 64 + {bits} : {bits}",
    "popc": "__builtin_popcountll({a})",
    "prmt": "permuted({a}, {b}, {c})",
    "cvt": "{a}",
    **{f"setp.{name}": f"{{a}} {op} {{b}}" for name, op in _ORDERS.items()},
}


def bits_of(type):
    return 1 if type == "pred" else int(re.search(r"\d+", type)[0])


def read(register, type):
    """Halves come as doubles, so that arithmetic on them rounds once."""
    special = {"pred": "({}.u8 != 0)", "bf16": "from_bf16({}.u16)", "f16": "(double){}.f16"}
    return special.get(type, "{}." + type.replace("b", "u")).format(register)


def write(register, type, value):
    """An integer is extended, since its register may be wider than its type."""
    if type == "bf16":
        return f"{register}.u16 = to_bf16({value});"
    if "f" in type:
        return f"{register}.{type} = {value};"
    return f"{register}.u64 = ({'_Bool' if type == 'pred' else type.replace('b', 'u')})({value});"


def compute(opcode, results, operands):
    """Raises a `LookupError` for what the tables lack."""
    name, *modifiers = opcode.split(".")
    types = [each for each in modifiers if re.fullmatch(TYPE, each)]
    if types[0].endswith("x2"):
        return _in_pairs(opcode, results, operands)
    flags = {"rn", *_ROUNDING, "ftz"} if "f" in "".join(types) else {"cc"} if "u32" in types else ()
    key = ".".join([name, *(each for each in modifiers if each not in (*types, *flags))])
    (result,), to, source = results, "pred" if name == "setp" else types[0], types[-1]
    values = [read(each, source) for each in operands]
    if "ftz" in modifiers and source == "f32":
        values = [f"flushed({each})" for each in values]
    value = (_FLOATS if "f" in source else _INTEGERS)[key].format(
        **dict(zip("abcd", values, strict=False)),
        n=read(operands[:2][-1], "u32"),
        bits=bits_of(source),
        ones=hex(2 ** bits_of(source) - 1),
        type=source.replace("b", "u"),
        wide="s128" if source[0] == "s" else "u128",
    )
    if "ftz" in modifiers and to == "f32":
        value = f"flushed({value})"
    elif "ftz" in modifiers and to == "f64":  # such an approximation has only the high word
        value = f"BITS((Register){{.f64 = {value}}}.u64 >> 32 << 32).f64"
    elif "f" in source and to[0] in "su":
        value = f"to_integer({value}, {bits_of(to)}, {int(to[0] == 's')}, {bits_of(source)})"
    elif "wide" in modifiers:
        to = f"{to[0]}{2 * bits_of(to)}"
    elif "cc" in modifiers:
        return f"{{ u64 sum = {value}; carry = sum >> 32 & 1; {write(result, to, 'sum')} }}"
    for mode in _ROUNDING.keys() & modifiers:
        return (
            f"fesetround({_ROUNDING[mode]}); {write(result, to, value)} fesetround(FE_TONEAREST);"
        )
    return write(result, to, value)


def _in_pairs(opcode, results, operands):
    """A conversion takes the high half first, and a comparison gives a predicate for each."""
    scalar = opcode.replace("x2", "")
    halves = [[f"BITS({each}.u32 >> {shift})" for each in operands] for shift in (0, 16)]
    if opcode.startswith("cvt"):
        halves = [[each] for each in reversed(operands)]
    places = results if opcode.startswith("setp") else ["pair[0]", "pair[1]"]
    both = " ".join(compute(scalar, [to], half) for to, half in zip(places, halves, strict=True))
    joined = "" if places is results else write(*results, "b32", "pair[1].u32 << 16 | pair[0].u16")
    return f"{{ Register pair[2]; {both} {joined} }}"
