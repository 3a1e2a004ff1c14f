"""What linking must know of each machine: its relocations, as its ELF supplement defines them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pir.errors import Error

# Completes a 32-bit field or instruction, given itself, its address, and the address of its target.
Patch = Callable[[int, int, int], int]


@dataclass(frozen=True)
class Machine:
    patches: Mapping[int, Patch]  # by type of relocation
    through_table: Mapping[int, int]  # types whose target is a slot with the symbol's address
    pointer: int  # the type that stores an address,
    moved_pointer: int  # and the one that asks the loader to add the library's own to it
    jump: bytes  # code that goes to the address in a slot
    jump_relocations: tuple[tuple[int, int, int], ...]  # offset, type and addend


def _signed(value: int, bits: int) -> int:
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise Error("the model's code and constants are too large to link")
    return value % (1 << bits)


def _distance(_: int, place: int, target: int) -> int:
    return _signed(target - place, 32)


def _branch(instruction: int, place: int, target: int) -> int:
    return instruction | _signed(target - place >> 2, 26)


def _page(instruction: int, place: int, target: int) -> int:
    """`adrp` has the distance in pages in two pieces."""
    high, low = divmod(_signed((target >> 12) - (place >> 12), 21), 4)
    return instruction | low << 29 | high << 5


def _within_page(unit: int) -> Patch:
    return lambda instruction, _, target: instruction | target % 4096 // unit << 10


_PC32, _PLT32, _GOTPCREL, _GOTPCRELX, _REX_GOTPCRELX = 2, 4, 9, 41, 42
_X86_64 = Machine(
    patches={_PC32: _distance, _PLT32: _distance},
    through_table=dict.fromkeys((_GOTPCREL, _GOTPCRELX, _REX_GOTPCRELX), _PC32),
    pointer=1,
    moved_pointer=8,
    jump=bytes.fromhex("ff25 00000000 6690"),  # jmp [rip + slot]; nop
    jump_relocations=((2, _PC32, -4),),
)

_PREL32, _ADR_PAGE, _ADD_LO12, _JUMP26, _CALL26 = 261, 275, 277, 282, 283
_LDST_LO12 = {1: 278, 2: 284, 4: 285, 8: 286, 16: 299}  # by the bytes that the access moves
_ADR_GOT_PAGE, _LD64_GOT_LO12 = 311, 312
_AARCH64 = Machine(
    patches={
        _PREL32: _distance,
        _JUMP26: _branch,
        _CALL26: _branch,
        _ADR_PAGE: _page,
        _ADD_LO12: _within_page(1),
        **{type: _within_page(unit) for unit, type in _LDST_LO12.items()},
    },
    through_table={_ADR_GOT_PAGE: _ADR_PAGE, _LD64_GOT_LO12: _LDST_LO12[8]},
    pointer=257,
    moved_pointer=1027,
    jump=bytes.fromhex("10000090 110240f9 20021fd6"),  # adrp x16, slot; ldr x17, [x16]; br x17
    jump_relocations=((0, _ADR_PAGE, 0), (4, _LDST_LO12[8], 0)),
)

MACHINES = {"x86_64": _X86_64, "aarch64": _AARCH64}
