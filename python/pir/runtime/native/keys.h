// The key from which a call's random ops draw their numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace pir {

class Keys {
public:
  // Without a seed it has no state, so forked processes do not repeat each other.
  explicit Keys(std::optional<uint64_t> seed);

  int64_t draw();

private:
  std::optional<std::mt19937> series_;
};

} // namespace pir
