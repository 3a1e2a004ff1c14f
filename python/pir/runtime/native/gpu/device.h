// What a model keeps on the GPU from call to call.
#pragma once

#include "../engine.h"
#include "../file.h"
#include "arena.h"
#include "driver.h"
#include "pool.h"

namespace pir::gpu {

struct Device {
  // Loads the kernels, and uploads the weights. The file must outlive it.
  Device(const File &file, const Engine &engine, size_t memory_limit);

  // Waits for the kernels. If any `can_fail`, throws for the first that has since the last time.
  void finish(bool can_fail);

  const Header &header;
  std::shared_ptr<Driver> driver;
  Memory constants;
  Address failure; // the word to which kernels report
  std::vector<Address> weights;
  Arena arena;
  Pool pool;
  bool has_written_inputs = false; // in this turn, which then cannot start afresh
  int64_t launches = 0, replays = 0;
};

} // namespace pir::gpu
