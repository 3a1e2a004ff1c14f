"""The records and constants of 64-bit, little-endian ELF, under their names in `<elf.h>`."""

from struct import Struct

IDENTITY = b"\x7fELF\2\1\1"
MACHINES = {"x86_64": 62, "aarch64": 183}

# identity, type, machine, version, entry, offsets of the segments' and the sections' headers,
# flags, own size, size and count of the segments' headers and of the sections', section of names
FILE_HEADER = Struct("<16sHHIQQQIHHHHHH")
SEGMENT = Struct("<IIQQQQQQ")  # type, flags, offset, 2 addresses, 2 sizes, alignment
SECTION = Struct("<IIQQQQIIQQ")  # name, type, flags, address, offset, size, link, info, align, step
SYMBOL = Struct("<IBBHQQ")  # name, binding and type, visibility, section, value, size
RELOCATION = Struct("<QIIq")  # offset, type, symbol, addend
DYNAMIC = Struct("<qQ")  # tag, value

ET_DYN = 3
PT_LOAD, PT_DYNAMIC, PT_GNU_STACK = 1, 2, 0x6474E551
PF_X, PF_W, PF_R = 1, 2, 4
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_HASH, SHT_DYNAMIC = range(1, 7)
SHT_NOBITS, SHT_DYNSYM = 8, 11
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
STB_LOCAL, STB_GLOBAL = 0, 1
STT_OBJECT, STT_FUNC = 1, 2
STV_DEFAULT = 0
DT_NULL, DT_HASH, DT_STRTAB, DT_SYMTAB = 0, 4, 5, 6
DT_RELA, DT_RELASZ, DT_RELAENT, DT_STRSZ, DT_SYMENT = range(7, 12)
