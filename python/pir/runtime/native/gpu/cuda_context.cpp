#include "cuda_context.h"

#include <dlfcn.h>

#include "../error.h"

namespace pir::gpu::cu {
namespace {

constexpr int kOrdinal = 0; // among those that CUDA_VISIBLE_DEVICES leaves

std::string version_text(int version) { return text(version / 1000, ".", version % 1000 / 10); }

} // namespace

PrimaryContext::PrimaryContext() {
  find_functions();
  cuInit(0);
  cuDeviceGet(&device_, kOrdinal);
  cuDevicePrimaryCtxRetain(&handle_, device_);
}

PrimaryContext::~PrimaryContext() { cuDevicePrimaryCtxRelease.unchecked(device_); }

void PrimaryContext::find_functions() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL); // never closed: it starts threads
  if (!library)
    refuse(PIR_ERROR_UNSUPPORTED, "found no NVIDIA driver: ", dlerror());
  const char *missing = nullptr;
  auto find = [&](auto &entry, const char *symbol) {
    entry.unchecked = reinterpret_cast<decltype(entry.unchecked)>(dlsym(library, symbol));
    if (!entry.unchecked)
      missing = symbol;
  };
#define PIR_FIND(name, version, ...) find(name, #name #version);
  PIR_CUDA_FUNCTIONS(PIR_FIND)
#undef PIR_FIND

  // An old driver lacks functions too, but its version says more.
  int version = kLeastVersion;
  if (cuDriverGetVersion.unchecked && cuGetErrorName.unchecked)
    cuDriverGetVersion(&version);
  if (version < kLeastVersion)
    refuse(PIR_ERROR_UNSUPPORTED, "the NVIDIA driver is too old: it is for CUDA ",
           version_text(version), ", but the model needs ", version_text(kLeastVersion),
           " or later");
  if (missing)
    refuse(PIR_ERROR_UNSUPPORTED, "the NVIDIA driver lacks ", missing);
}

void PrimaryContext::check(const char *function, Status status) const {
  switch (status) {
  case kSuccess:
    return;
  case kStubLibrary:
    refuse(PIR_ERROR_UNSUPPORTED, "found no NVIDIA driver: libcuda.so.1 is the toolkit's stub");
  case kNoDevice:
    refuse(PIR_ERROR_UNSUPPORTED, "the NVIDIA driver finds no GPU");
  case kUnsupportedPtxVersion:
    refuse(PIR_ERROR_UNSUPPORTED, "the NVIDIA driver is too old to compile the model's PTX");
  default:
    const char *name = nullptr;
    cuGetErrorName.unchecked(status, &name);
    refuse(status == kOutOfMemory ? PIR_ERROR_MEMORY : PIR_ERROR_GPU, "the NVIDIA driver's ",
           function, " failed with ", name ? name : text("error ", static_cast<int>(status)));
  }
}

int PrimaryContext::attribute(DeviceAttribute attribute) const {
  int value = 0;
  cuDeviceGetAttribute(&value, attribute, device_);
  return value;
}

void PrimaryContext::leave() const noexcept {
  Context left;
  cuCtxPopCurrent.unchecked(&left);
}

} // namespace pir::gpu::cu
