// What the runtime needs of a GPU. All work goes in order through one stream.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "../header.h"
#include "../library.h"
#include "../pages.h"

namespace pir::gpu {

using Address = char *; // in the GPU's memory, which the host may not touch

constexpr size_t kBlockAlignment = 256;

// Even an empty tensor has an address of its own.
constexpr size_t block_bytes(size_t bytes) {
  return round_up(std::max<size_t>(bytes, 1), kBlockAlignment);
}

// It is freed with its last copy, which may outlive the driver.
struct Memory {
  std::shared_ptr<char> start;
  size_t bytes = 0;

  Address address() const { return start.get(); }
};

struct Launch {
  size_t kernel;
  int64_t blocks;
  std::vector<int64_t> arguments;
};

struct Copy {
  Address to, from;
  size_t bytes;
};

using Step = std::variant<Launch, Copy>;
using Graph = std::function<void()>; // starts all its steps at once

// Every method may throw, and needs a `Current`. Any number of threads may call them.
class Driver {
public:
  // Makes the driver usable on this thread.
  class Current {
  public:
    explicit Current(Driver &driver) : driver_(driver) { driver_.enter(); }
    Current(const Current &) = delete;
    ~Current() { driver_.leave(); }

  private:
    Driver &driver_;
  };

  virtual ~Driver() = default;

  // The `CUstream`, for which other libraries' tensors must be ready. The emulator has none.
  virtual void *stream() const { return nullptr; }

  // Aligned to `kBlockAlignment`.
  virtual Memory allocate(size_t bytes) = 0;
  // Says that the contents no longer matter, so that the emulator can poison them.
  virtual void forget(Address, size_t) {}
  // The source must stay as it is until the next wait.
  virtual void upload(Address to, const void *from, size_t bytes) = 0;
  // Also waits.
  virtual void download(void *to, Address from, size_t bytes) = 0;
  virtual void run(const Step &step) = 0;
  // The graph may not outlive the driver.
  virtual Graph make_graph(std::vector<Step> steps) = 0;
  virtual void wait() {}
  virtual void wait_for_all_streams() {}

private:
  virtual void enter() {}
  virtual void leave() noexcept {}
};

// `images` holds the bytes of each that the header names.
std::shared_ptr<Driver> open_cuda(const Header::Gpu &gpu,
                                  const std::vector<std::string_view> &images);
// The kernels are functions of the model's library.
std::shared_ptr<Driver> open_emulator(const Header::Gpu &gpu, const Library &library);

} // namespace pir::gpu
