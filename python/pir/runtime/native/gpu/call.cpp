#include "call.h"

#include "../output_pool.h"

namespace pir::gpu {

Call::Call(Device &device, const std::vector<Input> &inputs, Recording &recording, bool is_timed)
    : device_(device), inputs_(inputs), recording_(recording), is_timed_(is_timed),
      stays_on_gpu_(any_on_gpu(inputs)) {}

Address Call::input(size_t index) {
  const auto &[data, bytes, is_on_gpu] = inputs_.at(index);
  if (is_on_gpu && bytes && reinterpret_cast<uintptr_t>(data) % PIR_VECTOR_BYTES == 0)
    return data;
  Address address = device_.arena.allocate(bytes);
  device_.arena.pin(address);
  if (is_on_gpu)
    return copy(address, data, bytes);
  device_.driver->upload(address, data, bytes);
  recording_.add_input(index, address);
  return address;
}

const void *Call::host_input(size_t index) {
  recording_.is_repeatable = false;
  const auto &[data, bytes, is_on_gpu] = inputs_.at(index);
  if (!is_on_gpu || !bytes)
    return data;
  char *own = host_inputs_.emplace_back(bytes).data();
  device_.driver->download(own, data, bytes);
  return own;
}

Address Call::allocate(size_t bytes, bool is_output) {
  return is_output && stays_on_gpu_ ? take(bytes) : device_.arena.allocate(bytes);
}

Address Call::take_over(Address address, size_t bytes, bool is_done, bool is_output) {
  if (!is_done || !device_.arena.is_unshared(address))
    return copy(allocate(bytes, is_output), address, bytes);
  device_.has_written_inputs |= input_at(address) != nullptr;
  retain(address);
  return address;
}

void Call::upload(Address to, const void *from, size_t bytes) {
  if (!bytes)
    return;
  const std::string &data = uploading_.emplace_back(static_cast<const char *>(from), bytes);
  device_.driver->upload(to, data.data(), bytes);
  recording_.add_upload(to, data);
}

void Call::download(void *to, Address from, size_t bytes) {
  recording_.is_repeatable = false;
  device_.driver->download(to, from, bytes);
  uploading_.clear();
  if (recording_.can_fail)
    device_.finish(true);
}

void Call::launch(size_t kernel, int64_t blocks, int64_t label, const int64_t *arguments,
                  size_t count) {
  if (blocks <= 0)
    return;
  recording_.can_fail |= device_.header.gpu->kernels.at(kernel).can_fail;
  std::vector<int64_t> words(2 + count);
  words[0] = reinterpret_cast<int64_t>(device_.failure);
  words[1] = label;
  std::copy_n(arguments, count, words.begin() + 2);
  run(Launch{kernel, blocks, std::move(words)});
  ++device_.launches;
  if (is_timed_)
    device_.driver->wait();
}

Address Call::output(size_t index, Address address, size_t bytes) {
  if (const Input *updated = updated_by(index)) {
    // It may lie in another input that is about to change, as when two swap.
    if (const Input *holder = input_at(address); holder && holder != updated)
      return copy(device_.arena.allocate(bytes), address, bytes);
  } else if (stays_on_gpu_) {
    // The caller must get a block of the pool for each.
    if (!recording_.blocks.count(address) || spoken_for_.count(address))
      address = copy(take(bytes), address, bytes);
    spoken_for_.insert(address);
  }
  retain(address);
  return address;
}

void Call::bring_to_gpu(std::vector<Result> &results) {
  for (size_t i = 0; i < results.size(); ++i) {
    Result &result = results[i];
    const Input *updated = updated_by(i);
    if (result.on_gpu || !(updated ? updated->is_on_gpu : stays_on_gpu_))
      continue;
    result.on_gpu = allocate(result.bytes, !updated);
    upload(result.on_gpu, result.data, result.bytes);
    output_pool::give_back(std::exchange(result.data, nullptr));
  }
}

// Null for one of the caller's outputs.
const Input *Call::updated_by(size_t result) const {
  size_t outputs = device_.header.outputs.size();
  return result < outputs ? nullptr : &inputs_[device_.header.updated[result - outputs]];
}

// Null unless it is the caller's memory.
const Input *Call::input_at(Address address) const {
  auto found = std::find_if(inputs_.begin(), inputs_.end(),
                            [&](const Input &input) { return input.data == address; });
  return found == inputs_.end() ? nullptr : &*found;
}

Address Call::take(size_t bytes) {
  const Memory &block = device_.pool.take(bytes);
  recording_.blocks[block.address()] = block.bytes;
  return block.address();
}

Address Call::copy(Address to, Address from, size_t bytes) {
  if (bytes)
    run(Copy{to, from, bytes});
  return to;
}

void Call::run(Step step) {
  device_.driver->run(step);
  recording_.add(std::move(step));
}

} // namespace pir::gpu
