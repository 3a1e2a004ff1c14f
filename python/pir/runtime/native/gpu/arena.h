// The GPU's memory for the tensors of a call.
#pragma once

#include <vector>

#include "../holes.h"
#include "driver.h"

namespace pir::gpu {

// The stream runs in order, so a block may be used again as soon as it is released.
class Arena {
public:
  Arena(Driver &driver, size_t limit) : driver_(driver), limit_(limit) {}

  Address allocate(size_t bytes);
  // Keeps a block until the reset, however often it is released.
  void pin(Address address) { blocks_.erase(find(address)); }
  // Counts references to memory that it must never give out.
  void borrow(Address address);
  // These ignore addresses that have no count.
  void retain(Address address);
  void release(Address address);
  bool is_unshared(Address address);

  // Frees every block, and says whether the addresses that it gave out are still the arena's. They
  // are not if it had to grow: its regions give way to one that is as large as them all.
  bool reset();
  void release_memory();

private:
  struct Block {
    Address data;
    size_t bytes; // 0 if it is borrowed
    int64_t references;
  };

  std::vector<Block>::iterator find(Address address);
  void add_region(size_t bytes);
  size_t region_bytes() const;

  Driver &driver_;
  size_t limit_;
  size_t wanted_ = 0; // bytes for the next region
  std::vector<Memory> regions_;
  std::vector<Block> blocks_; // by address
  Holes holes_;
};

} // namespace pir::gpu
