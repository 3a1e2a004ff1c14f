// Memory straight from the system.
#pragma once

#include <cstddef>
#include <utility>

namespace pir {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = 2 << 20;

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// A range of addresses of which a growing prefix is usable.
class Pages {
public:
  Pages() = default;
  // It starts on a huge page. Throws `std::bad_alloc`, as do `of_file` and `commit`.
  explicit Pages(size_t size);
  // The start of a file, read-only, in pages that every process shares.
  static Pages of_file(int descriptor, size_t size);
  Pages(Pages &&other) noexcept { *this = std::move(other); }
  Pages &operator=(Pages &&other) noexcept;
  ~Pages();

  // Makes the first `bytes` usable.
  void commit(size_t bytes);
  // Gives back the addresses after the first `bytes`, and returns how many.
  size_t truncate(size_t bytes);
  // Gives back the memory of the whole pages between two offsets.
  void discard(size_t begin, size_t end);

  char *data() const { return data_; }
  size_t size() const { return size_; }

private:
  char *data_ = nullptr;
  size_t size_ = 0, committed_ = 0;
};

} // namespace pir
