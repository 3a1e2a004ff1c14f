"""A module of PTX as C, in which each kernel is a function that the emulator can run."""

import re

from .arithmetic import read
from .instructions import UnknownPtx, translate

_IGNORED = r"\.(version|target|address_size|pragma|maxntid|minnctapersm)\b.*|//.*"
_FUNCTION = r"(?:\.visible )?\.(entry|func)\s+(\([^)]*\))?\s*(\w+)\s*(\([^)]*\))\s*(?=[;{])"
_TOKEN = re.compile(rf"\s*({_FUNCTION}|[{{}};]|[$\w]+:|[^;]+;)")
_ARRAY = r"\.(global|local|param)\s+(?:\.align (\d+) )?\.b(\d+)\s+(\w+)(?:\[(\d+)\])?( = .*)?"
_PROLOGUE = "Register tid_x = {gpu->thread}, ctaid_x = {gpu->block}; u32 carry;"


def to_c(ptx):
    translator = _Translator()
    tokens = _TOKEN.finditer(re.sub(_IGNORED, "", ptx))
    return "\n".join(['#include "machine.h"', *map(translator.token, tokens)])


class _Translator:
    def __init__(self):
        self.arrays = set()  # the names that stand for addresses
        self.prologue = ""  # for the body that opens next

    def token(self, match):
        text, kind, result, name, parameters = match.groups()
        if kind:
            return self.function(
                kind, name, re.findall(r"(\w+)(?:\[\d+\])?\s*[,)]", f"{result}{parameters}")
            )
        if text in ("{", "}", ";"):
            prologue, self.prologue = self.prologue, ""
            return text + prologue * (text == "{")
        if text.endswith(":"):
            return f"{text};"
        text = " ".join(text.removesuffix(";").split())
        return self.declaration(text) if text.startswith(".") else self.instruction(text)

    def function(self, kind, name, parameters):
        self.arrays.update(parameters)
        if kind == "func":
            self.prologue = _PROLOGUE
            return f"static void {name}(PirEmulator *gpu, void *{', void *'.join(parameters)})"
        places = (f"s64 *{each} = arguments + {i};" for i, each in enumerate(parameters))
        self.prologue = " ".join([_PROLOGUE, *places])
        return f"void {name}(PirEmulator *gpu, s64 *arguments)"

    def declaration(self, text):
        if match := re.fullmatch(r"\.reg \.\w+ (.*)", text):
            return re.sub(r"<(\d+)>", r"_[\1]", f"Register {match[1].replace('%', '')};")
        if match := re.fullmatch(_ARRAY, text):
            space, alignment, bits, name, count, elements = match.groups("")
            self.arrays.add(name)
            storage = f"{'static ' * (space == 'global')}_Alignas({alignment or 8})"
            return f"{storage} u{bits} {name}[{count or 1}]{elements};"
        if re.fullmatch(r"\.extern \.shared \.align 16 \.b8 pir_shared\[\]", text):
            return "#define pir_shared BITS(gpu->shared)"
        raise UnknownPtx(f"no translation of {text}")

    def instruction(self, text):
        if match := re.fullmatch(r"@(!?)(\S+) (.*)", text):
            condition = match[1] + read(self.register(match[2]), "pred")
            return f"if ({condition}) {{ {self.instruction(match[3])} }}"
        if match := re.fullmatch(r"bra(?:\.uni)? (\S+)", text):
            return f"goto {match[1]};"
        if match := re.fullmatch(r"call\.uni \((\w+)\), (\w+), \((.*)\)", text):
            return f"{match[2]}(gpu, {match[1]}, {match[3]});"
        opcode, _, rest = text.partition(" ")
        operands = re.findall(r"\{[^}]*\}|[^, ]+", rest)
        registers = [list(map(self.register, re.findall(r"[^{}|, ]+", each))) for each in operands]
        return translate(opcode, registers)

    def register(self, text):
        """Any operand as a C expression of type `Register`."""
        if match := re.fullmatch(r"%([a-z]+)(\d+)", text):
            return f"{match[1]}_[{match[2]}]"
        if match := re.fullmatch(r"\[([^+]+)\+?(.*)\]", text):
            return f"BITS({self.register(match[1])}.u64 + {match[2] or 0})"
        if match := re.fullmatch(r"(-?\d\w*?)U?", text):
            return f"BITS({re.sub('^0[fd]', '0x', match[1])}ull)"
        if text == "_":
            return "BITS(0)"
        return f"BITS({text})" if text in self.arrays else text.lstrip("%").replace(".", "_")
