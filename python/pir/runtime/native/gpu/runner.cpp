#include "runner.h"

#include "../error.h"
#include "../output_pool.h"
#include "call.h"

namespace pir::gpu {
namespace {

constexpr size_t kMostRecordings = 32;

Recording::Key key_of(const std::vector<Input> &inputs, const std::vector<int64_t> &sizes) {
  Recording::Key key = sizes;
  for (const Input &input : inputs)
    key.push_back(input.is_on_gpu ? reinterpret_cast<int64_t>(input.data) : 0);
  return key;
}

} // namespace

// While it lives, the GPU is this thread's.
class Runner::Turn {
public:
  explicit Turn(Runner &runner) : lock_(runner.turn_), current_(*runner.device_.driver) {
    runner.device_.has_written_inputs = false;
    runner.device_.pool.collect();
  }

private:
  std::lock_guard<std::mutex> lock_;
  Driver::Current current_;
};

// What earlier calls have kept may be in the way, so without room it starts afresh once.
template <class Work> auto Runner::with_room(Work work) {
  try {
    return work();
  } catch (const PirError &error) {
    if (error.kind != PIR_ERROR_MEMORY || device_.has_written_inputs)
      throw;
  }
  drop_memory();
  return work();
}

void Runner::run(Session &session, const std::vector<Input> &inputs,
                 const std::vector<int64_t> &sizes, const PirHooks &hooks) {
  Turn turn(*this);
  std::vector<Result> &results = session.results();
  with_room([&] {
    session.free_results();
    Recording::Key key = key_of(inputs, sizes);
    if (hooks.timings || !replay(key, inputs, results))
      record(std::move(key), session, inputs, sizes, hooks);
  });
  if (any_on_gpu(inputs))
    lend_outputs(results, hooks.arrays);
  else
    download_outputs(results);
  write_back(inputs, results);
}

std::unique_ptr<PirGpuArray> Runner::upload(const void *data, size_t bytes) {
  Turn turn(*this);
  Address address = with_room([&] { return device_.pool.take(bytes).address(); });
  device_.driver->upload(address, data, bytes);
  device_.driver->wait();
  return device_.pool.lend(address);
}

void Runner::release_memory() {
  Turn turn(*this);
  drop_memory();
}

PirGpuState Runner::state() {
  std::lock_guard lock(turn_);
  return {device_.driver->stream(), device_.launches, device_.replays};
}

void Runner::drop_memory() {
  recordings_.clear();
  device_.arena.release_memory();
  device_.pool.release_memory();
}

// Says whether it has found a recording to replay.
bool Runner::replay(const Recording::Key &key, const std::vector<Input> &inputs,
                    std::vector<Result> &results) {
  for (auto each = recordings_.begin(); each != recordings_.end(); ++each) {
    if (each->key != key || !device_.pool.take_again(each->blocks))
      continue;
    recordings_.splice(recordings_.begin(), recordings_, each);
    run_to_end(*each, [&] { each->replay(*device_.driver, inputs); });
    ++device_.replays;
    each->restore(results);
    return true;
  }
  return false;
}

void Runner::record(Recording::Key key, Session &session, const std::vector<Input> &inputs,
                    const std::vector<int64_t> &sizes, const PirHooks &hooks) {
  if (!device_.arena.reset())
    recordings_.clear(); // their addresses are gone
  Recording recording(std::move(key));
  Call call(device_, inputs, recording, hooks.timings);
  run_to_end(recording, [&] {
    // The host function asks the call for any input whose elements it needs.
    std::vector<const void *> no_addresses(inputs.size());
    session.run(no_addresses.data(), sizes.data(), hooks, &call);
    call.bring_to_gpu(session.results());
  });
  if (!recording.is_repeatable)
    return;
  recording.add_results(session.results());
  recordings_.push_front(std::move(recording));
  if (recordings_.size() > kMostRecordings)
    recordings_.pop_back();
}

// A kernel's failure came before any that the host has met since, so it wins.
template <class Start> void Runner::run_to_end(const Recording &recording, Start start) {
  try {
    start();
  } catch (const std::exception &) {
    device_.finish(recording.can_fail);
    throw;
  }
  device_.finish(recording.can_fail);
}

void Runner::write_back(const std::vector<Input> &inputs, const std::vector<Result> &results) {
  const Result *result = results.data() + device_.header.outputs.size();
  for (size_t position : device_.header.updated) {
    const auto &[data, bytes, is_on_gpu] = inputs[position];
    if (!result->on_gpu)
      std::copy_n(static_cast<const char *>(result->data), bytes, data);
    else if (!is_on_gpu)
      device_.driver->download(data, result->on_gpu, bytes);
    else if (bytes && result->on_gpu != data)
      device_.driver->run(Copy{data, result->on_gpu, bytes});
    ++result;
  }
  if (!device_.header.updated.empty())
    device_.driver->wait();
}

void Runner::download_outputs(std::vector<Result> &results) {
  for (size_t i = 0; i < device_.header.outputs.size(); ++i) {
    if (Result &result = results[i]; result.on_gpu) {
      result.data = output_pool::take(result.bytes);
      device_.driver->download(result.data, result.on_gpu, result.bytes);
    }
  }
}

void Runner::lend_outputs(const std::vector<Result> &results, PirGpuArray **arrays) {
  for (size_t i = 0; i < device_.header.outputs.size(); ++i)
    arrays[i] = device_.pool.lend(results[i].on_gpu).release();
}

} // namespace pir::gpu
