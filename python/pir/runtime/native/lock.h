// One lock for all the short moments in which threads touch what they share.
#pragma once

#include <mutex>

namespace pir {

// A `fork` waits for it, so a child never finds it held.
std::lock_guard<std::mutex> lock_process();

} // namespace pir
