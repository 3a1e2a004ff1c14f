// A tensor that a model's code has produced.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pir.h"

namespace pir {

struct Result {
  void *data;   // from the output pool. Its taker sets this to null, and gives it back later
  char *on_gpu; // its address there, if it is not in `data`
  size_t bytes;
  int64_t shape[PIR_MAX_RANK];
};

} // namespace pir
