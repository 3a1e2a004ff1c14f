// Runs the ranges of a loop on several threads.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <cstddef>

#include "abi.h"

namespace pir {

inline bool has_failed(const PirCall *call) {
  return __atomic_load_n(&call->status, __ATOMIC_RELAXED);
}

struct Loop {
  PirCall *call;
  PirTask task;
  const int64_t *arguments;
  int64_t count, grain;
  char *scratch;
  size_t scratch_stride;
  // Fails the call if it is late or interrupted. Only the caller, which is thread 0, may use it.
  bool (*may_continue)(PirCall *);

  // Works in slices of some milliseconds, and stops between them once the call has failed.
  void run(int64_t begin, int64_t end, int thread) const;
};

// The cores that a thread may run on. One `cpu_set_t` would hold only 1,024.
using Affinity = std::array<cpu_set_t, 8>;

class Crew;

class ThreadPool {
public:
  // Workers get the cores of the thread that does this, whichever thread first needs them.
  explicit ThreadPool(int64_t threads);
  ~ThreadPool();

  int threads() const { return threads_; }

  // Any thread may call this. One that finds the workers busy runs the whole loop itself.
  void run(const Loop &loop);

private:
  Crew &crew();

  int threads_;
  Affinity affinity_;
  int generation_; // of the process that made it
  std::atomic<Crew *> crew_{nullptr};
};

} // namespace pir
