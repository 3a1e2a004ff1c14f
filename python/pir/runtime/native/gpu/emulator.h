/* The contract between kernels that `cuda-emulate` has lowered and the emulator. Plain C. */
#ifndef PIR_EMULATOR_H
#define PIR_EMULATOR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PirEmulator PirEmulator;

typedef enum { PIR_READ, PIR_WRITE, PIR_READ_SHARED, PIR_WRITE_SHARED } PirAccess;

/* What a warp does together, with the registers that each thread passes in and gets back. */
typedef enum {
  PIR_SHUFFLE_XOR,       /* value, distance -> value */
  PIR_LOAD_MATRICES,     /* a row of 4 -> 4 */
  PIR_LOAD_TRANSPOSED,
  PIR_MMA_F16,           /* 4 of A, 2 of B, 4 of C -> 4 of D */
  PIR_MMA_BF16,
  PIR_MMA_TF32,
} PirCollectiveOp;

/* Every field is 8 bytes wide. The first three hold only until the thread first calls another. */
struct PirEmulator {
  int64_t thread, block;
  char *shared;
  /* Comes before each access to an array of `extent` bytes. It returns only if all is well. */
  void (*access)(PirEmulator *, int64_t kind, const char *array, int64_t extent,
                 const char *address, int64_t bytes, int64_t element_bytes);
  /* A `site` numbers a place in the kernel. All threads must arrive at the same one. */
  void (*barrier)(PirEmulator *, int64_t site);
  void (*collective)(PirEmulator *, int64_t site, int64_t op, uint32_t *registers);
  /* Nothing arrives until the thread waits for it. Zeros follow the `source_bytes`. */
  void (*copy_async)(PirEmulator *, char *to, const char *from, int64_t bytes,
                     int64_t source_bytes);
  void (*commit)(PirEmulator *);
  void (*wait)(PirEmulator *, int64_t but_latest);
};

/* One thread's work. Each of `arguments` is a pointer or a size. */
typedef void (*PirEmulatedKernel)(PirEmulator *, const int64_t *arguments);

#pragma GCC visibility push(default)
/* Runs a grid. Returns null, or what went wrong, which is valid until this thread's next call. */
const char *pir_host_emulate(PirEmulatedKernel, const int64_t *arguments, int64_t blocks,
                             int64_t threads, int64_t shared_bytes);
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
