#include "arena.h"

#include "../error.h"

namespace pir::gpu {
namespace {

constexpr size_t kLeastRegionBytes = 2 << 20;

} // namespace

Address Arena::allocate(size_t bytes) {
  bytes = block_bytes(bytes);
  Address address = holes_.take(bytes);
  if (!address) {
    add_region(bytes);
    address = holes_.take(bytes);
  }
  blocks_.insert(first_from(blocks_, address), {address, bytes, 1});
  driver_.forget(address, bytes);
  return address;
}

void Arena::borrow(Address address) {
  blocks_.insert(first_from(blocks_, address), {address, 0, 1});
}

void Arena::retain(Address address) {
  if (auto block = find(address); block != blocks_.end())
    ++block->references;
}

void Arena::release(Address address) {
  auto block = find(address);
  if (block == blocks_.end() || --block->references > 0)
    return;
  if (block->bytes) {
    driver_.forget(address, block->bytes);
    holes_.add(address, block->bytes);
  }
  blocks_.erase(block);
}

bool Arena::is_unshared(Address address) {
  auto block = find(address);
  return block != blocks_.end() && block->references == 1;
}

bool Arena::reset() {
  bool is_kept = regions_.size() <= 1;
  if (!is_kept) {
    wanted_ = region_bytes();
    regions_.clear();
  }
  blocks_.clear();
  holes_.clear();
  for (const Memory &region : regions_)
    holes_.add(region.address(), region.bytes - kBlockAlignment);
  return is_kept;
}

void Arena::release_memory() {
  regions_.clear();
  wanted_ = 0;
  reset();
}

std::vector<Arena::Block>::iterator Arena::find(Address address) {
  auto block = first_from(blocks_, address);
  return block != blocks_.end() && block->data == address ? block : blocks_.end();
}

void Arena::add_region(size_t bytes) {
  size_t least = bytes + kBlockAlignment, room = limit_ - region_bytes();
  if (least > room)
    refuse(PIR_ERROR_MEMORY, "these inputs need more than the memory limit of ",
           with_commas(limit_), " bytes: no room for ", with_commas(bytes), " more on the GPU");
  size_t wanted = std::max({least, std::exchange(wanted_, 0), kLeastRegionBytes});
  const Memory &region = regions_.emplace_back(driver_.allocate(std::min(wanted, room)));
  holes_.add(region.address(), region.bytes - kBlockAlignment);
}

size_t Arena::region_bytes() const {
  size_t bytes = 0;
  for (const Memory &region : regions_)
    bytes += region.bytes;
  return bytes;
}

} // namespace pir::gpu
