// The memory of one call: reference-counted blocks, and scratch space. Not thread-safe.
#pragma once

#include <cstdint>
#include <vector>

#include "holes.h"
#include "pages.h"

namespace pir {

struct OverLimit {};

// Models keep few tensors alive at once, so sorted vectors beat trees and hash tables here.
class Arena {
public:
  explicit Arena(size_t limit);

  // These throw `OverLimit` or `std::bad_alloc`.
  char *allocate(size_t bytes);
  char *allocate_output(size_t bytes);
  char *allocate_to_grow(size_t bytes); // with room to spare, if the limit allows
  void borrow(char *data, size_t bytes); // the caller's memory, which is counted but never freed
  // Each thread's part starts `scratch_stride()` after the last. It moves only to grow, so it
  // stays in that thread's cache.
  char *scratch(size_t threads, size_t bytes_each);
  size_t scratch_stride() const { return scratch_stride_; }

  void retain(const void *data);
  void release(const void *data);
  bool owns(const void *data);
  // Whether `data` is a block of at least `bytes` that has only one reference.
  bool is_unshared(const void *data, size_t bytes);

  // Takes an output block of at least `bytes` out of the arena's hands, if `data` is one. The
  // caller must return it to the output pool, but not before the call ends.
  bool hand_over(const void *data, size_t bytes);

  // Frees every block, and keeps the pages for the next call.
  void reset();

private:
  struct Block {
    char *data;
    size_t bytes;
    int32_t references;
    bool is_output;
    bool is_borrowed = false;
  };
  struct Region {
    Pages pages;
    size_t reached; // by this call
  };

  std::vector<Block>::iterator find(const void *data);
  void add_region(size_t bytes);
  void drop_spare_addresses();
  void reach(char *end);
  void charge(size_t bytes);

  std::vector<Block> blocks_; // by address
  Holes holes_;
  std::vector<Region> regions_;
  size_t region_bytes_; // of addresses that the next region reserves, if it can
  Pages scratch_;
  size_t scratch_stride_ = 0;
  size_t limit_, charged_ = 0, charged_scratch_ = 0;
};

} // namespace pir
