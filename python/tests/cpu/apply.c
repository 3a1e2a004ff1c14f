/* apply LIBRARY FUNCTION COUNT: sends so many floats through a function, from stdin to stdout. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "imports.h"

int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  pir_fill_imports(dlsym(library, "pir_imports"));
  void (*function)(const float *, float *, int64_t) = dlsym(library, argv[2]);
  size_t count = atol(argv[3]);
  float *x = malloc(count * sizeof *x), *y = malloc(count * sizeof *y);
  if (!function || fread(x, sizeof *x, count, stdin) != count)
    return 1;
  function(x, y, count);
  return fwrite(y, sizeof *y, count, stdout) != count;
}
