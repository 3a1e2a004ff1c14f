// An input of a model for a GPU, which may be in either memory.
#pragma once

#include <algorithm>
#include <vector>

namespace pir::gpu {

struct Input {
  char *data;
  size_t bytes;
  bool is_on_gpu;
};

// If so, the call's outputs stay there.
inline bool any_on_gpu(const std::vector<Input> &inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [](Input input) { return input.is_on_gpu; });
}

} // namespace pir::gpu
