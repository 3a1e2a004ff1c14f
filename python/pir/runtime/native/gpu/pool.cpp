#include "pool.h"

#include "../lock.h"

namespace pir::gpu {
namespace {

constexpr size_t kMostSpareBlocks = 16; // beyond those for one call's outputs

std::list<Memory>::iterator block_at(std::list<Memory> &blocks, Address address) {
  return std::find_if(blocks.begin(), blocks.end(),
                      [&](const Memory &block) { return block.address() == address; });
}

} // namespace

Pool::Pool(std::shared_ptr<Driver> driver, size_t outputs)
    : driver_(std::move(driver)), most_idle_(outputs + kMostSpareBlocks),
      returned_(std::make_shared<std::list<LentBlock>>()) {}

void Pool::collect() {
  std::list<LentBlock> returned;
  {
    auto lock = lock_process();
    returned.swap(*returned_);
  }
  // Another library may have dropped a block while its own kernels were still reading.
  if (std::any_of(returned.begin(), returned.end(), [](auto &each) { return !!each.is_shared; }))
    driver_->wait_for_all_streams();
  idle_.splice(idle_.end(), taken_);
  for (const LentBlock &block : returned)
    idle_.push_back(block.memory);
  while (idle_.size() > most_idle_)
    idle_.pop_front();
}

const Memory &Pool::take(size_t bytes) {
  bytes = block_bytes(bytes);
  auto best = idle_.end();
  for (auto block = idle_.begin(); block != idle_.end(); ++block)
    if (bytes <= block->bytes && block->bytes / 2 <= bytes &&
        (best == idle_.end() || block->bytes < best->bytes))
      best = block;
  if (best == idle_.end())
    taken_.push_back(driver_->allocate(bytes));
  else
    taken_.splice(taken_.end(), idle_, best);
  driver_->forget(taken_.back().address(), bytes);
  return taken_.back();
}

bool Pool::take_again(const Sizes &blocks) {
  for (auto [address, bytes] : blocks)
    if (auto block = block_at(idle_, address); block == idle_.end() || block->bytes < bytes)
      return false;
  for (auto [address, _] : blocks)
    taken_.splice(taken_.end(), idle_, block_at(idle_, address));
  return true;
}

std::unique_ptr<PirGpuArray> Pool::lend(Address taken) {
  std::unique_ptr<PirGpuArray> array(new PirGpuArray{driver_, std::list<LentBlock>(1), returned_});
  auto block = block_at(taken_, taken);
  array->block().memory = *block;
  taken_.erase(block);
  return array;
}

void Pool::release_memory() {
  collect();
  idle_.clear();
}

} // namespace pir::gpu

PirGpuArray::~PirGpuArray() {
  if (auto blocks = returned.lock()) {
    auto lock = pir::lock_process();
    blocks->splice(blocks->end(), own);
  }
}

void PirGpuArray::download(void *to, size_t bytes) {
  pir::gpu::Driver::Current current(*driver);
  if (block().is_shared)
    driver->wait_for_all_streams();
  driver->download(to, block().memory.address(), bytes);
}
