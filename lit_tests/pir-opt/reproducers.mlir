// A printed pipeline has every option, spelt so that it reads back.
// RUN: pir-opt %s --load %S/Inputs/failing.py --pd-select-kernels=backend=gpu --cinn-pipeline=cpu=x86-64-v3 \
// RUN:   --fail-if='name={no such}' --dump-pass-pipeline 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=DUMP
// DUMP: pd-select-kernels{backend=gpu}
// DUMP: cpu-pack-weights{cpu=x86-64-v3 winograd=true}
// DUMP: fail-if{name='no such'}

// A failure leaves a reproducer, which selects for the GPU again, and fails again.
// RUN: not pir-opt %s --load %S/Inputs/failing.py --pd-select-kernels=backend=gpu \
// RUN:   --fail-if='name="pd.exp"' --mlir-pass-pipeline-crash-reproducer=%t
// RUN: not pir-opt %t --load %S/Inputs/failing.py --run-reproducer --mlir-print-ir-after-failure 2>&1 \
// RUN:   | FileCheck %s
// CHECK: error: found a pd.exp
// CHECK: pd.exp %arg0 {pir.backend = "gpu"
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %e = pd.exp %x : tensor<4xf32> -> tensor<4xf32>
  return %e : tensor<4xf32>
}
