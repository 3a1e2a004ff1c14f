// The instructions that the threads of a warp carry out together, as the PTX ISA defines them.
#pragma once

#include <cstdint>

#include "emulator.h"

namespace pir {

constexpr int kWarp = 32;

void run_collective(PirCollectiveOp op, uint32_t *const (&registers)[kWarp]);

} // namespace pir
