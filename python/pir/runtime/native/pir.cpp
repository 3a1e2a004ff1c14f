// The functions of `pir.h`, but for those of errors.
#include "pir.h"

#include <algorithm>

#include "error.h"
#include "model.h"
#include "output_pool.h"
#include "resources.h"

using namespace pir;

namespace {

constexpr size_t kMostOptionBytes = 4096;

// The caller's header may be newer than this library, if it leaves the newer options alone.
PirOptions read_options(const PirOptions *given) {
  PirOptions options{};
  if (given) {
    size_t bytes = given->struct_bytes;
    if (bytes < sizeof options || bytes > kMostOptionBytes)
      refuse(PIR_ERROR_ARGUMENT, "struct_bytes must be sizeof(PirOptions), not ", bytes);
    auto *start = reinterpret_cast<const char *>(given);
    if (std::any_of(start + sizeof options, start + bytes, [](char byte) { return byte; }))
      refuse(PIR_ERROR_UNSUPPORTED, "an option is unknown to this library: upgrade pir");
    options = *given;
  }
  if (options.threads < 0 || options.memory_limit < 0 || !(options.timeout >= 0))
    refuse(PIR_ERROR_ARGUMENT, "threads, memory_limit and timeout must each be 0 or more");
  int64_t cores = usable_cores();
  options.threads = options.threads ? std::min(options.threads, cores) : cores;
  return options;
}

PirModel *model_of(std::shared_ptr<File> file, const PirOptions &options) {
  if (file->header().ranks > 1)
    refuse(PIR_ERROR_UNSUPPORTED, "the model is sharded, so only Python's pir.runtime can run it");
  auto model = std::make_unique<PirModel>(file, options, nullptr);
  file->keep_only(model->engine().variant);
  return model.release();
}

template <class Pointer> Pointer not_null(Pointer pointer, const char *name) {
  if (!pointer)
    refuse(PIR_ERROR_ARGUMENT, name, " is null");
  return pointer;
}

template <class Item> const Item *item_at(const std::vector<Item> &items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

} // namespace

int32_t pir_abi_version() { return PIR_ABI_VERSION; }

PirError *pir_load(const char *path, const PirOptions *options, PirModel **model) {
  return guarded([&] {
    *not_null(model, "model") = nullptr;
    PirOptions valid = read_options(options);
    std::shared_ptr<File> file = File::read(not_null(path, "path"), valid.map_weights);
    *model = in_file(path, [&] { return model_of(file, valid); });
  });
}

PirError *pir_load_memory(const void *data, size_t bytes, const PirOptions *options,
                          PirModel **model) {
  return guarded([&] {
    *not_null(model, "model") = nullptr;
    PirOptions valid = read_options(options);
    std::string_view contents(static_cast<const char *>(not_null(data, "data")), bytes);
    *model = in_file("the model in memory", [&] { return model_of(File::copy(contents), valid); });
  });
}

void pir_model_free(PirModel *model) {
  delete model;
  output_pool::trim();
}

const char *pir_dtype_name(int32_t dtype) {
  return dtype_of(dtype) ? dtype_of(dtype)->name : nullptr;
}

size_t pir_dtype_bytes(int32_t dtype) { return dtype_of(dtype) ? dtype_of(dtype)->bytes : 0; }

size_t pir_input_count(const PirModel *model) {
  return model ? model->signature().inputs().size() : 0;
}

size_t pir_output_count(const PirModel *model) {
  return model ? model->signature().outputs().size() : 0;
}

size_t pir_metadata_count(const PirModel *model) {
  return model ? model->signature().metadata().size() : 0;
}

const PirInput *pir_input(const PirModel *model, size_t index) {
  return model ? item_at(model->signature().inputs(), index) : nullptr;
}

const PirOutput *pir_output(const PirModel *model, size_t index) {
  return model ? item_at(model->signature().outputs(), index) : nullptr;
}

const PirMetadata *pir_metadata(const PirModel *model, size_t index) {
  return model ? item_at(model->signature().metadata(), index) : nullptr;
}

const char *pir_cpu(const PirModel *model) {
  return model ? model->engine().variant.cpu.c_str() : nullptr;
}

int64_t pir_threads(const PirModel *model) { return model ? model->engine().pool.threads() : 0; }

PirError *pir_run(PirModel *model, const PirTensor *inputs, size_t input_count, PirTensor *outputs,
                  size_t output_count) {
  return guarded(
      [&] { not_null(model, "model")->run(inputs, input_count, outputs, output_count, {}); });
}

void pir_buffer_free(void *data) {
  if (data)
    output_pool::give_back(data);
}

void pir_release_memory(PirModel *model) {
  if (model) // a driver that has failed will fail the next call too
    pir_error_free(guarded([&] { model->release_memory(); }));
}
