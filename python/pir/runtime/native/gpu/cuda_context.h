// NVIDIA's driver, loaded at run time, and its first GPU.
#pragma once

#include <memory>

#include "cuda_api.h"

namespace pir::gpu::cu {

// The GPU's primary context, which other libraries in the process share.
class PrimaryContext : public std::enable_shared_from_this<PrimaryContext> {
public:
  template <class Signature> struct Entry;
  template <class... Parameters> struct Entry<Status(Parameters...)> {
    const PrimaryContext &context;
    const char *name;
    Status (*unchecked)(Parameters...);

    void operator()(Parameters... arguments) const { context.check(name, unchecked(arguments...)); }
  };

  // Throws if there is no driver, or it is too old, or it finds no GPU.
  PrimaryContext();
  PrimaryContext(const PrimaryContext &) = delete;
  ~PrimaryContext();

  // Throws unless the function has succeeded.
  void check(const char *function, Status status) const;

  Context handle() const { return handle_; }
  int attribute(DeviceAttribute attribute) const;
  void enter() const { cuCtxPushCurrent(handle_); }
  void leave() const noexcept;

  // Destroys the object with its last reference, on whichever thread drops that. Failures are
  // ignored there: after a fault, which has been reported, every function fails.
  template <class Object, class Handle>
  std::shared_ptr<Object> own(Object *object, const Entry<Status(Handle)> &destroy) const {
    auto deleter = [self = shared_from_this(), destroy = destroy.unchecked](Object *dropped) {
      if (self->cuCtxPushCurrent.unchecked(self->handle_) == kSuccess) {
        destroy(reinterpret_cast<Handle>(dropped));
        self->leave();
      }
    };
    return {object, deleter};
  }

#define PIR_DECLARE(name, version, ...) Entry<Status(__VA_ARGS__)> name{*this, #name, nullptr};
  PIR_CUDA_FUNCTIONS(PIR_DECLARE)
#undef PIR_DECLARE

private:
  void find_functions();

  Device device_ = 0;
  Context handle_ = nullptr;
};

} // namespace pir::gpu::cu
