// The cores and the memory that this process may use.
#pragma once

#include <cstdint>
#include <string>

namespace pir {

// How many threads can run at once, given the CPU affinity and the container's quota.
int64_t usable_cores();
// In bytes, given the machine's memory and the container's limit.
int64_t usable_memory();

// The least of `most` and of what the control groups allow. `root` goes before each path.
int64_t cap_cores(const std::string &root, int64_t most);
int64_t cap_memory(const std::string &root, int64_t most);

} // namespace pir
