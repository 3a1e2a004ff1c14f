// A loop is cut into one contiguous share for each thread, and each share into a few chunks of
// falling size. The caller announces it by writing one word, which workers only read. Claims and
// completions go to the share's own cache line, which stays with its owner until someone steals.
//
// Nobody checks in or out. A worker that sleeps through a loop, or wakes in the middle of a later
// one, delays no one: the caller waits only for chunks that were claimed.
#include "thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <memory>
#include <thread>
#include <vector>

#include "clock.h"
#include "cpu.h"

namespace pir {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Futex = std::atomic<uint32_t>;

constexpr int kMaxThreads = 1023;
constexpr int kMaxChunks = 8;
// Long enough to bridge the gaps between one model's kernels.
constexpr auto kSpinTime = 300us;
// After this, an idle worker offers its core to others while it spins.
constexpr auto kGreedyTime = 30us;
// Slices of a loop grow until they take this long.
constexpr double kSliceSeconds = 0.01;
// A grain of several units is about a microsecond's work. A single unit may be far more.
constexpr int64_t kFirstSliceGrains = 1024;
// A caller that waits for its workers wakes this often, to look for a timeout or an interrupt.
constexpr timespec kNap{0, 20'000'000};

void sleep_while(Futex &futex, uint32_t value, const timespec *at_most = nullptr) {
  syscall(SYS_futex, &futex, FUTEX_WAIT_PRIVATE, value, at_most, nullptr, 0);
}

Affinity affinity_of(pid_t thread) {
  Affinity cores{};
  sched_getaffinity(thread, sizeof cores, cores.data());
  return cores;
}

void wake(Futex &futex, int sleepers) {
  syscall(SYS_futex, &futex, FUTEX_WAKE_PRIVATE, sleepers, nullptr, nullptr, 0);
}

// Whether `ready` came true within `kSpinTime`.
template <class Predicate> bool spin(Clock::duration greedy_time, Predicate ready) {
  for (Clock::time_point start;;) {
    for (int i = 0; i < 64; ++i) {
      if (ready())
        return true;
      relax();
    }
    auto now = Clock::now();
    if (start == Clock::time_point())
      start = now;
    if (now - start > kSpinTime)
      return ready();
    if (now - start > greedy_time)
      std::this_thread::yield();
  }
}

// Announces a loop: a serial number, how many shares it has, and how many chunks each share has.
// A share's cursor counts from `first_cursor` up to the word itself, so cursors only ever rise:
// they need no reset, and a claim made with an old round always fails.
struct Round {
  uint64_t word;

  Round next(int shares, int chunks) const {
    return {((word >> 14) + 1) << 14 | shares << 4 | chunks};
  }
  int shares() const { return word >> 4 & kMaxThreads; }
  int chunks() const { return word & 15; }
  uint64_t first_cursor() const { return word - chunks(); }
};

struct alignas(kApart) Share {
  std::atomic<uint64_t> cursor{0};
  Futex finished{0}; // chunks, over all rounds
  std::atomic<bool> caller_sleeps{false};

  // The index of a chunk that is now the claimant's, or -1.
  int claim(Round round) {
    uint64_t seen = cursor.load(std::memory_order_relaxed);
    while (seen < round.word) {
      uint64_t mine = std::max(seen, round.first_cursor());
      if (cursor.compare_exchange_weak(seen, mine + 1))
        return mine - round.first_cursor();
    }
    return -1;
  }

  void finish() {
    ++finished;
    if (caller_sleeps)
      wake(finished, 1);
  }

  void await(uint32_t target, const Loop &loop) {
    if (spin(kSpinTime, [&] { return finished == target; }))
      return;
    caller_sleeps = true;
    for (uint32_t seen; (seen = finished) != target; loop.may_continue(loop.call))
      sleep_while(finished, seen, &kNap);
    caller_sleeps = false;
  }
};

// Threads do not survive `fork`, so a crew belongs to one generation of the process.
std::atomic<int> generation{0};
[[maybe_unused]] const int counting = pthread_atfork(nullptr, nullptr, [] { ++generation; });

} // namespace

void Loop::run(int64_t begin, int64_t end, int thread) const {
  int64_t grains = grain > 1 ? kFirstSliceGrains : 1;
  while (begin < end && (thread == 0 ? may_continue(call) : !has_failed(call))) {
    int64_t stop = (end - begin) / grains > grain ? begin + grains * grain : end;
    double start = stop < end ? seconds(CLOCK_MONOTONIC_COARSE) : 0;
    task(call, arguments, begin, stop, scratch + thread * scratch_stride);
    if (stop < end && seconds(CLOCK_MONOTONIC_COARSE) - start < kSliceSeconds)
      grains *= 4;
    begin = stop;
  }
}

class Crew {
public:
  Crew(int threads, const Affinity &cores) : shares_(threads), targets_(threads) {
    workers_.reserve(threads);
    // Workers inherit this mask, which leaves signals to the application's threads.
    sigset_t asynchronous, previous;
    sigfillset(&asynchronous);
    for (int kept : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF})
      sigdelset(&asynchronous, kept);
    pthread_sigmask(SIG_BLOCK, &asynchronous, &previous);
    try {
      for (int thread = 1; thread < threads; ++thread) {
        workers_.emplace_back([this, thread] { serve(thread); });
        pthread_setaffinity_np(workers_.back().native_handle(), sizeof cores, cores.data());
      }
    } catch (const std::exception &) {
      // The system allows no more threads. The shares of those missing get stolen.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  ~Crew() {
    state_ = kDismissed;
    round_ = Round{round_}.next(0, 0).word;
    wake(state_, INT_MAX);
    for (std::thread &worker : workers_)
      worker.join();
  }

  bool is_alive() const { return generation_ == generation; }

  bool try_run(const Loop &loop) {
    if (busy_.load(std::memory_order_relaxed) || busy_.exchange(true, std::memory_order_acquire))
      return false;
    int64_t grains = (loop.count - 1) / loop.grain + 1;
    int shares = std::min<int64_t>(shares_.size(), grains);
    Round round = Round{round_}.next(shares, std::min<int64_t>(grains / shares, kMaxChunks));
    loop_ = loop;
    grains_each_ = grains / shares;
    longer_shares_ = grains % shares;
    round_ = round.word;
    if (state_ == kAsleep) {
      state_ = kAwake;
      wake(state_, 2);
    }

    for (int share = 0; share < shares; ++share)
      drain(round, share, 0);
    for (int share = 0; share < shares; ++share)
      shares_[share].await(targets_[share] += round.chunks(), loop);
    busy_.store(false, std::memory_order_release);
    return true;
  }

private:
  enum : uint32_t { kAwake, kAsleep, kDismissed };

  void serve(int thread) {
    pthread_setname_np(pthread_self(), "pir-worker");
    set_float_mode(kKernelFloatMode);
    for (Round round{0}; state_ != kDismissed;) {
      if (!spin(kGreedyTime, [&] { return round_ != round.word; })) {
        sleep(round);
        continue;
      }
      round = {round_};
      if (thread >= round.shares())
        continue;
      drain(round, thread, thread);
      // Doubling steps spread the thieves, and keep all from reading every share's line.
      for (int step = 1; step < round.shares(); step *= 2)
        drain(round, (thread + step) % round.shares(), thread);
    }
  }

  void sleep(Round last) {
    uint32_t awake = kAwake;
    state_.compare_exchange_strong(awake, kAsleep);
    if (round_ != last.word)
      return;
    sleep_while(state_, kAsleep);
    // Each wakes two more, which spares the caller the cost of waking all.
    if (state_ == kAwake)
      wake(state_, 2);
  }

  // `loop_` is read only between a claim and its `finish`, when the caller cannot move on.
  void drain(Round round, int share, int thread) {
    for (int chunk; (chunk = shares_[share].claim(round)) >= 0; shares_[share].finish())
      loop_.run(boundary(round, share, chunk), boundary(round, share, chunk + 1), thread);
  }

  // Where a chunk starts. Each has one grain, and the rest go mostly to the first: small last
  // chunks let the threads end together.
  int64_t boundary(Round round, int share, int chunk) const {
    int64_t chunks = round.chunks(), later = chunks - chunk;
    int64_t grains = grains_each_ + (share < longer_shares_);
    int64_t end = (share + 1) * grains_each_ + std::min<int64_t>(share + 1, longer_shares_);
    int64_t start = end - later - (grains - chunks) * later * later / (chunks * chunks);
    return std::min(start * loop_.grain, loop_.count);
  }

  // Written by the caller once a round, and read by all.
  alignas(kApart) std::atomic<uint64_t> round_{0};
  Loop loop_;
  int64_t grains_each_, longer_shares_;

  // Seldom written.
  alignas(kApart) Futex state_{kAwake};
  std::vector<Share> shares_;
  const int generation_ = generation;
  std::vector<std::thread> workers_;

  // The callers' own.
  alignas(kApart) std::atomic<bool> busy_{false};
  std::vector<uint32_t> targets_; // what each share's `finished` must reach
};

ThreadPool::ThreadPool(int64_t threads)
    : threads_(std::clamp<int64_t>(threads, 1, kMaxThreads)), affinity_(affinity_of(0)),
      generation_(generation) {}

ThreadPool::~ThreadPool() {
  if (Crew *crew = crew_; crew && crew->is_alive())
    delete crew;
}

// Starts workers on first use. A crew from before a `fork` cannot be joined, and is abandoned.
Crew &ThreadPool::crew() {
  Crew *current = crew_;
  if (current && current->is_alive())
    return *current;
  // A forked child may have been given cores of its own, so it goes by its main thread.
  Affinity cores = generation_ == generation ? affinity_ : affinity_of(getpid());
  auto fresh = std::make_unique<Crew>(threads_, cores);
  return crew_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void ThreadPool::run(const Loop &loop) {
  if (threads_ == 1 || loop.count <= loop.grain || !crew().try_run(loop))
    loop.run(0, loop.count, 0);
}

} // namespace pir
