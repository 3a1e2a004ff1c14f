/* run MODEL.pirx SIZE...: from float32 elements on stdin to the CPU's name and every output. */
#include <pir.h>
#include <stdio.h>
#include <stdlib.h>

static void check(PirError *error) {
  if (error) {
    fputs(pir_error_message(error), stderr);
    exit(1);
  }
}

int main(int argc, char **argv) {
  PirModel *model;
  check(pir_load(argv[1], NULL, &model));
  PirTensor input = {.bytes = sizeof(float), .dtype = PIR_FLOAT32}, outputs[8] = {0};
  for (; input.rank < argc - 2; ++input.rank)
    input.bytes *= input.shape[input.rank] = atol(argv[2 + input.rank]);
  if (!(input.data = malloc(input.bytes)) || !fread(input.data, input.bytes, 1, stdin))
    return 2;
  check(pir_run(model, &input, 1, outputs, pir_output_count(model)));
  puts(pir_cpu(model));
  for (size_t i = 0; i < pir_output_count(model); ++i)
    fwrite(outputs[i].data, 1, outputs[i].bytes, stdout);
  return 0;
}
