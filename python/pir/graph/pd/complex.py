"""Ops that make complex numbers and take them apart. `cinn/complex.py` has their arithmetic."""

import math

from pir.graph.cinn.complex import from_parts, parts, phase
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.cases import c64, c128, case, f32, f64
from pir.graph.pd.common import aligned, broadcast_to, choose, promoted
from pir.graph.pd.rules import define

_ANY = [case(c64[3, 19]), case(c128[()])]


@define(case(f32[3, 19], f32[3, 19]), case(f64[2, 1], f64[5]), case(f32[()], f32[4]))
def complex_(real: Tensor, imag: Tensor) -> Tensor:
    both = aligned(*promoted(real, imag))
    shape = max((part.shape for part in both), key=len)
    return from_parts(*(broadcast_to(part, shape) for part in both))


@define(*_ANY)
def real(x: Tensor) -> Tensor:
    return parts(x)[0]


@define(*_ANY)
def imag(x: Tensor) -> Tensor:
    return parts(x)[1]


@define(case(f32[3, 19]), *_ANY)
def conj(x: Tensor) -> Tensor:
    return from_parts(real(x), -imag(x)) if x.dtype.is_complex else x


@define(case(f32[3, 19]), case(f32[4].of(0, -0.0, -math.inf, math.nan)), *_ANY)
def angle(x: Tensor) -> Tensor:
    if x.dtype.is_complex:
        return phase(x)
    return choose(pd.isnan(x), x, (x < 0).astype(x.dtype) * math.pi)


@define(*_ANY)
def as_real(x: Tensor) -> Tensor:
    return cinn.as_real(x)


@define(case(f32[3, 19, 2]), case(f64[2]))
def as_complex(x: Tensor) -> Tensor:
    return cinn.as_complex(x)
