#include "lock.h"

#include <pthread.h>

namespace pir {
namespace {

std::mutex process_mutex;

void unlock_process() { process_mutex.unlock(); }

[[maybe_unused]] const int holding_over_forks =
    pthread_atfork([] { process_mutex.lock(); }, unlock_process, unlock_process);

} // namespace

std::lock_guard<std::mutex> lock_process() { return std::lock_guard(process_mutex); }

} // namespace pir
