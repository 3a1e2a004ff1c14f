#include "session.h"

#include <algorithm>
#include <cstdio>
#include <new>

#include "clock.h"
#include "error.h"
#include "gpu/call.h"
#include "output_pool.h"

namespace pir {
namespace {

// Asking Python about signals means waiting for its lock, so it must be rare.
constexpr double kPollSeconds = 0.2;

// A check's message, with its two values in place of {0} and {1}.
std::string filled_in(std::string message, int64_t first, int64_t second) {
  for (auto [mark, value] : {std::pair("{0}", first), std::pair("{1}", second)})
    for (size_t at = 0; (at = message.find(mark, at)) != message.npos;)
      message.replace(at, 3, text(value));
  return message;
}

} // namespace

Session::Session(Engine &engine)
    : PirCall{engine.pool.threads(),
              0,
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
      engine_(engine), arena_(engine.memory_limit), results_(engine.results.size()) {}

void Session::run(const void *const *inputs, const int64_t *shapes, const PirHooks &hooks,
                  gpu::Call *gpu) {
  status = 0;
  hooks_ = hooks;
  gpu_ = gpu;
  double now = seconds(CLOCK_MONOTONIC);
  deadline_ = now + engine_.timeout;
  next_poll_ = now + kPollSeconds;

  callers_float_mode_ = float_mode();
  set_float_mode(kKernelFloatMode);
  engine_.library.entry()(this, inputs, shapes, engine_.weights.addresses());
  set_float_mode(callers_float_mode_);

  arena_.reset();
  for (size_t i = 0; i < results_.size(); ++i)
    if (!results_[i].data && !results_[i].on_gpu)
      fail(kBadOutput, i);
  if (failed())
    throw explanation();
}

void Session::free_results() {
  for (Result &result : results_) {
    result.on_gpu = nullptr;
    if (result.data)
      output_pool::give_back(std::exchange(result.data, nullptr));
  }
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
  bool is_timed = hooks_.timings && static_cast<size_t>(label) < engine_.variant.layers.size();
  double start = is_timed ? seconds(CLOCK_MONOTONIC) : 0;
  label_ = label;
  kernel(this, arguments);
  label_ = -1;
  if (!is_timed)
    return;
  PirTiming &timing = hooks_.timings[label];
  timing.seconds += seconds(CLOCK_MONOTONIC) - start;
  ++timing.count;
  timing.operations += operations;
  timing.bytes += bytes;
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
    fail(kCheckFailed, check, first, second);
}

void Session::set_output(int64_t index, const void *data, int64_t element_bytes, int64_t rank,
                         const int64_t *shape) {
  Result *result = describe(index, rank, shape);
  if (!result || size_t(element_bytes) != engine_.results[index].dtype->bytes)
    return fail(kBadOutput, index);

  size_t bytes = result->bytes;
  with_memory(bytes, [&] {
    if (!arena_.hand_over(data, bytes)) {
      char *copy = arena_.allocate_output(bytes);
      std::copy_n(static_cast<const char *>(data), bytes, copy);
      arena_.hand_over(copy, bytes);
      data = copy;
    }
    result->data = const_cast<void *>(data);
  });
}

int64_t Session::device(int64_t request, int64_t count, const int64_t *words) {
  if (failed())
    return 0;
  int64_t answer = 0;
  set_float_mode(callers_float_mode_);
  gpu_error_.reset(guarded([&] { answer = ask_gpu(request, count, words); }));
  set_float_mode(kKernelFloatMode);
  if (gpu_error_)
    fail(kGpuFailed);
  return answer;
}

int64_t Session::ask_gpu(int64_t request, int64_t count, const int64_t *words) {
  auto address = [&](int position) { return reinterpret_cast<char *>(words[position]); };
  auto word = [](const void *pointer) { return reinterpret_cast<int64_t>(pointer); };
  if (!gpu_)
    refuse(PIR_ERROR_FILE, "the model's code needs a GPU, but its header names none");
  switch (request) {
  case PIR_DEVICE_INPUT:
    return word(gpu_->input(words[0]));
  case PIR_DEVICE_HOST_INPUT:
    return word(gpu_->host_input(words[0]));
  case PIR_DEVICE_WEIGHT:
    return word(gpu_->weight(words[0]));
  case PIR_DEVICE_ALLOCATE: {
    int64_t bytes = tensor_bytes(words[0], count - 2, words + 2);
    return failed() ? 0 : word(gpu_->allocate(bytes, words[1]));
  }
  case PIR_DEVICE_RETAIN:
    gpu_->retain(address(0));
    return 0;
  case PIR_DEVICE_RELEASE:
    gpu_->release(address(0));
    return 0;
  case PIR_DEVICE_UPLOAD:
    gpu_->upload(address(0), address(1), words[2]);
    return 0;
  case PIR_DEVICE_DOWNLOAD:
    gpu_->download(address(0), address(1), words[2]);
    return 0;
  case PIR_DEVICE_LAUNCH:
    gpu_->launch(words[0], words[1], label_, words + 2, count - 2);
    return 0;
  case PIR_DEVICE_OUTPUT:
    if (Result *result = describe(words[0], count - 2, words + 2))
      result->on_gpu = gpu_->output(words[0], address(1), result->bytes);
    return 0;
  case PIR_DEVICE_BORROW:
    gpu_->borrow(address(0));
    return 0;
  case PIR_DEVICE_TAKE_OVER:
    return word(gpu_->take_over(address(0), words[1], words[2], words[3]));
  default:
    refuse(PIR_ERROR_UNSUPPORTED, "the model's code makes an unknown request: upgrade pir");
  }
}

// Gives a result its shape. Null if the call has failed, as it does unless that is as declared.
Result *Session::describe(int64_t index, int64_t rank, const int64_t *shape) {
  if (static_cast<size_t>(index) >= results_.size() || results_[index].data ||
      results_[index].on_gpu || rank != engine_.results[index].rank) {
    fail(kBadOutput, index);
    return nullptr;
  }
  Result &result = results_[index];
  result.bytes = tensor_bytes(engine_.results[index].dtype->bytes, rank, shape);
  std::copy_n(shape, rank, result.shape);
  return failed() ? nullptr : &result;
}

void Session::collective(const int64_t *arguments) {
  set_float_mode(callers_float_mode_);
  if (!engine_.collective || engine_.collective(arguments))
    fail(kHookFailed);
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
void Session::fail(Failure cause, int64_t first, int64_t second, int64_t third) {
  if (!failed() && __sync_bool_compare_and_swap(&status, 0, cause)) {
    details_[0] = first;
    details_[1] = second;
    details_[2] = third;
    failed_label_ = label_;
  }
}

// Runs `action` unless the call has failed, and fails the call if it finds no memory.
template <class Action> void Session::with_memory(int64_t bytes, Action action) {
  if (failed())
    return;
  try {
    action();
  } catch (const OverLimit &) {
    fail(kOverLimit, bytes);
  } catch (const std::bad_alloc &) {
    fail(kOutOfMemory, bytes);
  }
}

// Fails the call for a shape that no array can have.
int64_t Session::tensor_bytes(int64_t element_bytes, int64_t rank, const int64_t *shape) {
  for (int64_t axis = 0; axis < rank; ++axis)
    if (shape[axis] < 0)
      fail(kNegativeSize, shape[axis], axis);
  int64_t bytes = bytes_of(element_bytes, rank, shape);
  if (bytes < 0)
    fail(kSizeOverflow);
  return bytes;
}

bool Session::may_continue() {
  if (failed())
    return false;
  double now = seconds(CLOCK_MONOTONIC_COARSE);
  if (now > deadline_) {
    fail(kTimedOut);
  } else if (hooks_.interrupted && now > next_poll_) {
    next_poll_ = now + kPollSeconds;
    set_float_mode(callers_float_mode_);
    if (hooks_.interrupted())
      fail(kHookFailed);
    set_float_mode(kKernelFloatMode);
  }
  return !failed();
}

PirError Session::explanation() const {
  const auto &[first, second, third] = details_;
  const Header::Variant &variant = engine_.variant;
  auto error = [&](PirErrorKind kind, const auto &...cause) {
    return PirError(kind, text(cause..., variant.place(failed_label_)));
  };
  switch (status) {
  case kCheckFailed:
    return error(PIR_ERROR_RUN, filled_in(variant.message_of(first), second, third));
  case kNegativeSize:
    return error(PIR_ERROR_RUN, "these inputs give a tensor the negative size ", first, " on axis ",
                 second);
  case kSizeOverflow:
    return error(PIR_ERROR_MEMORY,
                 "these inputs give a tensor that is too large: its size overflows 64 bits");
  case kOverLimit:
    return error(PIR_ERROR_MEMORY, "these inputs need more than the memory limit of ",
                 with_commas(engine_.memory_limit), " bytes: no room for ", with_commas(first),
                 " more");
  case kOutOfMemory:
    return error(PIR_ERROR_MEMORY, "out of memory: the system refused ", with_commas(first),
                 " more bytes");
  case kTimedOut: {
    char timeout[32];
    std::snprintf(timeout, sizeof timeout, "%g", engine_.timeout);
    return error(PIR_ERROR_TIMEOUT, "the call ran past its timeout of ", timeout, " seconds");
  }
  case kBadOutput:
    return error(PIR_ERROR_FILE, "the model's code does not produce output ", first,
                 " as declared");
  case kGpuFailed:
    return error(gpu_error_->kind, gpu_error_->message);
  default:
    return error(PIR_ERROR_RUN, "the call was stopped");
  }
}

} // namespace pir
