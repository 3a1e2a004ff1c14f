#include "weights.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace pir {
namespace {

// Both are one matrix, cut into panels of columns. `to` is all zeros, which pad its last panel.
void repack(const Header::Weight &source, const char *from, Header::WeightUse::Panels panels,
            char *to) {
  size_t count = source.shape.front(), element = source.dtype->bytes;
  size_t from_width = source.shape.back() * element, to_width = panels.width * element;
  size_t rows = source.bytes / count / from_width;
  size_t columns = std::min(count * from_width, panels.count * to_width);
  for (size_t column = 0, run; column < columns; column += run) {
    size_t from_offset = column % from_width, to_offset = column % to_width;
    run = std::min(from_width - from_offset, to_width - to_offset);
    const char *from_top = from + (column - from_offset) * rows + from_offset;
    char *to_top = to + (column - to_offset) * rows + to_offset;
    for (size_t row = 0; row < rows; ++row)
      std::memcpy(to_top + row * to_width, from_top + row * from_width, run);
  }
}

} // namespace

Weights::Weights(const File &file, const Header::Variant &variant) {
  constexpr size_t kMostBytes = size_t{1} << 62;
  size_t bytes = 0;
  for (const Header::WeightUse &use : variant.weights)
    if (use.repacked && (bytes += round_up(use.repacked->bytes, kAlignment)) > kMostBytes)
      throw std::bad_alloc();
  if (bytes) {
    repacked_ = Pages(bytes);
    repacked_.commit(bytes);
  }

  char *next = repacked_.data();
  for (const auto &[source, panels] : variant.weights) {
    addresses_.push_back(panels ? next : file.weight(source));
    if (panels) {
      repack(file.header().weights[source], file.weight(source), *panels, next);
      next += round_up(panels->bytes, kAlignment);
    }
  }
}

} // namespace pir
