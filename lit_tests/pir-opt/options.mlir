// RUN: pir-opt --help | FileCheck %s --check-prefix=HELP
// HELP-DAG: --canonicalize
// HELP-DAG: --annotate=<bool> {{.*}} Default: false
// HELP-DAG: --pd-to-cinn {{.*}} Decomposes
// HELP-DAG: --optimize=<bool> {{.*}} Default: true

// RUN: not pir-opt %s --infer-shapes=colour=red 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: infer-shapes has no option 'colour'; it has: annotate

// RUN: not pir-opt %s --cinn-pipeline=optimize=perhaps 2>&1 | FileCheck %s --check-prefix=VALUE
// VALUE: 'perhaps' is no bool, for cinn-pipeline's option 'optimize'

// RUN: not pir-opt %s --pass-pipeline='builtin.module(pd-to-nowhere)' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PASS
// PASS: 'pd-to-nowhere' does not refer to a registered pass

// RUN: not pir-opt %s --pass-pipeline='builtin.module(func.func(cinn-to-linalg))' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NESTED
// NESTED: cinn-to-linalg cannot run on 'func.func'
func.func @main() {
  return
}
