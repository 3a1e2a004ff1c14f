/* In C, because C++ overloads these functions. */
#define _GNU_SOURCE
#include "imports.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* musl lacks these. They are the same in kernels, which round to nearest. */
#define roundeven nearbyint
#define roundevenf nearbyintf

#define PLAIN(name) {#name, (void (*)(void))name},
#define REAL(name) {#name, (void (*)(void))name}, {#name "f", (void (*)(void))name##f},

static const PirImport offered[] = {PIR_IMPORTS(PLAIN, REAL){"", NULL}};

const PirImport *pir_fill_imports(PirImport *imports) {
  for (PirImport *wanted = imports; *wanted->name; ++wanted) {
    const PirImport *found = offered;
    while (*found->name && strncmp(found->name, wanted->name, sizeof wanted->name))
      ++found;
    if (!(wanted->function = found->function))
      return wanted;
  }
  return NULL;
}
