// What a call did on the GPU, which a later call with the same sizes replays as one graph.
#pragma once

#include <string>
#include <vector>

#include "../result.h"
#include "driver.h"
#include "input.h"
#include "pool.h"

namespace pir::gpu {

class Recording {
public:
  // The sizes of the inputs, and the addresses of those on the GPU.
  using Key = std::vector<int64_t>;

  explicit Recording(Key key) : key(std::move(key)) {}

  void add(Step step);
  // What the host uploads depends only on sizes, so the graph copies it from a store on the GPU.
  void add_upload(Address to, std::string_view data);
  void add_input(size_t index, Address to) { staged_.emplace_back(index, to); }
  void add_results(const std::vector<Result> &results);

  // Starts the work, and does not wait for it.
  void replay(Driver &driver, const std::vector<Input> &inputs);
  // As the recorded call left them.
  void restore(std::vector<Result> &results) const;

  const Key key;
  bool is_repeatable = true; // until the host sees data, on which its requests may then depend
  bool can_fail = false;     // whether any of its kernels can
  Pool::Sizes blocks;        // that it took from the pool

private:
  struct Upload {
    size_t step, offset; // a copy, and where its source lies in `uploaded_`
  };

  void make_graph(Driver &driver);

  std::vector<std::pair<size_t, Address>> staged_; // where each input from the host goes
  std::vector<Step> steps_;
  std::vector<Upload> uploads_;
  std::string uploaded_;
  std::vector<Result> results_;
  std::vector<std::string> host_results_; // the elements of each that is not on the GPU
  Memory store_;
  Graph graph_;
};

} // namespace pir::gpu
