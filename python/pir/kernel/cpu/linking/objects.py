"""Object files as the linker sees them: sections, and the symbols and relocations in those."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

from pir.kernel.cpu.linking import elf

CODE, CONSTANTS, VARIABLES = elf.SHF_EXECINSTR, 0, elf.SHF_WRITE


class Scope(enum.Enum):
    """From where a symbol can be seen."""

    OBJECT = enum.auto()
    LIBRARY = enum.auto()
    PROCESS = enum.auto()


class Relocation(NamedTuple):
    offset: int
    type: int
    target: "Symbol | str"  # a name, if another object defines it
    addend: int = 0


@dataclass(eq=False)
class Section:
    kind: int  # `CODE`, `CONSTANTS` or `VARIABLES`
    alignment: int
    data: bytearray = field(default_factory=bytearray)
    symbols: list["Symbol"] = field(default_factory=list)
    relocations: list[Relocation] = field(default_factory=list)
    address: int = 0  # in the library, once that is laid out

    def append(self, data: bytes, name: str = "", scope: Scope = Scope.OBJECT) -> "Symbol":
        self.symbols.append(symbol := Symbol(name, self, len(self.data), len(data), scope))
        self.data += data
        return symbol


@dataclass(frozen=True, eq=False)
class Symbol:
    name: str
    section: Section
    offset: int
    size: int
    scope: Scope

    @property
    def address(self) -> int:
        return self.section.address + self.offset


class _Header(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    step: int


def read_sections(file: bytes) -> list[Section]:
    """Those that are needed at run time. Nothing unwinds through a model, so its tables are not."""
    *_, table, _, _, _, _, step, count, section_names = elf.FILE_HEADER.unpack_from(file)
    headers = [_Header(*elf.SECTION.unpack_from(file, table + i * step)) for i in range(count)]

    def contents(header: _Header) -> bytes:
        is_zeros = header.type == elf.SHT_NOBITS
        return bytes(header.size) if is_zeros else file[header.offset : header.offset + header.size]

    def text(strings: int, offset: int) -> str:
        start = headers[strings].offset + offset
        return file[start : file.index(0, start)].decode(errors="surrogateescape")

    sections = {
        index: Section(each.flags & (CODE | VARIABLES), each.alignment, bytearray(contents(each)))
        for index, each in enumerate(headers)
        if each.flags & elf.SHF_ALLOC and text(section_names, each.name) != ".eh_frame"
    }

    (symbol_table,) = (each for each in headers if each.type == elf.SHT_SYMTAB)
    targets: list[Symbol | str] = []
    for offset, info, visibility, index, *span in elf.SYMBOL.iter_unpack(contents(symbol_table)):
        name = text(symbol_table.link, offset)
        if section := sections.get(index):
            symbol = Symbol(name, section, span[0], span[1], _scope(info >> 4, visibility))
            section.symbols.append(symbol)
        targets.append(symbol if section else name)

    for each in headers:
        if each.type == elf.SHT_RELA and each.info in sections:
            sections[each.info].relocations += (
                Relocation(offset, type, targets[target], addend)
                for offset, type, target, addend in elf.RELOCATION.iter_unpack(contents(each))
            )
    return list(sections.values())


def _scope(binding: int, visibility: int) -> Scope:
    if binding == elf.STB_LOCAL:
        return Scope.OBJECT
    return Scope.PROCESS if visibility == elf.STV_DEFAULT else Scope.LIBRARY
