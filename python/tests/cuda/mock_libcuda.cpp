// Stands in for NVIDIA's libcuda.so.1, with the symbols that `cuda.h` gives the functions.
// It compiles only if the runtime's own declarations agree with that header.
#include "gpu/cuda_api.h"

#include <cuda.h>

#include <string_view>
#include <type_traits>

using namespace pir::gpu::cu;

// NVIDIA's type for each of ours.
template <class T> struct Theirs { using type = T; };
template <class T> using theirs = typename Theirs<T>::type;
template <class T> struct Theirs<T *> { using type = theirs<T> *; };
template <class T> struct Theirs<const T> { using type = const theirs<T>; };
template <class R, class... P> struct Theirs<R(P...)> { using type = theirs<R>(theirs<P>...); };
#define STANDS_FOR(ours, nvidias) template <> struct Theirs<ours> { using type = nvidias; };
STANDS_FOR(Status, CUresult)
STANDS_FOR(DeviceAttribute, CUdevice_attribute)
STANDS_FOR(FunctionAttribute, CUfunction_attribute)
STANDS_FOR(MemoryType, CUmemorytype)
STANDS_FOR(Context, CUcontext)
STANDS_FOR(Stream, CUstream)
STANDS_FOR(Module, CUmodule)
STANDS_FOR(Function, CUfunction)
STANDS_FOR(Graph, CUgraph)
STANDS_FOR(Node, CUgraphNode)
STANDS_FOR(Executable, CUgraphExec)
STANDS_FOR(KernelNode, CUDA_KERNEL_NODE_PARAMS)
STANDS_FOR(CopyNode, CUDA_MEMCPY3D)

#define EQUALS(ours, nvidias) static_assert(int(ours) == nvidias && sizeof ours == sizeof(int));
EQUALS(kSuccess, CUDA_SUCCESS)
EQUALS(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY)
EQUALS(kStubLibrary, CUDA_ERROR_STUB_LIBRARY)
EQUALS(kNoDevice, CUDA_ERROR_NO_DEVICE)
EQUALS(kUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
EQUALS(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
EQUALS(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
EQUALS(kMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
EQUALS(kDeviceMemory, CU_MEMORYTYPE_DEVICE)
EQUALS(kNonBlocking, CU_STREAM_NON_BLOCKING)

#define LIES_AT(type, ours, nvidias)                                                               \
  static_assert(offsetof(type, ours) == offsetof(theirs<type>, nvidias) &&                         \
                sizeof(type::ours) == sizeof(theirs<type>::nvidias) &&                             \
                sizeof(type) == sizeof(theirs<type>));
LIES_AT(KernelNode, function, func)
LIES_AT(KernelNode, grid[0], gridDimX)
LIES_AT(KernelNode, block[0], blockDimX)
LIES_AT(KernelNode, shared_bytes, sharedMemBytes)
LIES_AT(KernelNode, parameters, kernelParams)
LIES_AT(CopyNode, from.type, srcMemoryType)
LIES_AT(CopyNode, from.device, srcDevice)
LIES_AT(CopyNode, to.type, dstMemoryType)
LIES_AT(CopyNode, to.device, dstDevice)
LIES_AT(CopyNode, bytes, WidthInBytes)
LIES_AT(CopyNode, height, Height)
LIES_AT(CopyNode, depth, Depth)

// The test sets this, and `dlsym` calls it.
void *(*find)(const char *name);

#define EXPANDED(name) #name
#define DEFINE(name, version, ...)                                                                 \
  static_assert(std::string_view(#name #version) == EXPANDED(name));                               \
  static_assert(std::is_same_v<theirs<Status(__VA_ARGS__)>, decltype(name)>);                      \
  extern "C" decltype(name) *find_##name() { return (decltype(name) *)find(#name); }               \
  extern "C" decltype(name) name __attribute__((ifunc("find_" #name)));
PIR_CUDA_FUNCTIONS(DEFINE)
