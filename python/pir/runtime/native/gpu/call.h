// One run of the host function: serves its requests of the GPU, and records them.
#pragma once

#include <list>
#include <set>
#include <string>

#include "device.h"
#include "recording.h"

namespace pir::gpu {

// `abi.h` describes the requests. It must live until the GPU has finished, as uploads read from it.
class Call {
public:
  // The `inputs` end with the key for random ops.
  Call(Device &device, const std::vector<Input> &inputs, Recording &recording, bool is_timed);

  Address input(size_t index);
  const void *host_input(size_t index);
  Address weight(size_t index) const { return device_.weights.at(index); }
  Address allocate(size_t bytes, bool is_output);
  void retain(Address address) { device_.arena.retain(address); }
  void release(Address address) { device_.arena.release(address); }
  void borrow(Address address) { device_.arena.borrow(address); }
  Address take_over(Address address, size_t bytes, bool is_done, bool is_output);
  void upload(Address to, const void *from, size_t bytes);
  void download(void *to, Address from, size_t bytes);
  void launch(size_t kernel, int64_t blocks, int64_t label, const int64_t *arguments, size_t count);
  // Gives the address at which the result will be when the call ends.
  Address output(size_t index, Address address, size_t bytes);

  // Uploads the results that the host has computed, if they belong on the GPU.
  void bring_to_gpu(std::vector<Result> &results);

private:
  const Input *updated_by(size_t result) const;
  const Input *input_at(Address address) const;
  Address take(size_t bytes);
  Address copy(Address to, Address from, size_t bytes);
  void run(Step step);

  Device &device_;
  const std::vector<Input> &inputs_;
  Recording &recording_;
  bool is_timed_;
  bool stays_on_gpu_;
  std::set<Address> spoken_for_;             // the pool's blocks that hold outputs
  std::list<std::vector<char>> host_inputs_; // copies of those on the GPU
  std::list<std::string> uploading_;         // until the next wait
};

} // namespace pir::gpu
