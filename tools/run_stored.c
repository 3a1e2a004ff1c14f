/* run_stored MODEL.pirx: checks a build of the C library on a file of python/tests/stored/. */
#include <pir.h>
#include <stdio.h>

enum { ROWS = 200000 }; /* enough to start the workers */

static int64_t ids[ROWS], rounds;

int main(int argc, char **argv) {
  PirTensor inputs[] = {{ids, sizeof ids, PIR_INT64, 1, {ROWS}},
                        {&rounds, sizeof rounds, PIR_INT64, 0, {0}}};
  PirTensor outputs[2] = {0}, unused[2] = {0};
  PirModel *model;
  PirError *error = pir_load(argv[argc - 1], NULL, &model);
  if (error || (error = pir_run(model, inputs, 2, outputs, 2))) {
    fprintf(stderr, "%s\n", pir_error_message(error));
    return 1;
  }
  /* After no rounds, the second output is the sum of the table's rows: 0, 1/8 and 2/8 for id 0. */
  float total = *(float *)outputs[1].data;
  ids[7] = 4;
  error = pir_run(model, inputs, 2, unused, 2);
  printf("%s: code for %s gives %g, and then: %s\n", argv[argc - 1], pir_cpu(model), total,
         pir_error_message(error));
  return total != ROWS * 0.375f || pir_error_kind(error) != PIR_ERROR_RUN;
}
