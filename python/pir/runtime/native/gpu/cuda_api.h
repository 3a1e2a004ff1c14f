// The part of NVIDIA's driver API that we use, so that building needs no CUDA toolkit.
// The tests compile these declarations against NVIDIA's `cuda.h`.
#pragma once

#include <cstddef>

namespace pir::gpu::cu {

constexpr int kLeastVersion = 12000; // 1000 for each major version, and 10 for each minor one

enum Status : int {
  kSuccess = 0,
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kNoDevice = 100,
  kUnsupportedPtxVersion = 222,
};
enum DeviceAttribute { kCapabilityMajor = 75, kCapabilityMinor = 76 };
enum FunctionAttribute { kMaxDynamicSharedBytes = 8 };
enum MemoryType { kDeviceMemory = 2 };
constexpr unsigned kNonBlocking = 1; // a stream that does not wait for the default one

using Device = int;
using Pointer = unsigned long long;
using Context = struct OpaqueContext *;
using Stream = struct OpaqueStream *;
using Module = struct OpaqueModule *;
using Function = struct OpaqueFunction *;
using Graph = struct OpaqueGraph *;
using Node = struct OpaqueNode *;
using Executable = struct OpaqueExecutable *;

struct KernelNode {
  Function function;
  unsigned grid[3], block[3], shared_bytes;
  void **parameters, **extra;
  void *kernel, *context; // in place of `function`
};

struct CopyNode {
  struct End {
    size_t x, y, z, level;
    MemoryType type;
    void *host;
    Pointer device;
    void *array, *reserved;
    size_t pitch, height;
  };
  End from, to;
  size_t bytes, height, depth;
};

// Each function's name, what its symbol has after that, and its parameters. All give a `Status`.
#define PIR_CUDA_FUNCTIONS(F)                                                                      \
  F(cuDriverGetVersion, , int *version)                                                            \
  F(cuGetErrorName, , Status, const char **name)                                                   \
  F(cuInit, , unsigned flags)                                                                      \
  F(cuDeviceGet, , Device *, int ordinal)                                                          \
  F(cuDeviceGetAttribute, , int *value, DeviceAttribute, Device)                                   \
  F(cuDevicePrimaryCtxRetain, , Context *, Device)                                                 \
  F(cuDevicePrimaryCtxRelease, _v2, Device)                                                        \
  F(cuCtxPushCurrent, _v2, Context)                                                                \
  F(cuCtxPopCurrent, _v2, Context *)                                                               \
  F(cuCtxSynchronize, , )                                                                          \
  F(cuStreamCreate, , Stream *, unsigned flags)                                                    \
  F(cuStreamSynchronize, , Stream)                                                                 \
  F(cuStreamDestroy, _v2, Stream)                                                                  \
  F(cuModuleLoadData, , Module *, const void *image)                                               \
  F(cuModuleGetFunction, , Function *, Module, const char *name)                                   \
  F(cuModuleUnload, , Module)                                                                      \
  F(cuFuncSetAttribute, , Function, FunctionAttribute, int value)                                  \
  F(cuMemAlloc, _v2, Pointer *, size_t)                                                            \
  F(cuMemFree, _v2, Pointer)                                                                       \
  F(cuMemcpyHtoDAsync, _v2, Pointer to, const void *from, size_t, Stream)                          \
  F(cuMemcpyDtoHAsync, _v2, void *to, Pointer from, size_t, Stream)                                \
  F(cuMemcpyDtoDAsync, _v2, Pointer to, Pointer from, size_t, Stream)                              \
  F(cuLaunchKernel, , Function, unsigned grid_x, unsigned grid_y, unsigned grid_z,                 \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream,           \
    void **parameters, void **extra)                                                               \
  F(cuGraphCreate, , Graph *, unsigned flags)                                                      \
  F(cuGraphAddKernelNode, _v2, Node *, Graph, const Node *after, size_t, const KernelNode *)       \
  F(cuGraphAddMemcpyNode, , Node *, Graph, const Node *after, size_t, const CopyNode *, Context)   \
  F(cuGraphInstantiateWithFlags, , Executable *, Graph, unsigned long long flags)                  \
  F(cuGraphDestroy, , Graph)                                                                       \
  F(cuGraphLaunch, , Executable, Stream)                                                           \
  F(cuGraphExecDestroy, , Executable)

} // namespace pir::gpu::cu
