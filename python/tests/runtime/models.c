/* Small models for the runtime's tests. A macro renames one of them to `pir_main`. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "abi.h"

#define MODEL(name)                                                                                \
  int64_t name(PirCall *call, const void *const *inputs, const int64_t *shapes,                    \
               const void *const *weights)
#define TASK(name)                                                                                 \
  static void name(PirCall *call, const int64_t *arguments, int64_t begin, int64_t end,            \
                   void *scratch)

TASK(add_range) {
  for (int64_t i = begin; i < end; ++i)
    ((float *)arguments[2])[i] = ((float *)arguments[0])[i] + ((float *)arguments[1])[i];
}

static void add_kernel(PirCall *call, const int64_t *arguments) {
  call->parallel_for(call, add_range, arguments, arguments[3], 16, 0);
}

/* x + y + y, through a temporary. */
MODEL(add) {
  void *partial = call->allocate(call, 4, 2, shapes, 0);
  void *sum = call->allocate(call, 4, 2, shapes, 1);
  int64_t x = (int64_t)inputs[0], y = (int64_t)inputs[1], count = shapes[0] * shapes[1];
  call->launch(call, add_kernel, (int64_t[]){x, y, (int64_t)partial, count}, 0, 0, 0);
  call->launch(call, add_kernel, (int64_t[]){(int64_t)partial, y, (int64_t)sum, count}, 1, 0, 0);
  call->release(call, partial);
  call->set_output(call, 0, sum, 4, 2, shapes);
  call->release(call, sum);
  return call->status;
}

MODEL(echo) {
  call->set_output(call, 0, inputs[0], 4, 0, shapes);
  return call->status;
}

MODEL(key) {
  call->set_output(call, 0, inputs[0], 8, 0, shapes);
  return call->status;
}

/* Returns its input, an output buffer twice, an arena buffer, and the output buffer's address. */
MODEL(aliases) {
  void *output = call->allocate(call, 8, 1, shapes, 1);
  void *temporary = call->allocate(call, 8, 1, shapes, 0);
  memcpy(output, inputs[0], 8 * shapes[0]);
  memcpy(temporary, inputs[0], 8 * shapes[0]);
  const void *sources[] = {inputs[0], output, output, temporary};
  for (int i = 0; i < 4; ++i)
    call->set_output(call, i, sources[i], 8, 1, shapes);
  call->set_output(call, 4, &output, 8, 1, (int64_t[]){1});
  return call->status;
}

struct Plan {
  int64_t count, grain, rounds, scratch_bytes, sleep_microseconds;
};

TASK(visit) {
  const struct Plan *plan = (const struct Plan *)arguments[0];
  int holds = begin < end && (end - begin >= plan->grain || end == plan->count);
  call->require(call, holds && (intptr_t)scratch % 64 == 0, 0, begin, end);
  memset(scratch, (char)begin, plan->scratch_bytes);
  if (plan->sleep_microseconds)
    usleep(plan->sleep_microseconds);
  for (int64_t i = begin; i < end; ++i) {
    ++((int64_t *)arguments[1])[i];
    ((int64_t *)arguments[2])[i] = pthread_self();
  }
  for (int64_t i = 0; i < plan->scratch_bytes; ++i)
    call->require(call, ((char *)scratch)[i] == (char)begin, 0, begin, i);
}

/* Counts the visits to each unit of a loop, and notes the last visitor. */
MODEL(cover) {
  const struct Plan *plan = inputs[0];
  void *visits = call->allocate(call, 8, 1, &plan->count, 1);
  void *threads = call->allocate(call, 8, 1, &plan->count, 1);
  memset(visits, 0, 8 * plan->count);
  int64_t arguments[] = {(int64_t)plan, (int64_t)visits, (int64_t)threads};
  for (int64_t round = 0; round < plan->rounds; ++round)
    call->parallel_for(call, visit, arguments, plan->count, plan->grain, plan->scratch_bytes);
  call->set_output(call, 0, visits, 8, 1, &plan->count);
  call->set_output(call, 1, threads, 8, 1, &plan->count);
  return call->status;
}

/* Each step allocates so many bytes, or names the step of an earlier allocation. */
MODEL(script) {
  enum { ALLOCATE, RETAIN, RELEASE, RELEASE_FOREIGN };
  const int64_t(*steps)[2] = inputs[0];
  char **addresses = call->allocate(call, 8, 1, shapes, 1);
  for (int64_t i = 0; i < shapes[0] && !call->status; ++i) {
    int64_t operand = steps[i][1];
    addresses[i] = 0;
    switch (steps[i][0]) {
    case ALLOCATE:
      addresses[i] = call->allocate(call, 1, 1, &operand, 0);
      if (addresses[i] && operand)
        addresses[i][0] = addresses[i][operand - 1] = 1;
      break;
    case RETAIN:
      call->retain(call, addresses[operand]);
      break;
    case RELEASE:
      call->release(call, addresses[operand]);
      break;
    case RELEASE_FOREIGN:
      call->release(call, addresses[operand] + 1);
      call->release(call, (void *)steps);
      call->release(call, 0);
    }
  }
  call->set_output(call, 0, addresses, 8, 1, shapes);
  return call->status;
}

/* Sevens, as many as the given shape holds. Never releases them. */
MODEL(fill) {
  const int64_t *shape = inputs[0];
  void *data = call->allocate(call, 1, shapes[0], shape, call->read(call, inputs[1], 0, 8));
  int64_t count = data != 0;
  for (int64_t axis = 0; axis < shapes[0]; ++axis)
    count *= shape[axis];
  if (data)
    memset(data, 7, count);
  call->set_output(call, 0, data, 1, 1, &count);
  return call->status;
}

static void pause_kernel(PirCall *call, const int64_t *arguments) { usleep(1); }

/* Launches a kernel so many times. With a negative number, it only reads, for ever. */
MODEL(repeat) {
  for (int64_t i = 0, times; (times = call->read(call, inputs[0], 0, 8)) < 0 || i < times; ++i)
    if (times > 0)
      call->launch(call, pause_kernel, 0, 1, 0, 0);
  return call->status;
}

TASK(doze) {
  int is_let_off = arguments[0] && pthread_self() == (pthread_t)arguments[1];
  for (int64_t i = 0; i < (is_let_off ? 1 : end - begin); ++i)
    usleep(1000);
}

/* One loop of so many units, each of a millisecond. The caller may be let off its units' time. */
MODEL(linger) {
  const int64_t *plan = inputs[0];
  call->parallel_for(call, doze, (int64_t[]){plan[1], pthread_self()}, plan[0], 1, 0);
  return call->status;
}

TASK(demand_range) {
  for (int64_t i = begin; i < end; ++i)
    call->require(call, ((int64_t *)arguments[0])[i] >= 0, 0, i, ((int64_t *)arguments[0])[i]);
}

static void crash_kernel(PirCall *call, const int64_t *arguments) { __builtin_trap(); }
TASK(crash_range) { __builtin_trap(); }

/* Returns its input if no element is negative. Crashes if a failure is not sticky. */
MODEL(demand) {
  call->parallel_for(call, demand_range, (int64_t[]){(int64_t)inputs[0]}, shapes[0], 1, 0);
  if (call->status) {
    call->launch(call, crash_kernel, 0, 0, 0, 0);
    call->parallel_for(call, crash_range, 0, 100, 1, 0);
    call->require(call, 0, 0, -1, -1);
    if (call->allocate(call, 8, 1, shapes, 0) || call->read(call, 0, 0, 8))
      __builtin_trap();
  }
  call->set_output(call, 0, inputs[0], 8, 1, shapes);
  return call->status;
}

MODEL(weight_addresses) {
  call->set_output(call, 0, weights, 8, 1, inputs[0]);
  return call->status;
}

/* The last element of each input. */
MODEL(read_all) {
  int64_t values[4];
  for (int i = 0; i < 4; ++i)
    values[i] = call->read(call, inputs[i], shapes[i] - 1, 1 << i);
  call->set_output(call, 0, values, 8, 1, (int64_t[]){4});
  return call->status;
}
