// The system's clocks. A coarse one takes only nanoseconds to read.
#pragma once

#include <time.h>

namespace pir {

inline double seconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

} // namespace pir
