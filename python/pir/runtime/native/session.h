// The services of `abi.h`, for one call at a time.
#pragma once

#include <vector>

#include "abi.h"
#include "api.h"
#include "arena.h"
#include "cpu.h"
#include "engine.h"

namespace pir {

class Session : PirCall {
public:
  explicit Session(Engine &engine);
  ~Session() { free_results(); }

  int64_t run(const void *const *inputs, const int64_t *shapes, PirTiming *timings,
              PirInterrupted interrupted);
  int64_t *results() { return results_.data(); }
  const int64_t *details() const { return details_; }
  void use_device(PirDevice device) { device_ = device; }

private:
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

  bool failed() const { return has_failed(this); }
  void fail(PirStatus cause, int64_t first = 0, int64_t second = 0, int64_t third = 0);
  template <class Action> void with_memory(int64_t bytes, Action action);
  int64_t tensor_bytes(int64_t element_bytes, int64_t rank, const int64_t *shape);
  bool may_continue();
  void free_results();

  // Workers read `PirCall`, so what the caller writes keeps its distance.
  alignas(kApart) Engine &engine_;
  Arena arena_;
  std::vector<int64_t> results_;
  std::vector<Engine::Output> outputs_; // a copy: a session may be destroyed after its engine
  int64_t details_[4] = {};
  int64_t label_ = -1; // of the launch in progress
  PirTiming *timings_ = nullptr;
  PirInterrupted interrupted_ = nullptr;
  PirDevice device_ = nullptr;
  double deadline_ = 0, next_poll_ = 0;
  uint64_t callers_float_mode_ = 0;
};

} // namespace pir
