#include "model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "error.h"
#include "lock.h"
#include "output_pool.h"
#include "resources.h"
#include "variants.h"

using namespace pir;

namespace {

constexpr int64_t kNoMemoryLimit = int64_t{1} << 62;

// Stands for the data of an empty input, whose own address may be null or that of another input.
alignas(kAlignment) const char kNothing = 0;

Engine engine_for(const File &file, const PirOptions &options, PirCollective collective) {
  const Header::Variant &variant = choose_variant(file.header(), options.cpu);
  return {file.header().results,
          variant,
          Library(file.code(variant)),
          Weights(file, variant),
          ThreadPool(options.threads),
          options.memory_limit ? std::min(options.memory_limit, kNoMemoryLimit) : usable_memory(),
          options.timeout ? options.timeout : INFINITY,
          collective};
}

void describe(PirTensor &tensor, const Header::Output &output, const Result &result) {
  const auto &squeezed = output.squeezed;
  tensor.dtype = output.dtype->code;
  tensor.rank = 0;
  for (int32_t axis = 0; axis < output.rank; ++axis)
    if (result.shape[axis] != 1 || !std::count(squeezed.begin(), squeezed.end(), axis))
      tensor.shape[tensor.rank++] = result.shape[axis];
}

} // namespace

PirModel::PirModel(std::shared_ptr<const File> file, const PirOptions &options,
                   PirCollective collective)
    : file_(std::move(file)), signature_(header()),
      engine_(engine_for(*file_, options, collective)),
      keys_(options.has_seed ? std::optional(options.seed) : std::nullopt) {
  if (header().gpu)
    gpu_.emplace(*file_, engine_, options.memory_limit ? engine_.memory_limit : kNoMemoryLimit);
}

void PirModel::run(const PirTensor *inputs, size_t input_count, PirTensor *outputs,
                   size_t output_count, const PirHooks &hooks) {
  signature_.check(inputs, input_count);
  if (size_t given = outputs ? output_count : 0; given != header().outputs.size())
    refuse(PIR_ERROR_ARGUMENT, "got room for ", given, " outputs, but the model gives ",
           header().outputs.size());

  // The session keeps its memory for the next call, even if this one fails.
  OwnedSession session = take_session();
  auto give_back = [&](Session *used) {
    used->free_results();
    auto lock = lock_process();
    if (idle_.size() < idle_.capacity())
      idle_.push_back(std::move(session));
  };
  std::unique_ptr<Session, decltype(give_back)> lease(session.get(), give_back);
  call(*session, inputs, hooks);
  deliver(*session, outputs);
}

void PirModel::call(Session &session, const PirTensor *inputs, const PirHooks &hooks) {
  size_t count = header().inputs.size();
  std::vector<const void *> addresses;
  std::vector<int64_t> sizes;
  for (const PirTensor *input = inputs; input != inputs + count; ++input) {
    addresses.push_back(bytes_of(*input) ? input->data : &kNothing);
    sizes.insert(sizes.end(), input->shape, input->shape + input->rank);
  }
  int64_t key = hooks.key ? *hooks.key : header().takes_key ? draw_key() : 0;
  addresses.push_back(&key);
  if (!gpu_)
    return session.run(addresses.data(), sizes.data(), hooks);

  std::vector<gpu::Input> placed;
  for (size_t i = 0; i < addresses.size(); ++i) {
    size_t bytes = i < count ? bytes_of(inputs[i]) : sizeof key;
    bool is_on_gpu = i < count && hooks.is_on_gpu && hooks.is_on_gpu[i];
    placed.push_back({static_cast<char *>(const_cast<void *>(addresses[i])), bytes, is_on_gpu});
  }
  gpu_->run(session, placed, sizes, hooks);
}

void PirModel::release_memory() {
  std::vector<OwnedSession> dropped;
  {
    auto lock = lock_process();
    dropped.swap(idle_);
  }
  output_pool::trim();
  if (gpu_)
    gpu_->release_memory();
}

// `idle_` grows here, since giving a session back must not fail.
PirModel::OwnedSession PirModel::take_session() {
  {
    auto lock = lock_process();
    if (!idle_.empty()) {
      OwnedSession session = std::move(idle_.back());
      idle_.pop_back();
      return session;
    }
    idle_.reserve(idle_.capacity() + 1);
  }
  return std::make_unique<Session>(engine_);
}

void PirModel::deliver(Session &session, PirTensor *outputs) const {
  const std::vector<Header::Output> &declared = header().outputs;
  std::vector<Result> &results = session.results();
  for (size_t i = 0; i < declared.size(); ++i)
    describe(outputs[i], declared[i], results[i]);
  for (size_t i = 0; i < declared.size(); ++i)
    if (outputs[i].data && outputs[i].bytes < results[i].bytes)
      refuse(PIR_ERROR_ARGUMENT, "output ", in_quotes(declared[i].name), " takes ",
             with_commas(results[i].bytes), " bytes, but its buffer has ",
             with_commas(outputs[i].bytes));
  for (size_t i = 0; i < declared.size(); ++i) {
    if (outputs[i].data) {
      std::memcpy(outputs[i].data, results[i].data, results[i].bytes);
    } else {
      outputs[i].data = std::exchange(results[i].data, nullptr);
      outputs[i].bytes = results[i].bytes;
    }
  }
}
