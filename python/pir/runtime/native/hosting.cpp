#include "hosting.h"

#include "error.h"
#include "model.h"
#include "resources.h"
#include "variants.h"

using namespace pir;

struct PirFile {
  std::shared_ptr<const File> contents;
  std::string upgraded_header;
};

PirError *pir_host_read_file(const char *path, int32_t map_weights, PirFile **file) {
  return guarded([&] { *file = new PirFile{File::read(path, map_weights), {}}; });
}

PirError *pir_host_file_parts(PirFile *file, PirParts *parts) {
  return guarded([&] {
    const auto &[version, header, code, weights] = file->contents->parts();
    std::string &text = file->upgraded_header = Header::upgraded(header, version, code.size());
    *parts = {text.data(), text.size(), code.data(), code.size(), weights.data(), weights.size()};
  });
}

PirError *pir_host_assemble_file(const PirParts *parts, const void *const *weights,
                                 PirFile **file) {
  return guarded([&] {
    File::Parts borrowed{Header::kVersion,
                         {parts->header, parts->header_bytes},
                         {parts->code, parts->code_bytes},
                         {}};
    *file = new PirFile{std::make_shared<File>(Pages(), borrowed, weights), {}};
  });
}

void pir_host_free_file(PirFile *file) { delete file; }

const char *pir_host_failed_download(const char *start, size_t bytes) {
  return failed_download({start, bytes});
}

PirError *pir_host_create_model(PirFile *file, const PirOptions *options, PirCollective collective,
                                PirModel **model) {
  return guarded([&] { *model = new PirModel(file->contents, *options, collective); });
}

size_t pir_host_variant(const PirModel *model) {
  return &model->engine().variant - model->header().variants.data();
}

void *pir_host_find(PirModel *model, const char *symbol) {
  return model->engine().library.find(symbol);
}

PirError *pir_host_check_types(const PirModel *model, const PirTensor *inputs, size_t count) {
  return guarded([&] { model->signature().check_types(inputs, count); });
}

PirError *pir_host_check_inputs(const PirModel *model, const PirTensor *inputs, size_t count) {
  return guarded([&] { model->signature().check(inputs, count); });
}

PirError *pir_host_draw_key(PirModel *model, int64_t *key) {
  return guarded([&] { *key = model->draw_key(); });
}

PirError *pir_host_run(PirModel *model, const PirTensor *inputs, size_t input_count,
                       PirTensor *outputs, size_t output_count, const PirHooks *hooks) {
  return guarded([&] { model->run(inputs, input_count, outputs, output_count, *hooks); });
}

void pir_host_gpu_state(PirModel *model, PirGpuState *state) { *state = model->gpu().state(); }

PirError *pir_host_upload(PirModel *model, const void *data, size_t bytes, PirGpuArray **array) {
  return guarded([&] { *array = model->gpu().upload(data, bytes).release(); });
}

PirError *pir_host_download(PirGpuArray *array, void *data, size_t bytes) {
  return guarded([&] { array->download(data, bytes); });
}

void *pir_host_array_address(PirGpuArray *array) { return array->block().memory.address(); }

void pir_host_share_array(PirGpuArray *array) { array->block().is_shared = true; }

void pir_host_free_array(PirGpuArray *array) { delete array; }

const char *pir_host_cpu_feature(size_t index) {
  return index < cpu_features().size() ? cpu_features()[index] : nullptr;
}

int64_t pir_host_cap_cores(const char *root, int64_t most) {
  pir_error_free(guarded([&] { most = cap_cores(root, most); }));
  return most;
}

int64_t pir_host_cap_memory(const char *root, int64_t most) {
  pir_error_free(guarded([&] { most = cap_memory(root, most); }));
  return most;
}
