// A libcuda.so.1 that does nothing, beyond the few answers without which no model would load.
#include <string_view>

#include "gpu/cuda_api.h"

using namespace pir::gpu::cu;

namespace {

Status do_nothing() { return kSuccess; }

Status get_version(int *version) {
  *version = kLeastVersion;
  return kSuccess;
}

Status get_attribute(int *value, DeviceAttribute attribute, Device) {
  *value = attribute == kCapabilityMajor ? 9 : 0;
  return kSuccess;
}

Status allocate(Pointer *start, size_t bytes) {
  static Pointer end = 1 << 20;
  *start = end;
  end += (bytes + 255) / 256 * 256;
  return kSuccess;
}

void *function_named(std::string_view name) {
  return name == "cuDriverGetVersion"     ? reinterpret_cast<void *>(get_version)
         : name == "cuDeviceGetAttribute" ? reinterpret_cast<void *>(get_attribute)
         : name == "cuMemAlloc"           ? reinterpret_cast<void *>(allocate)
                                          : reinterpret_cast<void *>(do_nothing);
}

} // namespace

#define DEFINE(name, version, ...)                                                                 \
  extern "C" void *find_##name() { return function_named(#name); }                                 \
  extern "C" Status name##version(__VA_ARGS__) __attribute__((ifunc("find_" #name)));
PIR_CUDA_FUNCTIONS(DEFINE)
