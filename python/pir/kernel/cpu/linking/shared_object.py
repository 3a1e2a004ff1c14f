"""Writes sections as an ELF shared object, with no more than loaders and disassemblers need.

It has two segments. The first has the loader's tables, the constants and the code, and the second
all that is written to.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pir.kernel.cpu.linking import elf
from pir.kernel.cpu.linking.objects import CODE, CONSTANTS, VARIABLES, Scope, Section, Symbol

_PAGE = 1 << 16  # the largest that Linux uses on our machines
_SEGMENTS = 4
_DYNAMIC_ENTRIES = 9
_TABLE_ALIGNMENT = 8
_LOADED = elf.SHF_ALLOC
_HOMES = {CONSTANTS: ".rodata", CODE: ".text", VARIABLES: ".data"}


@dataclass
class _Part:
    """A section of the library."""

    type: int
    flags: int
    size: int
    strings_or_symbols: str = ""  # the part that its entries refer to
    step: int = 0
    local_symbols: int = 0
    offset: int = 0

    @property
    def address(self) -> int:
        """The second segment follows the first in the file, but may not share a page in memory."""
        if not self.flags & _LOADED:
            return 0
        return self.offset + _PAGE if self.flags & VARIABLES else self.offset


class _Strings:
    def __init__(self, names: Iterable[str]) -> None:
        self.data, self.offsets = bytearray(1), {}
        for name in names:
            self.offsets[name] = len(self.data)
            self.data += name.encode(errors="surrogateescape") + b"\0"


class SharedObject:
    def __init__(self, machine: str, sections: Sequence[Section], pointers: int) -> None:
        """Gives each section its address. So many `pointers` must then be moved."""
        self._machine, self._sections, self._moves = machine, sections, bytearray()
        named = [each for section in sections for each in section.symbols if _is_named(each)]
        self._named, self._exported = named, [s for s in named if s.scope is Scope.PROCESS]
        self._names = _Strings(each.name for each in named)
        self._exported_names = _Strings(each.name for each in self._exported)

        symbols, exported = 1 + len(named), 1 + len(self._exported)
        step, move = elf.SYMBOL.size, elf.RELOCATION.size
        dynamic = _DYNAMIC_ENTRIES * elf.DYNAMIC.size
        self._parts = {
            ".hash": _Part(elf.SHT_HASH, _LOADED, 4 * (3 + exported), ".dynsym", 4),
            ".dynsym": _Part(elf.SHT_DYNSYM, _LOADED, exported * step, ".dynstr", step, 1),
            ".dynstr": _Part(elf.SHT_STRTAB, _LOADED, len(self._exported_names.data)),
            ".rela.dyn": _Part(elf.SHT_RELA, _LOADED, pointers * move, ".dynsym", move),
            ".rodata": _Part(elf.SHT_PROGBITS, _LOADED | CONSTANTS, 0),
            ".text": _Part(elf.SHT_PROGBITS, _LOADED | CODE, 0),
            ".dynamic": _Part(
                elf.SHT_DYNAMIC, _LOADED | VARIABLES, dynamic, ".dynstr", elf.DYNAMIC.size
            ),
            ".data": _Part(elf.SHT_PROGBITS, _LOADED | VARIABLES, 0),
            ".symtab": _Part(elf.SHT_SYMTAB, 0, symbols * step, ".strtab", step, symbols),
            ".strtab": _Part(elf.SHT_STRTAB, 0, len(self._names.data)),
            ".shstrtab": _Part(elf.SHT_STRTAB, 0, 0),
        }
        self._part_names = _Strings(self._parts)
        self._parts[".shstrtab"].size = len(self._part_names.data)
        self._end = self._lay_out()

    def move_pointer(self, place: int, type: int, target: int) -> None:
        self._moves += elf.RELOCATION.pack(place, type, 0, target)

    def contents(self) -> bytes:
        file = bytearray(self._end)

        def put(offset: int, data: bytes | bytearray) -> None:
            file[offset : offset + len(data)] = data

        put(0, self._file_header() + self._segments())
        for name, table in self._tables().items():
            put(self._parts[name].offset, table)
        for section in self._sections:
            part = self._parts[_HOMES[section.kind]]
            put(part.offset + section.address - part.address, section.data)
        return bytes(file + self._section_headers())

    def _lay_out(self) -> int:
        end = elf.FILE_HEADER.size + _SEGMENTS * elf.SEGMENT.size
        for name, part in self._parts.items():
            part.offset = end = _aligned(end, _TABLE_ALIGNMENT)
            for section in (each for each in self._sections if _HOMES[each.kind] == name):
                section.address = _aligned(part.address + part.size, section.alignment)
                part.size = section.address + len(section.data) - part.address
            end += part.size
        return _aligned(end, _TABLE_ALIGNMENT)

    def _file_header(self) -> bytes:
        kind = elf.IDENTITY, elf.ET_DYN, elf.MACHINES[self._machine], 1
        own, count = elf.FILE_HEADER.size, 1 + len(self._parts)
        tables = elf.SEGMENT.size, _SEGMENTS, elf.SECTION.size, count, self._index(".shstrtab")
        return elf.FILE_HEADER.pack(*kind, 0, own, self._end, 0, own, *tables)

    def _segments(self) -> bytes:
        text, dynamic, data = (self._parts[name] for name in (".text", ".dynamic", ".data"))
        writable, variables = elf.PF_R | elf.PF_W, data.offset + data.size - dynamic.offset
        segments = (
            (elf.PT_LOAD, elf.PF_R | elf.PF_X, 0, 0, text.offset + text.size, _PAGE),
            (elf.PT_LOAD, writable, dynamic.offset, dynamic.address, variables, _PAGE),
            (elf.PT_DYNAMIC, writable, dynamic.offset, dynamic.address, dynamic.size, 1),
            (elf.PT_GNU_STACK, writable, 0, 0, 0, 1),  # without it, stacks would be executable
        )
        return b"".join(
            elf.SEGMENT.pack(type, flags, offset, address, address, size, size, alignment)
            for type, flags, offset, address, size, alignment in segments
        )

    def _tables(self) -> dict[str, bytes | bytearray]:
        parts, exported = self._parts, len(self._exported)
        dynamic = {
            elf.DT_HASH: parts[".hash"].address,
            elf.DT_SYMTAB: parts[".dynsym"].address,
            elf.DT_SYMENT: elf.SYMBOL.size,
            elf.DT_STRTAB: parts[".dynstr"].address,
            elf.DT_STRSZ: parts[".dynstr"].size,
            elf.DT_RELA: parts[".rela.dyn"].address,
            elf.DT_RELASZ: parts[".rela.dyn"].size,
            elf.DT_RELAENT: elf.RELOCATION.size,
            elf.DT_NULL: 0,
        }
        # One bucket, whose chain leads from each symbol to the one before it.
        hashes = 1, 1 + exported, exported, 0, *range(exported)
        return {
            ".hash": struct.pack(f"<{len(hashes)}I", *hashes),
            ".dynsym": self._symbols(self._exported, self._exported_names, elf.STB_GLOBAL),
            ".dynstr": self._exported_names.data,
            ".rela.dyn": self._moves,
            ".dynamic": b"".join(elf.DYNAMIC.pack(*entry) for entry in dynamic.items()),
            ".symtab": self._symbols(self._named, self._names, elf.STB_LOCAL),
            ".strtab": self._names.data,
            ".shstrtab": self._part_names.data,
        }

    def _symbols(self, symbols: Sequence[Symbol], names: _Strings, binding: int) -> bytes:
        table = bytearray(elf.SYMBOL.size)
        for each in symbols:
            kind = each.section.kind
            info = binding << 4 | (elf.STT_FUNC if kind == CODE else elf.STT_OBJECT)
            place = self._index(_HOMES[kind]), each.address, each.size
            table += elf.SYMBOL.pack(names.offsets[each.name], info, elf.STV_DEFAULT, *place)
        return bytes(table)

    def _section_headers(self) -> bytes:
        table = bytearray(elf.SECTION.size)
        for name, part in self._parts.items():
            kind = self._part_names.offsets[name], part.type, part.flags
            related = self._index(part.strings_or_symbols), part.local_symbols
            place = part.address, part.offset, part.size
            table += elf.SECTION.pack(*kind, *place, *related, _TABLE_ALIGNMENT, part.step)
        return bytes(table)

    def _index(self, name: str) -> int:
        return ["", *self._parts].index(name)


def _is_named(symbol: Symbol) -> bool:
    """`.L` starts an assembler's label, and `$` AArch64's marks of where code and data begin."""
    is_label = symbol.scope is Scope.OBJECT and symbol.name.startswith((".L", "$"))
    return bool(symbol.name) and not is_label


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % max(alignment, 1)
