// A model's shared object, loaded from memory.
#pragma once

#include <memory>
#include <string_view>

#include "abi.h"

namespace pir {

class Library {
public:
  // Throws if the bytes do not load, or lack `pir_main`.
  explicit Library(std::string_view image);

  PirMain entry() const { return entry_; }
  void *find(const char *symbol) const;

private:
  std::unique_ptr<void, int (*)(void *)> handle_;
  PirMain entry_;
};

} // namespace pir
