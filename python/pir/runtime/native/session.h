// The services of `abi.h`, for one call at a time.
#pragma once

#include <memory>
#include <vector>

#include "abi.h"
#include "arena.h"
#include "cpu.h"
#include "engine.h"
#include "hosting.h"
#include "result.h"

namespace pir {

namespace gpu {
class Call;
}

class Session : PirCall {
public:
  explicit Session(Engine &engine);

  // Throws if the call fails. Either way, `free_results` must follow.
  void run(const void *const *inputs, const int64_t *shapes, const PirHooks &hooks,
           gpu::Call *gpu = nullptr);
  std::vector<Result> &results() { return results_; }
  void free_results();

private:
  // The values of `status`, and what their details are.
  enum Failure {
    kCheckFailed = 1, // the check and its two values
    kNegativeSize,    // the size and its axis
    kSizeOverflow,
    kOverLimit,   // the bytes asked for
    kOutOfMemory, // the same
    kTimedOut,
    kBadOutput,  // its index
    kHookFailed, // the hook knows why
    kGpuFailed,  // `gpu_error_` says why
  };

  void *allocate(int64_t element_bytes, int64_t rank, const int64_t *shape, int64_t is_output);
  void retain(void *data) { arena_.retain(data); }
  void release(void *data) { arena_.release(data); }
  void launch(PirKernel kernel, const int64_t *arguments, int64_t label, int64_t operations,
              int64_t bytes);
  void parallel_for(PirTask task, const int64_t *arguments, int64_t count, int64_t grain,
                    int64_t scratch_bytes);
  int64_t read(const void *data, int64_t index, int64_t element_bytes);
  void require(int64_t holds, int64_t check, int64_t first, int64_t second);
  void set_output(int64_t index, const void *data, int64_t element_bytes, int64_t rank,
                  const int64_t *shape);
  int64_t device(int64_t request, int64_t count, const int64_t *words);
  void collective(const int64_t *arguments);
  void *take_over(void *data, int64_t kept_bytes, int64_t is_done, int64_t element_bytes,
                  int64_t rank, const int64_t *shape);
  void borrow(void *data, int64_t bytes);
  const void *set_aside(const void *target, const void *data, int64_t bytes);
  void copy(void *to, int64_t offset, const void *from, int64_t bytes);

  // Turns a method into a field of `PirCall`.
  template <auto method, class... Arguments>
  static auto service(PirCall *call, Arguments... arguments) {
    return (static_cast<Session *>(call)->*method)(arguments...);
  }

  int64_t ask_gpu(int64_t request, int64_t count, const int64_t *words);
  Result *describe(int64_t index, int64_t rank, const int64_t *shape);
  bool failed() const { return has_failed(this); }
  void fail(Failure cause, int64_t first = 0, int64_t second = 0, int64_t third = 0);
  template <class Action> void with_memory(int64_t bytes, Action action);
  int64_t tensor_bytes(int64_t element_bytes, int64_t rank, const int64_t *shape);
  bool may_continue();
  PirError explanation() const;

  // Workers read `PirCall`, so what the caller writes keeps its distance.
  alignas(kApart) Engine &engine_;
  Arena arena_;
  std::vector<Result> results_;
  PirHooks hooks_{};
  gpu::Call *gpu_ = nullptr;
  std::unique_ptr<PirError, void (*)(PirError *)> gpu_error_{nullptr, pir_error_free};
  int64_t details_[3] = {};
  int64_t label_ = -1, failed_label_ = -1; // of the launch in progress, and of the one that failed
  double deadline_ = 0, next_poll_ = 0;
  uint64_t callers_float_mode_ = 0;
};

} // namespace pir
