/* Runs models that pir has compiled. Link with -lpir.
 *
 * Any number of threads may call these functions, also on one model. None aborts or prints.
 * One that can fail returns a `PirError`, which the caller frees, or null if all went well.
 *
 * Within one PIR_ABI_VERSION, functions and enumerators are only added, and a struct grows only at
 * its end and only if its comment says so.
 */
#ifndef PIR_H
#define PIR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define PIR_ABI_VERSION 1
#define PIR_MAX_RANK 32
#define PIR_MAX_SIZE 2147483646 /* of one axis of an input */

/* That of the library which is running. */
int32_t pir_abi_version(void);

/* Errors */

typedef struct PirError PirError;

typedef enum {
  PIR_ERROR_ARGUMENT = 1, /* an option, an input or an output's buffer is wrong */
  PIR_ERROR_FILE,         /* the model cannot be read, or is damaged */
  PIR_ERROR_UNSUPPORTED,  /* it needs another CPU, GPU or driver, a newer library, or Python */
  PIR_ERROR_MEMORY,       /* the memory limit, the system's or the GPU's was reached */
  PIR_ERROR_TIMEOUT,
  PIR_ERROR_RUN, /* the model cannot compute with these values, as with an index out of range */
  PIR_ERROR_GPU, /* the GPU's driver has failed, which may end this process's use of the GPU */
} PirErrorKind;

PirErrorKind pir_error_kind(const PirError *error);
/* Names the cause and the place, in UTF-8. It lives as long as the error. */
const char *pir_error_message(const PirError *error);
void pir_error_free(PirError *error);

/* Loading. A .pirx file holds native code, which runs in this process: load only what you trust. */

typedef struct PirModel PirModel;

/* Start from `{sizeof(PirOptions)}`: zero gives each default. It may grow. */
typedef struct {
  size_t struct_bytes;
  int64_t threads;      /* for each call; at most, and by default, the usable cores */
  int64_t memory_limit; /* bytes for each call; by default the machine's or the container's */
  double timeout;       /* seconds for each call; by default none */
  uint64_t seed;        /* with `has_seed`, makes the draws of random ops repeatable */
  int32_t has_seed;
  int32_t map_weights; /* shares them with other processes; nothing may then write into the file */
  const char *cpu;     /* whose code to run, such as "x86-64-v3"; by default the best that can */
} PirOptions;

/* `options` may be null. After a failure, `*model` is null. */
PirError *pir_load(const char *path, const PirOptions *options, PirModel **model);
/* The bytes are copied, whatever `map_weights` says. */
PirError *pir_load_memory(const void *data, size_t bytes, const PirOptions *options,
                          PirModel **model);
/* No call of the model may be in progress. Its outputs stay valid. */
void pir_model_free(PirModel *model);

/* What a model takes and gives. All that these functions return lives as long as the model. */

typedef enum {
  PIR_BOOL = 1, /* a byte that is 0 or 1 */
  PIR_INT8,
  PIR_INT16,
  PIR_INT32,
  PIR_INT64,
  PIR_UINT8,
  PIR_UINT16,
  PIR_UINT32,
  PIR_UINT64,
  PIR_FLOAT16,
  PIR_BFLOAT16, /* an input of this dtype may also be passed as PIR_UINT16 */
  PIR_FLOAT32,
  PIR_FLOAT64,
  PIR_COMPLEX64,
  PIR_COMPLEX128,
} PirDtype;

/* Null and 0 for a number that is no `PirDtype`. */
const char *pir_dtype_name(int32_t dtype);
size_t pir_dtype_bytes(int32_t dtype);

/* It may grow. */
typedef struct {
  const char *name;
  int32_t dtype;
  int32_t rank;
  const int64_t *shape;          /* -1 for a dynamic size */
  const char *const *size_names; /* null for a fixed size; equal names need equal sizes */
  int32_t is_updated;            /* whether each call writes into it */
} PirInput;

/* It may grow. */
typedef struct {
  const char *name;
  int32_t dtype;
  int32_t rank; /* a call gives fewer axes if the model ends by squeezing dynamic ones */
} PirOutput;

/* Both texts are UTF-8 and end with a zero, but may also hold one. It may grow. */
typedef struct {
  const char *key;
  size_t key_bytes;
  const char *value;
  size_t value_bytes;
} PirMetadata;

size_t pir_input_count(const PirModel *model);
size_t pir_output_count(const PirModel *model);
size_t pir_metadata_count(const PirModel *model);
/* These are null past the end. */
const PirInput *pir_input(const PirModel *model, size_t index);
const PirOutput *pir_output(const PirModel *model, size_t index);
const PirMetadata *pir_metadata(const PirModel *model, size_t index);

/* What loading settled on. */
const char *pir_cpu(const PirModel *model);
int64_t pir_threads(const PirModel *model);

/* Running */

/* The elements are in row-major order, without gaps, and aligned as their type demands. */
typedef struct {
  void *data;
  size_t bytes; /* of the buffer, which may be larger than the tensor */
  int32_t dtype;
  int32_t rank;
  int64_t shape[PIR_MAX_RANK];
} PirTensor;

/* Checks the inputs, which come in the model's order, and computes the outputs.
 *
 * Inputs are used where they are. One that `is_updated` gets its new value, and may overlap no
 * other. If the call fails after the inputs were accepted, its elements are unspecified.
 * All buffers are in the host's memory, also for a model for a GPU, whose calls take turns.
 *
 * The call sets each output's dtype, rank and shape. If `data` is null, it also sets that and
 * `bytes` to a buffer for `pir_buffer_free`. Otherwise it copies the elements to `data`. If they do
 * not fit in `bytes` the call fails, with the shapes set. A call that fails gives no buffers.
 */
PirError *pir_run(PirModel *model, const PirTensor *inputs, size_t input_count, PirTensor *outputs,
                  size_t output_count);
void pir_buffer_free(void *data);

/* Gives back the memory that is kept for later calls. Calls in progress keep theirs. */
void pir_release_memory(PirModel *model);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
