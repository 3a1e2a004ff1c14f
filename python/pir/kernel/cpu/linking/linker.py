"""Finds what each relocation refers to, and completes the code once all has its address."""

from collections.abc import Collection, Sequence
from struct import Struct

from pir.errors import Error
from pir.kernel.cpu.linking import builtins
from pir.kernel.cpu.linking.machines import MACHINES, Machine
from pir.kernel.cpu.linking.objects import (
    CODE,
    VARIABLES,
    Relocation,
    Scope,
    Section,
    Symbol,
    read_sections,
)
from pir.kernel.cpu.linking.shared_object import SharedObject
from pir.runtime import headers

_IMPORTS = "pir_imports"
_IMPORT = Struct("24s8x")  # a `PirImport`
_FIELD = Struct("<I")
_POINTER_BYTES = 8


def link(object_files: Sequence[bytes], machine: str) -> bytes:
    """Makes a shared library. It reaches the C library only through the table of `imports.h`."""
    rules = MACHINES[machine]
    sections = [section for file in object_files for section in read_sections(file)]
    if _undefined(sections) & builtins.NAMES:
        sections += read_sections(builtins.object_file(machine))
    sections += _imports(sorted(_undefined(sections)), rules)
    sections.append(_offset_table(sections, rules))

    defined = _defined(sections)
    pointers = sum(each.type == rules.pointer for s in sections for each in s.relocations)
    library = SharedObject(machine, sections, pointers)
    for section in sections:
        for offset, type, target, addend in section.relocations:
            place = section.address + offset
            address = (defined[target] if isinstance(target, str) else target).address + addend
            if type == rules.pointer:
                library.move_pointer(place, rules.moved_pointer, address)
            elif patch := rules.patches.get(type):
                (field,) = _FIELD.unpack_from(section.data, offset)
                _FIELD.pack_into(section.data, offset, patch(field, place, address))
            else:
                raise Error(f"the model's code has a relocation of the unknown type {type}")
    return library.contents()


def _defined(sections: Sequence[Section]) -> dict[str, Symbol]:
    """The first definition of a name wins, so a module may bring its own of a builtin."""
    symbols = (each for section in reversed(sections) for each in section.symbols)
    return {each.name: each for each in symbols if each.scope is not Scope.OBJECT}


def _undefined(sections: Sequence[Section]) -> set[str]:
    targets = {each.target for section in sections for each in section.relocations}
    return {each for each in targets if isinstance(each, str)} - _defined(sections).keys()


def _imports(names: Collection[str], rules: Machine) -> tuple[Section, Section]:
    """The table that the runtime fills, and for each name a function that jumps through it."""
    if missing := [name for name in names if name not in headers.importable_functions()]:
        raise Error(f"the program calls {', '.join(missing)}, which the runtime does not offer")
    table, jumps = Section(VARIABLES, _POINTER_BYTES), Section(CODE, 16)
    entries = b"".join(_IMPORT.pack(name.encode()) for name in (*names, ""))
    start = table.append(entries, _IMPORTS, Scope.PROCESS)
    for count, name in enumerate(names, 1):
        jump = jumps.append(rules.jump, name, Scope.LIBRARY)
        slot = count * _IMPORT.size - _POINTER_BYTES
        for offset, type, addend in rules.jump_relocations:
            jumps.relocations.append(Relocation(jump.offset + offset, type, start, slot + addend))
    return table, jumps


def _offset_table(sections: Sequence[Section], rules: Machine) -> Section:
    """The global offset table. Relocations that ask for a slot in it become plain ones."""
    table = Section(VARIABLES, _POINTER_BYTES)
    slots: dict[Symbol | str, Symbol] = {}
    for section in sections:
        for position, (offset, type, target, addend) in enumerate(section.relocations):
            if plain := rules.through_table.get(type):
                if target not in slots:
                    slots[target] = slot = table.append(bytes(_POINTER_BYTES))
                    table.relocations.append(Relocation(slot.offset, rules.pointer, target))
                section.relocations[position] = Relocation(offset, plain, slots[target], addend)
    return table
