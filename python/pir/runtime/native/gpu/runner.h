// Makes the calls of a model for a GPU, one at a time. Those that repeat become graphs.
#pragma once

#include <list>
#include <mutex>

#include "../session.h"
#include "device.h"
#include "recording.h"

namespace pir::gpu {

class Runner {
public:
  Runner(const File &file, const Engine &engine, size_t memory_limit)
      : device_(file, engine, memory_limit) {}

  // As `Session::run`, and it writes into the inputs that the model updates. The outputs end up in
  // the session's results, or in the hooks' `arrays` if any input is on the GPU.
  void run(Session &session, const std::vector<Input> &inputs, const std::vector<int64_t> &sizes,
           const PirHooks &hooks);
  std::unique_ptr<PirGpuArray> upload(const void *data, size_t bytes);
  void release_memory();
  PirGpuState state();

private:
  class Turn;

  template <class Work> auto with_room(Work work);
  void drop_memory();
  bool replay(const Recording::Key &key, const std::vector<Input> &inputs,
              std::vector<Result> &results);
  void record(Recording::Key key, Session &session, const std::vector<Input> &inputs,
              const std::vector<int64_t> &sizes, const PirHooks &hooks);
  template <class Start> void run_to_end(const Recording &recording, Start start);
  void write_back(const std::vector<Input> &inputs, const std::vector<Result> &results);
  void download_outputs(std::vector<Result> &results);
  void lend_outputs(const std::vector<Result> &results, PirGpuArray **arrays);

  std::mutex turn_;
  Device device_;
  std::list<Recording> recordings_; // the latest used comes first
};

} // namespace pir::gpu
