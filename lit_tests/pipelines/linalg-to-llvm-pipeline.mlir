// A stage's text holds all that the next one needs.
// RUN: pir-opt %s --linalg-pipeline -o %t
// RUN: pir-opt %t --linalg-to-llvm-pipeline %round_trip \
// RUN:   | FileCheck %s --check-prefixes=CHECK,TUNED --implicit-check-not='{{linalg\.|scf\.}}'
// RUN: pir-opt %t --linalg-to-llvm-pipeline=optimize=false \
// RUN:   | FileCheck %s --implicit-check-not='{{linalg\.|scf\.|vector<[0-9]+xf32>}}'

// CHECK-DAG: llvm.func @pir_main
// CHECK-DAG: llvm.func hidden @exp_0.launch
// TUNED-DAG: llvm.func internal @pir.math.exp
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %e = pd.exp %x : tensor<?xf32> -> tensor<?xf32>
  return %e : tensor<?xf32>
}
