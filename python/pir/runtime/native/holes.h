// The free parts of an arena.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pir {

// Of spans that are sorted by their `data`, the first that starts at `address` or after it.
template <class Span> auto first_from(std::vector<Span> &spans, const void *address) {
  return std::partition_point(spans.begin(), spans.end(), [&](const Span &span) {
    return reinterpret_cast<uintptr_t>(span.data) < reinterpret_cast<uintptr_t>(address);
  });
}

// Holes that touch become one. So an arena leaves the last bytes of each of its regions unused.
class Holes {
public:
  // The start of the tightest fit, or null if nothing fits.
  char *take(size_t bytes);
  void add(char *data, size_t bytes);
  void cut_last_before(const char *end, size_t cut) { first_from(holes_, end)[-1].bytes -= cut; }
  void reserve(size_t count) { holes_.reserve(count); }
  void clear() { holes_.clear(); }

private:
  struct Hole {
    char *data;
    size_t bytes;
  };

  std::vector<Hole> holes_; // by address
};

} // namespace pir
