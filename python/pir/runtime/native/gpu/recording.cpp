#include "recording.h"

#include "../output_pool.h"

namespace pir::gpu {
namespace {

constexpr size_t kMostSteps = 1 << 14; // a long loop would take too much memory

} // namespace

void Recording::add(Step step) {
  is_repeatable &= steps_.size() < kMostSteps;
  if (is_repeatable)
    steps_.push_back(std::move(step));
}

void Recording::add_upload(Address to, std::string_view data) {
  add(Copy{to, nullptr, data.size()});
  if (!is_repeatable)
    return;
  uploaded_.resize(round_up(uploaded_.size(), PIR_VECTOR_BYTES));
  uploads_.push_back({steps_.size() - 1, uploaded_.size()});
  uploaded_ += data;
}

void Recording::add_results(const std::vector<Result> &results) {
  for (Result result : results) {
    auto *elements = static_cast<const char *>(std::exchange(result.data, nullptr));
    host_results_.emplace_back(elements, elements + (result.on_gpu ? 0 : result.bytes));
    results_.push_back(result);
  }
}

void Recording::replay(Driver &driver, const std::vector<Input> &inputs) {
  if (!graph_)
    make_graph(driver);
  for (auto [index, address] : staged_)
    driver.upload(address, inputs[index].data, inputs[index].bytes);
  graph_();
}

void Recording::restore(std::vector<Result> &results) const {
  for (size_t i = 0; i < results.size(); ++i) {
    Result &result = results[i] = results_[i];
    if (!result.on_gpu) {
      result.data = output_pool::take(result.bytes);
      host_results_[i].copy(static_cast<char *>(result.data), result.bytes);
    }
  }
}

void Recording::make_graph(Driver &driver) {
  if (!uploads_.empty()) {
    store_ = driver.allocate(uploaded_.size());
    driver.upload(store_.address(), uploaded_.data(), uploaded_.size());
  }
  for (auto [step, offset] : uploads_)
    std::get<Copy>(steps_[step]).from = store_.address() + offset;
  graph_ = driver.make_graph(steps_);
}

} // namespace pir::gpu
