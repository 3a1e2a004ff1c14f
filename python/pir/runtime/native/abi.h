/* The contract between a compiled model and whatever runs it. Plain C.
 *
 * Failure is sticky: after the first one, `allocate` returns null, `launch` and `parallel_for`
 * do nothing and `read` returns 0. Generated code therefore needs no early exits. `launch`,
 * `parallel_for` and `read` are also where a timeout or an interrupt becomes a failure.
 */
#ifndef PIR_ABI_H
#define PIR_ABI_H

#include <stdint.h>

typedef struct PirCall PirCall;

/* Each of `arguments` is a pointer or a size. */
typedef void (*PirKernel)(PirCall *, const int64_t *arguments);
typedef void (*PirTask)(PirCall *, const int64_t *arguments, int64_t begin, int64_t end,
                        void *scratch);

/* Of the widest load on a GPU, to which kernels take tensors to be aligned. */
#define PIR_VECTOR_BYTES 16
/* A GPU kernel's arguments follow the address of a word and the label of its launch. The first
 * kernel to fail writes there that label and, in so many bits below it, its check + 1. */
#define PIR_FAILURE_CHECK_BITS 32

/* What a model asks of a GPU, with the words that each request takes. Addresses are the GPU's,
 * but for the host's side of a copy. Work on the GPU happens in the order of the requests. */
typedef enum {
  PIR_DEVICE_INPUT,      /* index. Gives its address. These come before all other requests */
  PIR_DEVICE_HOST_INPUT, /* index. Gives its address on the host, in place of `inputs[index]` */
  PIR_DEVICE_WEIGHT,     /* index. Gives its address */
  PIR_DEVICE_ALLOCATE,   /* element bytes, is_output, sizes... As `allocate` */
  PIR_DEVICE_RETAIN,     /* address */
  PIR_DEVICE_RELEASE,    /* address */
  PIR_DEVICE_UPLOAD,     /* to, from, bytes. The source may change as soon as this returns */
  PIR_DEVICE_DOWNLOAD,   /* to, from, bytes. Waits for them */
  PIR_DEVICE_LAUNCH,     /* kernel, blocks, arguments... */
  PIR_DEVICE_OUTPUT,     /* index, address, sizes... As `set_output` */
  PIR_DEVICE_BORROW,     /* address. As `borrow`, for what PIR_DEVICE_INPUT gave */
  PIR_DEVICE_TAKE_OVER,  /* address, bytes, is_done, is_output. As `take_over`, for the same size */
} PirDeviceRequest;

/* One inference. Every field is 8 bytes wide; the runtime keeps its own state after them. */
struct PirCall {
  int64_t threads;
  int64_t status; /* 0 until something fails */

  /* 64-byte aligned memory for a tensor, with one reference. A buffer that `is_output` comes
   * from outside the arena, so that `set_output` can hand it to the caller without a copy. */
  void *(*allocate)(PirCall *, int64_t element_bytes, int64_t rank, const int64_t *shape,
                    int64_t is_output);
  /* Both ignore pointers that have no count: weights, null, and inputs that are not borrowed. */
  void (*retain)(PirCall *, void *);
  void (*release)(PirCall *, void *);

  /* `label` indexes the model's table of kernel launches. The work is only for profiles. */
  void (*launch)(PirCall *, PirKernel, const int64_t *arguments, int64_t label,
                 int64_t operations, int64_t bytes);
  /* Covers [0, count) with ranges of at least `grain` units, but for the last. Each thread has
   * `scratch_bytes` of its own, 64-byte aligned. */
  void (*parallel_for)(PirCall *, PirTask, const int64_t *arguments, int64_t count,
                       int64_t grain, int64_t scratch_bytes);

  /* An element of a tensor of signed integers or bools. */
  int64_t (*read)(PirCall *, const void *data, int64_t index, int64_t element_bytes);
  /* Fails the call unless `holds`. `check` indexes the model's table of messages, in which
   * {0} and {1} stand for the two values. Any thread may call it. */
  void (*require)(PirCall *, int64_t holds, int64_t check, int64_t first, int64_t second);
  void (*set_output)(PirCall *, int64_t index, const void *data, int64_t element_bytes,
                     int64_t rank, const int64_t *shape);

  /* Makes a `PirDeviceRequest` of `count` words. Gives its result, or 0 after a failure. */
  int64_t (*device)(PirCall *, int64_t request, int64_t count, const int64_t *words);

  /* Exchanges tensors with other processes. It is started by `launch`, with five arguments: a
   * string of JSON that says what to do, then the address and bytes of what is sent and of what
   * is received. Only sharded programs use it. */
  PirKernel collective;

  /* Memory for a tensor that starts with the first `kept_bytes` of `data`, with a new reference.
   * It is `data` itself if the caller is done with it, holds its only reference, and it has room.
   * A copy that grows gets room to spare, so that appending takes amortised constant time. */
  void *(*take_over)(PirCall *, void *data, int64_t kept_bytes, int64_t is_done,
                     int64_t element_bytes, int64_t rank, const int64_t *shape);
  /* Counts references to an input that the call updates, from 1, so that it can be taken over. */
  void (*borrow)(PirCall *, void *data, int64_t bytes);
  /* `data` if it is `target` or came from `allocate`, and else a copy of it, which writing into
   * inputs cannot change. */
  const void *(*set_aside)(PirCall *, const void *target, const void *data, int64_t bytes);
  /* Does nothing after a failure, or if both addresses are the same. */
  void (*copy)(PirCall *, void *to, int64_t offset, const void *from, int64_t bytes);
};

/* The symbol `pir_main`. `shapes` holds every size of every input, in order. Returns `status`.
 * An input that the model updates must be writable, and overlap no other input. A model for a GPU
 * gives the new values as further outputs, which the runtime copies unless they are in place. */
typedef int64_t (*PirMain)(PirCall *, const void *const *inputs, const int64_t *shapes,
                           const void *const *weights);

#endif
