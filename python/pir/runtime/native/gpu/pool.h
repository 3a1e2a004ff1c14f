// The GPU's memory for tensors that outlive a call.
#pragma once

#include <atomic>
#include <list>
#include <map>

#include "../hosting.h"
#include "driver.h"

namespace pir::gpu {

struct LentBlock {
  Memory memory;
  std::atomic<bool> is_shared{false}; // with another library, whose streams we do not know
};

// A repeated call gets the same blocks, as its graph needs, if its caller has dropped them.
class Pool {
public:
  using Sizes = std::map<Address, size_t>;

  Pool(std::shared_ptr<Driver> driver, size_t outputs);

  // Starts a turn. The blocks that the last one took but did not lend are idle again, and so are
  // those that callers have dropped.
  void collect();
  const Memory &take(size_t bytes);
  // Takes all of these blocks, or none if a caller still has one, or it has been freed.
  bool take_again(const Sizes &blocks);
  std::unique_ptr<PirGpuArray> lend(Address taken);
  void release_memory();

private:
  std::shared_ptr<Driver> driver_;
  size_t most_idle_;
  std::list<Memory> idle_, taken_; // the oldest first
  std::shared_ptr<std::list<LentBlock>> returned_; // under the process's lock
};

} // namespace pir::gpu

// A block that a caller has. Any thread may use or drop it, also after the model has gone.
struct PirGpuArray {
  ~PirGpuArray();

  pir::gpu::LentBlock &block() { return own.front(); }
  void download(void *to, size_t bytes);

  std::shared_ptr<pir::gpu::Driver> driver;
  std::list<pir::gpu::LentBlock> own; // a list of one, so that returning it needs no memory
  std::weak_ptr<std::list<pir::gpu::LentBlock>> returned;
};
