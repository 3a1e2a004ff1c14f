#include "session.h"

#include <algorithm>
#include <new>

#include "clock.h"
#include "output_pool.h"

namespace pir {
namespace {

// Asking Python about signals means waiting for its lock, so it must be rare.
constexpr double kPollSeconds = 0.2;

} // namespace

Session::Session(Engine &engine)
    : PirCall{engine.pool.threads(),
              PIR_OK,
              service<&Session::allocate>,
              service<&Session::retain>,
              service<&Session::release>,
              service<&Session::launch>,
              service<&Session::parallel_for>,
              service<&Session::read>,
              service<&Session::require>,
              service<&Session::set_output>,
              service<&Session::device>,
              service<&Session::collective>,
              service<&Session::take_over>,
              service<&Session::borrow>,
              service<&Session::set_aside>,
              service<&Session::copy>},
      engine_(engine), arena_(engine.memory_limit), results_(engine.result_slots),
      outputs_(engine.outputs) {}

int64_t Session::run(const void *const *inputs, const int64_t *shapes, PirTiming *timings,
                     PirInterrupted interrupted) {
  free_results();
  status = PIR_OK;
  timings_ = timings;
  interrupted_ = interrupted;
  double now = seconds(CLOCK_MONOTONIC);
  deadline_ = now + engine_.timeout;
  next_poll_ = now + kPollSeconds;

  callers_float_mode_ = float_mode();
  set_float_mode(kKernelFloatMode);
  engine_.library.entry()(this, inputs, shapes, engine_.weights);
  set_float_mode(callers_float_mode_);

  arena_.reset();
  for (size_t i = 0; i < outputs_.size(); ++i)
    if (!results_[outputs_[i].slot] && !device_)
      fail(PIR_BAD_OUTPUT, i);
  if (failed())
    free_results();
  return status;
}

void *Session::allocate(int64_t element_bytes, int64_t rank, const int64_t *shape,
                        int64_t is_output) {
  int64_t bytes = tensor_bytes(element_bytes, rank, shape);
  void *data = nullptr;
  with_memory(bytes,
              [&] { data = is_output ? arena_.allocate_output(bytes) : arena_.allocate(bytes); });
  return data;
}

void Session::launch(PirKernel kernel, const int64_t *arguments, int64_t label, int64_t operations,
                     int64_t bytes) {
  if (!may_continue())
    return;
  bool is_timed = timings_ && label >= 0 && label < engine_.labels;
  double start = is_timed ? seconds(CLOCK_MONOTONIC) : 0;
  label_ = label;
  kernel(this, arguments);
  label_ = -1;
  if (!is_timed)
    return;
  timings_[label].seconds += seconds(CLOCK_MONOTONIC) - start;
  ++timings_[label].count;
  timings_[label].operations += operations;
  timings_[label].bytes += bytes;
}

void Session::parallel_for(PirTask task, const int64_t *arguments, int64_t count, int64_t grain,
                           int64_t scratch_bytes) {
  if (count <= 0)
    return;
  with_memory(scratch_bytes, [&] {
    char *scratch = arena_.scratch(threads, scratch_bytes);
    engine_.pool.run({this, task, arguments, count, std::max<int64_t>(grain, 1), scratch,
                      arena_.scratch_stride(), service<&Session::may_continue>});
  });
}

int64_t Session::read(const void *data, int64_t index, int64_t element_bytes) {
  if (!may_continue())
    return 0;
  switch (element_bytes) {
  case 1:
    return static_cast<const int8_t *>(data)[index];
  case 2:
    return static_cast<const int16_t *>(data)[index];
  case 4:
    return static_cast<const int32_t *>(data)[index];
  default:
    return static_cast<const int64_t *>(data)[index];
  }
}

void Session::require(int64_t holds, int64_t check, int64_t first, int64_t second) {
  if (!holds)
    fail(PIR_CHECK_FAILED, check, first, second);
}

void Session::set_output(int64_t index, const void *data, int64_t element_bytes, int64_t rank,
                         const int64_t *shape) {
  if (static_cast<size_t>(index) >= outputs_.size())
    return fail(PIR_BAD_OUTPUT, index);
  const Engine::Output &output = outputs_[index];
  int64_t *result = &results_[output.slot];
  if (*result || rank != output.rank || element_bytes != output.element_bytes)
    return fail(PIR_BAD_OUTPUT, index);

  int64_t bytes = tensor_bytes(element_bytes, rank, shape);
  with_memory(bytes, [&] {
    if (!arena_.hand_over(data, bytes)) {
      char *copy = arena_.allocate_output(bytes);
      std::copy_n(static_cast<const char *>(data), bytes, copy);
      arena_.hand_over(copy, bytes);
      data = copy;
    }
    *result = reinterpret_cast<int64_t>(data);
    std::copy_n(shape, rank, result + 1);
  });
}

int64_t Session::device(int64_t request, int64_t count, const int64_t *words) {
  if (failed())
    return 0;
  PirDeviceMessage message{request, count, words, label_, 0};
  set_float_mode(callers_float_mode_);
  if (!device_ || device_(&message))
    fail(PIR_DEVICE_FAILED);
  set_float_mode(kKernelFloatMode);
  return failed() ? 0 : message.result;
}

void Session::collective(const int64_t *arguments) {
  set_float_mode(callers_float_mode_);
  if (!engine_.collective || engine_.collective(arguments))
    fail(PIR_COLLECTIVE_FAILED);
  set_float_mode(kKernelFloatMode);
}

void *Session::take_over(void *data, int64_t kept_bytes, int64_t is_done, int64_t element_bytes,
                         int64_t rank, const int64_t *shape) {
  int64_t bytes = tensor_bytes(element_bytes, rank, shape);
  void *taken = nullptr;
  with_memory(bytes, [&] {
    if (is_done && arena_.is_unshared(data, bytes)) {
      arena_.retain(taken = data);
      return;
    }
    bool outgrows = is_done && 0 < kept_bytes && kept_bytes < bytes;
    taken = outgrows ? arena_.allocate_to_grow(bytes) : arena_.allocate(bytes);
    copy(taken, 0, data, std::min(kept_bytes, bytes));
  });
  return taken;
}

void Session::borrow(void *data, int64_t bytes) {
  if (bytes > 0)
    with_memory(0, [&] { arena_.borrow(static_cast<char *>(data), bytes); });
}

const void *Session::set_aside(const void *target, const void *data, int64_t bytes) {
  if (data == target || arena_.owns(data))
    return data;
  return take_over(const_cast<void *>(data), bytes, false, 1, 1, &bytes);
}

void Session::copy(void *to, int64_t offset, const void *from, int64_t bytes) {
  if (!failed() && static_cast<char *>(to) + offset != from)
    std::copy_n(static_cast<const char *>(from), bytes, static_cast<char *>(to) + offset);
}

// The first failure wins.
void Session::fail(PirStatus cause, int64_t first, int64_t second, int64_t third) {
  if (!failed() && __sync_bool_compare_and_swap(&status, PIR_OK, cause)) {
    details_[0] = first;
    details_[1] = second;
    details_[2] = third;
    details_[3] = label_;
  }
}

// Runs `action` unless the call has failed, and fails the call if it finds no memory.
template <class Action> void Session::with_memory(int64_t bytes, Action action) {
  if (failed())
    return;
  try {
    action();
  } catch (const OverLimit &) {
    fail(PIR_OVER_LIMIT, bytes);
  } catch (const std::bad_alloc &) {
    fail(PIR_OUT_OF_MEMORY, bytes);
  }
}

// Fails the call for a shape that no array can have. Strides must fit even if a size is zero.
int64_t Session::tensor_bytes(int64_t element_bytes, int64_t rank, const int64_t *shape) {
  int64_t bytes = element_bytes;
  bool is_empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0)
      fail(PIR_NEGATIVE_SIZE, shape[axis], axis);
    else if (shape[axis] == 0)
      is_empty = true;
    else if (__builtin_mul_overflow(bytes, shape[axis], &bytes))
      fail(PIR_SIZE_OVERFLOW);
  }
  return is_empty ? 0 : bytes;
}

bool Session::may_continue() {
  if (failed())
    return false;
  double now = seconds(CLOCK_MONOTONIC_COARSE);
  if (now > deadline_) {
    fail(PIR_TIMED_OUT);
  } else if (interrupted_ && now > next_poll_) {
    next_poll_ = now + kPollSeconds;
    set_float_mode(callers_float_mode_);
    if (interrupted_())
      fail(PIR_INTERRUPTED);
    set_float_mode(kKernelFloatMode);
  }
  return !failed();
}

void Session::free_results() {
  for (const Engine::Output &output : outputs_)
    if (int64_t address = std::exchange(results_[output.slot], 0))
      output_pool::give_back(reinterpret_cast<void *>(address));
}

} // namespace pir
