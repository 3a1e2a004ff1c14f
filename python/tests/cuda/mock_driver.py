"""A stand-in for NVIDIA's driver.

It has the C signatures of `cuda.h`. It refuses what the driver's manual forbids, and does no work
until the stream is synchronised. Kernels are those of the same program under emulation.
"""

import collections
import ctypes
import itertools
import mmap
import re
import subprocess
import threading
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import nvidia.cuda_runtime

import pir.runtime
from pir.runtime.binding import library

OUT_OF_MEMORY, STUB_LIBRARY, NO_DEVICE, NO_BINARY, UNSUPPORTED_PTX = 2, 34, 100, 209, 222
UNKNOWN, UNKNOWN_NAME = 999, b"CUDA_ERROR_UNKNOWN"
Handle, Address = c_void_p, c_uint64
DEVICE_MEMORY = 2
SIGNATURES = {}

find_kernel = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p)(("pir_host_find", library))
emulate = ctypes.CFUNCTYPE(c_char_p, c_void_p, c_void_p, *[c_int64] * 3)(
    ("pir_host_emulate", library)
)


class KernelNode(ctypes.Structure):
    _fields_ = (
        ("func", Handle),
        ("sizes", c_uint * 7),
        ("parameters", POINTER(POINTER(c_int64))),
        ("extra", c_void_p),
    )


def function(*types, needs_context=True):
    def register(method):
        SIGNATURES[method.__name__] = ctypes.CFUNCTYPE(c_int, *types), needs_context
        return method

    return register


class Mock:
    active = None

    def __init__(self, twin, ptx):
        """`twin` is the model for the emulator."""
        self.twin, self.kernels = twin, {each.name: each for each in twin._artifact.gpu.kernels}
        self.version, self.capability, self.room, self.takes_cubins = 12000, (9, 0), 1 << 30, True
        entries = re.findall(r"\.entry (\w+)\((.*?)\)", ptx, re.S)
        self.parameters = {name: text.count(".param") for name, text in entries}
        self.serial, self.contexts = itertools.count(0x1000), collections.defaultdict(list)
        self.objects, self.memory, self.calls, self.complaints = {}, {}, [], []
        self.failing, self.failure, self.lacking, self.image = None, UNKNOWN, None, None
        self.queues = collections.defaultdict(list)

    def dispatch(self, name, *arguments):
        self.calls.append(name)
        if name == self.failing:
            return self.failure
        try:
            assert self.contexts[threading.get_ident()] or not SIGNATURES[name][1], "no context"
            return getattr(self, name)(*arguments) or 0
        except Exception as error:
            self.complaints.append(f"{name}: {error!r}")
            return UNKNOWN

    def create(self, result, kind, content=None):
        result[0] = handle = next(self.serial)
        self.objects[kind, handle] = content

    def enqueue(self, stream, work):
        assert ("stream", stream) in self.objects
        self.queues[stream].append(work)

    def require_memory(self, address, size):
        assert any(at <= address <= at + len(pages) - size for at, pages in self.memory.items())

    @function(POINTER(c_int), needs_context=False)
    def cuDriverGetVersion(self, version):
        version[0] = self.version

    @function(c_int, POINTER(c_char_p), needs_context=False)
    def cuGetErrorName(self, status, name):
        name[0] = UNKNOWN_NAME if status == UNKNOWN else None

    @function(c_uint, needs_context=False)
    def cuInit(self, flags):
        assert flags == 0

    @function(POINTER(c_int), c_int, needs_context=False)
    def cuDeviceGet(self, device, ordinal):
        assert "cuInit" in self.calls
        device[0] = ordinal

    @function(POINTER(c_int), c_int, c_int, needs_context=False)
    def cuDeviceGetAttribute(self, value, attribute, device):
        value[0] = dict(zip((75, 76), self.capability, strict=True))[attribute]

    @function(POINTER(Handle), c_int, needs_context=False)
    def cuDevicePrimaryCtxRetain(self, context, device):
        self.create(context, "context")

    @function(c_int, needs_context=False)
    def cuDevicePrimaryCtxRelease(self, device):
        del self.objects[next(key for key in self.objects if key[0] == "context")]

    @function(Handle, needs_context=False)
    def cuCtxPushCurrent(self, context):
        assert ("context", context) in self.objects
        self.contexts[threading.get_ident()].append(context)

    @function(POINTER(Handle))
    def cuCtxPopCurrent(self, context):
        context[0] = self.contexts[threading.get_ident()].pop()

    @function()
    def cuCtxSynchronize(self):
        for stream in list(self.queues):
            self.cuStreamSynchronize(stream)

    @function(POINTER(Handle), c_uint)
    def cuStreamCreate(self, stream, flags):
        self.create(stream, "stream")

    @function(Handle)
    def cuStreamDestroy(self, stream):
        del self.objects["stream", stream]

    @function(Handle)
    def cuStreamSynchronize(self, stream):
        for work in self.queues.pop(stream, ()):
            work()

    @function(POINTER(Handle), c_void_p)
    def cuModuleLoadData(self, module, image):
        start = ctypes.string_at(image, 64)
        is_cubin = start.startswith(b"\x7fELF")  # whose flags start with its architecture
        if is_cubin and not self.takes_cubins:
            return NO_BINARY
        self.image = f"sm_{start[48]}" if is_cubin else ctypes.string_at(image).split()[-1].decode()
        self.create(module, "module", {})

    @function(Handle)
    def cuModuleUnload(self, module):
        assert all(kind != "executable" for kind, _ in self.objects), "a graph still needs it"
        del self.objects["module", module]

    @function(POINTER(Handle), Handle, c_char_p)
    def cuModuleGetFunction(self, function, module, name):
        function[0] = handle = next(self.serial)
        self.objects["module", module][handle] = {"name": name.decode(), "shared": 48 << 10}

    def function_of(self, handle):
        modules = (content for (kind, _), content in self.objects.items() if kind == "module")
        return next(module[handle] for module in modules if handle in module)

    @function(Handle, c_int, c_int)
    def cuFuncSetAttribute(self, function, attribute, value):
        self.function_of(function)[{8: "shared"}[attribute]] = value

    @function(POINTER(Address), c_size_t)
    def cuMemAlloc(self, address, size):
        if size + sum(map(len, self.memory.values())) > self.room:
            return OUT_OF_MEMORY
        pages = mmap.mmap(-1, size)
        address[0] = np.frombuffer(pages, "u1").ctypes.data
        self.memory[address[0]] = pages

    @function(Address)
    def cuMemFree(self, address):
        self.cuCtxSynchronize()
        del self.memory[address]

    @function(Address, c_void_p, c_size_t, Handle)
    def cuMemcpyHtoDAsync(self, to, source, size, stream):
        self.require_memory(to, size)
        self.enqueue(stream, lambda: ctypes.memmove(to, source, size))

    @function(c_void_p, Address, c_size_t, Handle)
    def cuMemcpyDtoHAsync(self, to, source, size, stream):
        self.require_memory(source, size)
        self.enqueue(stream, lambda: ctypes.memmove(to, source, size))

    @function(Address, Address, c_size_t, Handle)
    def cuMemcpyDtoDAsync(self, to, source, size, stream):
        self.require_memory(to, size)
        self.cuMemcpyDtoHAsync(to, source, size, stream)

    @function(Handle, *[c_uint] * 7, Handle, POINTER(POINTER(c_int64)), c_void_p)
    def cuLaunchKernel(self, handle, *rest):
        *sizes, stream, parameters, extra = rest
        self.enqueue(stream, self.launch(handle, sizes, parameters, extra))

    def launch(self, handle, sizes, parameters, extra):
        function, (blocks, *sizes) = self.function_of(handle), sizes
        kernel = self.kernels[function["name"]]
        assert sizes == [1, 1, kernel.threads, 1, 1, kernel.shared_bytes] and blocks and not extra
        assert kernel.shared_bytes <= function["shared"]
        count = self.parameters[kernel.name]
        words = (c_int64 * count)(*(parameters[i][0] for i in range(count)))

        def work():
            code = find_kernel(self.twin._engine._model, kernel.name.encode())
            fault = emulate(code, words, blocks, kernel.threads, kernel.shared_bytes)
            assert not fault, fault

        return work

    @function(POINTER(Handle), c_uint)
    def cuGraphCreate(self, graph, flags):
        self.create(graph, "graph", {})

    def add_node(self, node, graph, dependencies, count, work):
        nodes = self.objects["graph", graph]
        assert (dependencies[:count] if count else []) == list(nodes)[-1:], "runs out of order"
        node[0] = next(self.serial)
        nodes[node[0]] = work

    @function(POINTER(Handle), Handle, POINTER(Handle), c_size_t, POINTER(KernelNode))
    def cuGraphAddKernelNode(self, *arguments):
        place, node = arguments[:-1], arguments[-1].contents
        self.add_node(*place, self.launch(node.func, node.sizes, node.parameters, node.extra))

    @function(POINTER(Handle), Handle, POINTER(Handle), c_size_t, POINTER(c_uint64 * 25), Handle)
    def cuGraphAddMemcpyNode(self, *arguments):
        """A `CUDA_MEMCPY3D` has 11 words for each end, and then the extents."""
        *place, words, context = arguments
        source, to, (size, *rest) = words[0][:11], words[0][11:22], words[0][22:]
        assert ("context", context) in self.objects and rest == [1, 1]
        for end in (source, to):
            assert end == [0, 0, 0, 0, DEVICE_MEMORY, 0, end[6], 0, 0, 0, 0]
            self.require_memory(end[6], size)
        self.add_node(*place, lambda: ctypes.memmove(to[6], source[6], size))

    @function(POINTER(Handle), Handle, c_uint64)
    def cuGraphInstantiateWithFlags(self, executable, graph, flags):
        self.create(executable, "executable", list(self.objects["graph", graph].values()))

    @function(Handle)
    def cuGraphDestroy(self, graph):
        del self.objects["graph", graph]

    @function(Handle)
    def cuGraphExecDestroy(self, executable):
        del self.objects["executable", executable]

    @function(Handle, Handle)
    def cuGraphLaunch(self, executable, stream):
        for work in self.objects["executable", executable]:
            self.enqueue(stream, work)


CALLBACKS = {
    name: type(lambda *arguments, name=name: Mock.active.dispatch(name, *arguments))
    for name, (type, _) in SIGNATURES.items()
}


@ctypes.CFUNCTYPE(c_void_p, c_char_p)
def find(name):
    if name.decode() != Mock.active.lacking:
        return ctypes.cast(CALLBACKS[name.decode()], c_void_p).value


def install(folder):
    """Loads a libcuda.so.1 whose functions are those of `Mock.active`."""
    source, built = Path(__file__).with_name("mock_libcuda.cpp"), folder / "libcuda.so.1"
    headers = (
        Path(pir.runtime.__path__[0], "native"),
        Path(*nvidia.cuda_runtime.__path__, "include"),
    )
    command = ["c++", "-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", built]
    subprocess.run([*command, *(f"-I{each}" for each in headers), source], check=True)
    c_void_p.in_dll(ctypes.CDLL(built), "find").value = ctypes.cast(find, c_void_p).value
