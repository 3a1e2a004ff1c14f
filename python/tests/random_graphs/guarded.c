/* Runs a compiled model with every tensor, and all scratch space, against an unmapped page.
 *
 *   guarded MODEL.so THREADS AT_END < tensors > tensors
 *
 * A tensor travels as 64-bit words (element bytes, rank, sizes) and then its elements. The input
 * starts with the numbers of inputs and weights, and each output with its index. Fresh memory is
 * filled with NaN. Tasks run one after the other, last first, in the smallest ranges allowed.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi.h"
#include "imports.h"

enum { GUARD = 1 << 20, MOST = 4096 };
static int at_end;

static char *guarded(int64_t bytes) {
  int64_t page = sysconf(_SC_PAGESIZE), room = (bytes + page - 1) / page * page;
  char *data = (char *)mmap(0, room + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED || (room && mprotect(data + GUARD, room, PROT_READ | PROT_WRITE)))
    abort();
  memset(data + GUARD, 0xff, room);
  return data + GUARD + (at_end ? room - bytes : 0);
}

static int64_t bytes_of(int64_t bytes, int64_t rank, const int64_t *shape) {
  while (rank--)
    bytes *= shape[rank];
  return bytes;
}

static void *allocate(PirCall *call, int64_t bytes, int64_t rank, const int64_t *shape,
                      int64_t is_output) {
  return guarded(bytes_of(bytes, rank, shape));
}

static void *take_over(PirCall *call, void *data, int64_t kept_bytes, int64_t is_done,
                       int64_t bytes, int64_t rank, const int64_t *shape) {
  bytes = bytes_of(bytes, rank, shape);
  return memcpy(guarded(bytes), data, kept_bytes < bytes ? kept_bytes : bytes);
}

static void keep(PirCall *call, void *data) {}

static void launch(PirCall *call, PirKernel kernel, const int64_t *arguments, int64_t label,
                   int64_t operations, int64_t bytes) {
  kernel(call, arguments);
}

static void parallel_for(PirCall *call, PirTask task, const int64_t *arguments, int64_t count,
                         int64_t grain, int64_t scratch_bytes) {
  char *scratch = guarded(scratch_bytes);
  int64_t step = call->threads == 1 ? count : grain > 1 ? grain : 1;
  for (int64_t part = count > 0 ? (count + step - 1) / step : 0; part--;) {
    memset(scratch, 0xff, scratch_bytes);
    task(call, arguments, part * step, (part + 1) * step < count ? (part + 1) * step : count,
         scratch);
  }
}

static int64_t read_element(PirCall *call, const void *data, int64_t index, int64_t bytes) {
  return bytes == 1   ? ((const int8_t *)data)[index]
         : bytes == 2 ? ((const int16_t *)data)[index]
         : bytes == 4 ? ((const int32_t *)data)[index]
                      : ((const int64_t *)data)[index];
}

static void require(PirCall *call, int64_t holds, int64_t check, int64_t first, int64_t second) {
  if (!holds) {
    fprintf(stderr, "check %ld failed with %ld and %ld\n", check, first, second);
    exit(1);
  }
}

static void set_output(PirCall *call, int64_t index, const void *data, int64_t bytes, int64_t rank,
                       const int64_t *shape) {
  fwrite((int64_t[]){index, bytes, rank}, 8, 3, stdout);
  fwrite(shape, 8, rank, stdout);
  fwrite(data, 1, bytes_of(bytes, rank, shape), stdout);
}

static void *take(void *data, int64_t bytes) {
  if (bytes && fread(data, bytes, 1, stdin) != 1)
    abort();
  return data;
}

int main(int argc, char **argv) {
  static const void *tensors[MOST];
  static int64_t shapes[MOST * 8];
  int64_t counts[2], header[2], *shape = shapes;
  at_end = atoi(argv[3]);
  take(counts, sizeof counts);
  if (counts[0] + counts[1] > MOST)
    abort();
  for (int64_t i = 0; i < counts[0] + counts[1]; ++i, shape += header[1]) {
    take(header, sizeof header);
    int64_t bytes = bytes_of(header[0], header[1], take(shape, 8 * header[1]));
    tensors[i] = take(guarded(bytes), bytes);
  }
  PirCall call = {atoi(argv[2]), 0,            allocate,     keep,    keep,
                  launch,        parallel_for, read_element, require, set_output};
  call.take_over = take_over;
  void *library = dlopen(argv[1], RTLD_NOW);
  pir_fill_imports(dlsym(library, "pir_imports"));
  PirMain entry = (PirMain)dlsym(library, "pir_main");
  return entry(&call, tensors, shapes, tensors + counts[0]);
}
