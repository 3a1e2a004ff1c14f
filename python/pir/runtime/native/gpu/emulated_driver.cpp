// A GPU in the host's memory, whose grids `emulator.cpp` runs. Only the wheels' library has it.
#include "../error.h"
#include "driver.h"
#include "emulator.h"

namespace pir::gpu {

#ifdef PIR_HAS_EMULATOR
namespace {

constexpr char kPoison = '\xff'; // NaN in every float, and -1 in integers

class EmulatedDriver final : public Driver {
public:
  EmulatedDriver(const Header::Gpu &gpu, const Library &library) : kernels_(gpu.kernels) {
    for (const Header::Gpu::Kernel &kernel : kernels_) {
      functions_.push_back(reinterpret_cast<PirEmulatedKernel>(library.find(kernel.name.c_str())));
      if (!functions_.back())
        refuse(PIR_ERROR_FILE, "the model's code lacks ", kernel.name);
    }
  }

  Memory allocate(size_t bytes) override try {
    auto pages = std::make_shared<Pages>(bytes);
    pages->commit(bytes);
    return {{pages, pages->data()}, bytes};
  } catch (const std::bad_alloc &) {
    refuse(PIR_ERROR_MEMORY, "out of memory: the system refused ", with_commas(bytes),
           " more bytes");
  }

  void forget(Address address, size_t bytes) override { std::fill_n(address, bytes, kPoison); }

  void upload(Address to, const void *from, size_t bytes) override {
    std::copy_n(static_cast<const char *>(from), bytes, to);
  }

  void download(void *to, Address from, size_t bytes) override {
    upload(static_cast<char *>(to), from, bytes);
  }

  void run(const Step &step) override {
    if (auto *copy = std::get_if<Copy>(&step))
      return upload(copy->to, copy->from, copy->bytes);
    const auto &[index, blocks, arguments] = std::get<Launch>(step);
    const Header::Gpu::Kernel &kernel = kernels_[index];
    if (const char *fault = pir_host_emulate(functions_[index], arguments.data(), blocks,
                                             kernel.threads, kernel.shared_bytes))
      refuse(PIR_ERROR_GPU, "a fault in the GPU kernel ", kernel.name, ": ", fault);
  }

  Graph make_graph(std::vector<Step> steps) override {
    return [this, steps = std::move(steps)] {
      for (const Step &step : steps)
        run(step);
    };
  }

private:
  std::vector<Header::Gpu::Kernel> kernels_;
  std::vector<PirEmulatedKernel> functions_;
};

} // namespace

std::shared_ptr<Driver> open_emulator(const Header::Gpu &gpu, const Library &library) {
  return std::make_shared<EmulatedDriver>(gpu, library);
}
#else
std::shared_ptr<Driver> open_emulator(const Header::Gpu &, const Library &) {
  refuse(PIR_ERROR_UNSUPPORTED, "the model is for the GPU's emulator, which this library lacks");
}
#endif

} // namespace pir::gpu
