#include "arena.h"

#include <sys/resource.h>

#include <algorithm>
#include <new>

#include "output_pool.h"

namespace pir {
namespace {

// A load stalls behind a store whose address has the same low 12 bits. Large blocks therefore
// take whole pages and a part of one, which staggers their neighbours.
size_t padded(size_t bytes) {
  constexpr size_t kAliasPeriod = 4096, kStagger = 37 * kAlignment;
  if (bytes >= 4 * kAliasPeriod)
    return round_up(bytes, kAliasPeriod) + kStagger;
  return round_up(std::max<size_t>(bytes, 1), kAlignment);
}

// Addresses cost nothing unless they are limited, as by `ulimit -v`. Then the arena starts small.
size_t first_region_bytes() {
  rlimit addresses;
  getrlimit(RLIMIT_AS, &addresses);
  return addresses.rlim_cur == RLIM_INFINITY ? size_t{1} << 30 : size_t{1} << 18;
}

} // namespace

Arena::Arena(size_t limit) : region_bytes_(first_region_bytes()), limit_(limit) {}

char *Arena::allocate(size_t bytes) {
  if (bytes > limit_)
    throw OverLimit();
  bytes = padded(bytes);
  // The untouched end of a region is the largest hole, and so the last resort.
  char *data = holes_.take(bytes);
  if (!data) {
    add_region(bytes);
    data = holes_.take(bytes);
  }
  reach(data + bytes);
  blocks_.insert(first_from(blocks_, data), {data, bytes, 1, false});
  // There is a hole at most before each block and at each region's end: `release` needs no memory.
  holes_.reserve(blocks_.capacity() + regions_.size());
  return data;
}

char *Arena::allocate_output(size_t bytes) {
  charge(bytes);
  char *data = output_pool::take(bytes);
  blocks_.insert(first_from(blocks_, data), {data, bytes, 1, true});
  return data;
}

char *Arena::allocate_to_grow(size_t bytes) {
  // Near the limit, spare room could take what a later tensor needs.
  bool has_room = bytes <= (limit_ - charged_) / 8;
  return allocate(has_room ? bytes + bytes / 2 : bytes);
}

void Arena::borrow(char *data, size_t bytes) {
  blocks_.insert(first_from(blocks_, data), {data, bytes, 1, false, true});
}

bool Arena::owns(const void *data) {
  auto block = find(data);
  return block != blocks_.end() && !block->is_borrowed;
}

bool Arena::is_unshared(const void *data, size_t bytes) {
  auto block = find(data);
  return block != blocks_.end() && block->references == 1 && block->bytes >= bytes;
}

char *Arena::scratch(size_t threads, size_t bytes_each) {
  if (bytes_each > limit_ / threads)
    throw OverLimit();
  size_t stride = padded(bytes_each);
  if (threads * stride > charged_scratch_) {
    charge(threads * stride - charged_scratch_);
    charged_scratch_ = threads * stride;
  }
  if (stride > scratch_stride_ || threads * scratch_stride_ > scratch_.size()) {
    stride = std::max(stride, scratch_stride_);
    Pages grown(threads * stride);
    grown.commit(grown.size());
    scratch_ = std::move(grown);
    scratch_stride_ = stride;
  }
  return scratch_.data();
}

void Arena::retain(const void *data) {
  if (auto block = find(data); block != blocks_.end())
    ++block->references;
}

void Arena::release(const void *data) {
  auto block = find(data);
  if (block == blocks_.end() || --block->references > 0)
    return;
  if (block->is_output) {
    output_pool::give_back(block->data);
    charged_ -= block->bytes;
  } else if (!block->is_borrowed) {
    holes_.add(block->data, block->bytes);
  }
  blocks_.erase(block);
}

bool Arena::hand_over(const void *data, size_t bytes) {
  auto block = find(data);
  if (block == blocks_.end() || !block->is_output || block->bytes < bytes)
    return false;
  blocks_.erase(block);
  return true;
}

void Arena::reset() {
  for (const Block &block : blocks_)
    if (block.is_output)
      output_pool::give_back(block.data);
  blocks_.clear();
  holes_.clear();
  charged_ = charged_scratch_ = 0;

  // Holes do not merge across regions, so the next call gets one that is large enough.
  if (regions_.size() > 1) {
    size_t reached = 0;
    for (const Region &region : regions_)
      reached += region.reached;
    region_bytes_ = std::max(region_bytes_, reached + reached / 4);
    regions_.clear();
  }
  for (Region &region : regions_) {
    region.reached = 0;
    holes_.add(region.pages.data(), region.pages.size() - kAlignment);
  }
}

std::vector<Arena::Block>::iterator Arena::find(const void *data) {
  auto block = first_from(blocks_, data);
  return block != blocks_.end() && block->data == data ? block : blocks_.end();
}

void Arena::add_region(size_t bytes) {
  size_t least = bytes + kAlignment;
  try {
    regions_.push_back({Pages(std::max(least, region_bytes_)), 0});
  } catch (const std::bad_alloc &) {
    drop_spare_addresses();
    regions_.push_back({Pages(least), 0});
  }
  const Pages &pages = regions_.back().pages;
  holes_.add(pages.data(), pages.size() - kAlignment);
}

// Cuts each region's last hole back to what this call has reached.
void Arena::drop_spare_addresses() {
  region_bytes_ = 0;
  for (Region &region : regions_) {
    char *end = region.pages.data() + region.pages.size();
    if (size_t cut = region.pages.truncate(region.reached + kAlignment))
      holes_.cut_last_before(end, cut);
  }
}

void Arena::reach(char *end) {
  for (Region &region : regions_) {
    size_t offset = reinterpret_cast<uintptr_t>(end) -
                    reinterpret_cast<uintptr_t>(region.pages.data());
    if (offset > region.reached && offset < region.pages.size()) {
      charge(offset - region.reached);
      region.pages.commit(offset);
      region.reached = offset;
    }
  }
}

void Arena::charge(size_t bytes) {
  if (bytes > limit_ - charged_)
    throw OverLimit();
  charged_ += bytes;
}

} // namespace pir
