/* What `pir.runtime` needs beyond `pir.h`: models that are not in a file yet, and the services that
 * Python gives a call. Plain C, and private: it may change in any release. */
#ifndef PIR_HOSTING_H
#define PIR_HOSTING_H

#include "pir.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The contents of a `.pirx` file, checked. None of its code has run. */
typedef struct PirFile PirFile;

/* The header has the form of the latest version, whatever the file's. */
typedef struct {
  const char *header;
  size_t header_bytes;
  const char *code;
  size_t code_bytes;
  const char *weights;
  size_t weight_bytes;
} PirParts;

PirError *pir_host_read_file(const char *path, int32_t map_weights, PirFile **file);
/* Of a file that was read. They live as long as it does. */
PirError *pir_host_file_parts(PirFile *file, PirParts *parts);
/* `weights` stands for those of `parts`, with an address for each. They and the code must outlive
 * the file and its models. */
PirError *pir_host_assemble_file(const PirParts *parts, const void *const *weights, PirFile **file);
void pir_host_free_file(PirFile *file);
/* What a failed download has left in place of a file, given its first bytes, or null. */
const char *pir_host_failed_download(const char *start, size_t bytes);

/* Does the `collective` service of `abi.h`, given its arguments. Non-zero fails the call. */
typedef int (*PirCollective)(const int64_t *arguments);

/* It takes `threads` as given, and may be sharded. `collective` may be null. */
PirError *pir_host_create_model(PirFile *file, const PirOptions *options, PirCollective collective,
                                PirModel **model);
/* Which of the file's variants it runs. */
size_t pir_host_variant(const PirModel *model);
/* The address of a symbol in the model's code, or null. Tests find emulated kernels with it. */
void *pir_host_find(PirModel *model, const char *symbol);

/* The checks of `pir_run`. Those of dtypes and shapes need no `data`. */
PirError *pir_host_check_types(const PirModel *model, const PirTensor *inputs, size_t count);
PirError *pir_host_check_inputs(const PirModel *model, const PirTensor *inputs, size_t count);
/* The key for random ops that the next call would have had. */
PirError *pir_host_draw_key(PirModel *model, int64_t *key);

typedef struct {
  double seconds;
  int64_t count, operations, bytes;
} PirTiming;

/* A tensor's memory on the GPU. It may outlive its model. */
typedef struct PirGpuArray PirGpuArray;

/* Each may be null. The function runs on the calling thread, and non-zero fails the call. */
typedef struct {
  PirTiming *timings;       /* one for each launch */
  int (*interrupted)(void); /* asked now and then during a long call */
  const int64_t *key;       /* in place of the next that the model would draw */
  const char *is_on_gpu;    /* for each input, whether its `data` is an address there */
  /* If any input is, each output gets one of these in place of `data`, even if the call fails. */
  PirGpuArray **arrays;
} PirHooks;

PirError *pir_host_run(PirModel *model, const PirTensor *inputs, size_t input_count,
                       PirTensor *outputs, size_t output_count, const PirHooks *hooks);

typedef struct {
  void *stream;     /* the model's `CUstream`, or null under emulation */
  int64_t launches; /* kernels that it has started one by one */
  int64_t replays;  /* calls that were one graph */
} PirGpuState;

/* These two are only for models for a GPU. */
void pir_host_gpu_state(PirModel *model, PirGpuState *state);
PirError *pir_host_upload(PirModel *model, const void *data, size_t bytes, PirGpuArray **array);
PirError *pir_host_download(PirGpuArray *array, void *data, size_t bytes);
void *pir_host_array_address(PirGpuArray *array);
/* Says that another library has it, whose work must end before it is read or used again. */
void pir_host_share_array(PirGpuArray *array);
void pir_host_free_array(PirGpuArray *array);

/* Null past the last of those that this CPU has, among the features that code can need. */
const char *pir_host_cpu_feature(size_t index);
/* The least of `most` and of what the control groups allow. `root` goes before each path. */
int64_t pir_host_cap_cores(const char *root, int64_t most);
int64_t pir_host_cap_memory(const char *root, int64_t most);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
