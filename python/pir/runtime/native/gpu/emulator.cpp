// Runs a grid on the calling thread: block after block, with a fiber for each of its threads.
//
// A warp runs as far ahead of the others as barriers allow. Shared memory remembers who has touched
// it since the last barrier, so a race is found whether or not it changes a result.

// The checked `longjmp` refuses to go to another stack.
#undef _FORTIFY_SOURCE

#include "emulator.h"

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <deque>
#include <memory>
#include <vector>

#include "warp.h"

namespace pir {
namespace {

constexpr int64_t kMostThreads = 1024, kMostSharedBytes = 99 << 10; // of the least GPUs of sm_8x
constexpr size_t kStackBytes = (128 << 10) + 192; // uneven, so that stacks share no cache sets
constexpr int64_t kVectorBytes = 16, kCellBytes = 2;

// Who touched a cell of shared memory, and between which barriers.
using Stamp = uint32_t;
constexpr Stamp kEpoch = 2 * kMostThreads, kSeveral = kEpoch - 1, kInFlight = ~Stamp{0};

struct Cell {
  Stamp written, read;
};

struct Copy {
  char *to;
  const char *from;
  int64_t bytes, source_bytes, group;
};

struct Fiber {
  enum State { kNew, kInCollective, kAtBarrier, kDone };

  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  jmp_buf start, resume;
  State state;
  int64_t site = 0, op = 0, groups = 0;
  uint32_t *registers;
  std::deque<Copy> copies;
};

class Emulator : PirEmulator {
public:
  Emulator()
      : PirEmulator{0, 0, memory_, service<&Emulator::access>, service<&Emulator::barrier>,
                    service<&Emulator::collective>, service<&Emulator::copy_async>,
                    service<&Emulator::commit>, service<&Emulator::wait>} {}

  static Emulator &of_this_thread() {
    static thread_local auto emulator = std::make_unique<Emulator>();
    return *emulator;
  }

  const char *run(PirEmulatedKernel kernel, const int64_t *arguments, int64_t blocks,
                  int64_t threads, int64_t shared_bytes) {
    if (threads <= 0 || threads > kMostThreads || threads % kWarp)
      return "no GPU has a block of that size";
    if (shared_bytes > kMostSharedBytes)
      return "it needs more shared memory than some GPUs have";
    while (static_cast<int64_t>(fibers_.size()) < threads)
      add_fiber();
    kernel_ = kernel, arguments_ = arguments, threads_ = threads, shared_bytes_ = shared_bytes;
    if (_setjmp(failure_))
      return message_;
    for (block = blocks - 1; block >= 0; --block)
      run_block();
    return nullptr;
  }

private:
  template <auto method, class... Arguments>
  static void service(PirEmulator *emulator, Arguments... arguments) {
    (static_cast<Emulator *>(emulator)->*method)(arguments...);
  }

  // `swapcontext` makes a system call, so it only serves to get onto a new stack.
  void add_fiber() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fibers_.emplace_back().stack.get();
    context.uc_stack.ss_size = kStackBytes;
    makecontext(&context, fiber_main, 0);
    if (!_setjmp(scheduler_))
      setcontext(&context);
  }

  static void fiber_main() {
    if (_setjmp(of_this_thread().fibers_.back().start)) {
      Emulator &emulator = of_this_thread();
      emulator.kernel_(&emulator, emulator.arguments_);
      emulator.running_->state = Fiber::kDone;
    }
    _longjmp(of_this_thread().scheduler_, 1);
  }

  void run_block() {
    std::fill_n(cells_, (shared_bytes_ + kCellBytes - 1) / kCellBytes, Cell{});
    for (int64_t i = 0; i < threads_; ++i) {
      fibers_[i].state = Fiber::kNew;
      fibers_[i].copies.clear();
    }
    for (epoch_ = kEpoch;; epoch_ += kEpoch) {
      bool backwards = (block + epoch_ / kEpoch) % 2;
      for (int64_t first = 0; first < threads_; first += kWarp)
        run_warp(backwards ? threads_ - kWarp - first : first, backwards);
      require_together(0, threads_, "barrier");
      if (fibers_[0].state == Fiber::kDone)
        return;
    }
  }

  // Until its next barrier, or its end.
  void run_warp(int64_t first, bool backwards) {
    for (;;) {
      for (int lane = 0; lane < kWarp; ++lane)
        run_thread(first + (backwards ? kWarp - 1 - lane : lane));
      require_together(first, kWarp, "barrier, shuffle or matrix instruction");
      if (fibers_[first].state != Fiber::kInCollective)
        return;
      uint32_t *registers[kWarp];
      for (int lane = 0; lane < kWarp; ++lane)
        registers[lane] = fibers_[first + lane].registers;
      run_collective(static_cast<PirCollectiveOp>(fibers_[first].op), registers);
    }
  }

  void run_thread(int64_t number) {
    thread = number;
    running_ = &fibers_[number];
    if (!_setjmp(scheduler_))
      _longjmp(running_->state == Fiber::kNew ? running_->start : running_->resume, 1);
  }

  void require_together(int64_t first, int64_t count, const char *place) {
    const Fiber &leader = fibers_[first];
    for (thread = first + 1; thread < first + count; ++thread) {
      const Fiber &fiber = fibers_[thread];
      if (fiber.state != leader.state || (fiber.state != Fiber::kDone && fiber.site != leader.site))
        fail("does not reach the same %s as thread %" PRId64, place, first);
    }
  }

  void pause(Fiber::State state, int64_t site) {
    running_->state = state;
    running_->site = site;
    if (!_setjmp(running_->resume))
      _longjmp(scheduler_, 1);
  }

  void barrier(int64_t site) { pause(Fiber::kAtBarrier, site); }

  void collective(int64_t site, int64_t op, uint32_t *registers) {
    running_->op = op;
    running_->registers = registers;
    pause(Fiber::kInCollective, site);
  }

  void access(int64_t kind, const char *array, int64_t extent, const char *address, int64_t bytes,
              int64_t element_bytes) {
    if (bytes == 0)
      return;
    bool is_write = kind == PIR_WRITE || kind == PIR_WRITE_SHARED;
    bool is_shared = kind == PIR_READ_SHARED || kind == PIR_WRITE_SHARED;
    const char *verb = is_write ? "writes" : "reads", *space = is_shared ? "shared" : "global";
    int64_t offset = address - array;
    if (is_shared)
      extent = std::min(extent, memory_ + shared_bytes_ - array);
    if (offset < 0 || offset + bytes > extent)
      fail("%s out of bounds: %" PRId64 " bytes at %" PRId64 " in a %s array of %" PRId64, verb,
           bytes, offset, space, extent);
    if (reinterpret_cast<uintptr_t>(address) & (std::min(bytes, kVectorBytes) - 1))
      fail("%s %" PRId64 " bytes of %s memory that are not aligned", verb, bytes, space);
    for (int64_t done = 0; is_shared && done < bytes; done += element_bytes)
      is_write ? note_write(cell(address + done)) : note_read(cell(address + done));
  }

  Cell &cell(const char *address) { return cells_[size_t(address - memory_) / kCellBytes]; }
  Stamp stamp() const { return epoch_ + thread; }
  bool is_anothers(Stamp other) const { return other >= epoch_ && other != stamp(); }

  void note_read(Cell &cell) {
    if (!cell.written)
      fail("reads shared memory that nothing has written");
    if (is_anothers(cell.written))
      race("reads", cell.written, "wrote");
    cell.read = is_anothers(cell.read) ? epoch_ + kSeveral : stamp();
  }

  void note_write(Cell &cell) {
    if (is_anothers(cell.written))
      race("writes", cell.written, "wrote");
    if (is_anothers(cell.read))
      race("writes", cell.read, "read");
    cell.written = stamp();
  }

  void copy_async(char *to, const char *from, int64_t bytes, int64_t source_bytes) {
    running_->copies.push_back({to, from, bytes, source_bytes, running_->groups});
    mark(running_->copies.back(), kInFlight);
  }

  void commit() { ++running_->groups; }

  void wait(int64_t but_latest) {
    std::deque<Copy> &copies = running_->copies;
    for (; !copies.empty() && copies[0].group < running_->groups - but_latest; copies.pop_front()) {
      const Copy &copy = copies[0];
      std::fill(std::copy_n(copy.from, copy.source_bytes, copy.to), copy.to + copy.bytes, 0);
      mark(copy, stamp());
    }
  }

  void mark(const Copy &copy, Stamp written) {
    for (int64_t done = 0; done < copy.bytes; done += kCellBytes)
      cell(copy.to + done).written = written;
  }

  [[noreturn]] void race(const char *verb, Stamp other, const char *past) {
    if (other == kInFlight)
      fail("%s shared memory while a copy to it is under way", verb);
    fail("%s shared memory that another thread %s, with no barrier between", verb, past);
  }

  [[noreturn]] __attribute__((format(printf, 2, 3))) void fail(const char *format, ...) {
    int length = std::sprintf(message_, "thread %" PRId64 " of block %" PRId64 " ", thread, block);
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(message_ + length, sizeof message_ - length, format, arguments);
    va_end(arguments);
    _longjmp(failure_, 1);
  }

  PirEmulatedKernel kernel_ = nullptr;
  const int64_t *arguments_ = nullptr;
  int64_t threads_ = 0, shared_bytes_ = 0;
  std::deque<Fiber> fibers_;
  Fiber *running_ = nullptr;
  jmp_buf scheduler_, failure_;
  Stamp epoch_ = 0;
  char message_[256];
  alignas(kVectorBytes) char memory_[kMostSharedBytes];
  Cell cells_[kMostSharedBytes / kCellBytes];
};

} // namespace
} // namespace pir

const char *pir_host_emulate(PirEmulatedKernel kernel, const int64_t *arguments, int64_t blocks,
                             int64_t threads, int64_t shared_bytes) {
  try {
    return pir::Emulator::of_this_thread().run(kernel, arguments, blocks, threads, shared_bytes);
  } catch (const std::bad_alloc &) {
    return "no memory for the emulator";
  }
}
