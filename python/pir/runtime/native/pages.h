// Memory straight from the system.
#pragma once

#include <cstddef>
#include <utility>

namespace pir {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = 2 << 20;

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// A range of addresses that starts on a huge page, and of which a growing prefix is usable.
class Pages {
public:
  Pages() = default;
  // Throws `std::bad_alloc`, as does `commit`.
  explicit Pages(size_t size);
  Pages(Pages &&other) noexcept { *this = std::move(other); }
  Pages &operator=(Pages &&other) noexcept;
  ~Pages();

  // Makes the first `bytes` usable.
  void commit(size_t bytes);
  // Gives back the addresses after the first `bytes`, and returns how many.
  size_t truncate(size_t bytes);

  char *data() const { return data_; }
  size_t size() const { return size_; }

private:
  char *data_ = nullptr;
  size_t size_ = 0, committed_ = 0;
};

} // namespace pir
