// RUN: pir-opt %s --split-input-file --cinn-to-linalg --cpu-schedule=cpu=x86-64-v3 %round_trip \
// RUN:   | FileCheck %s -DLANES=8 --implicit-check-not=linalg.generic
// RUN: pir-opt %s --split-input-file --cinn-to-linalg --cpu-schedule=cpu=x86-64-v4 \
// RUN:   | FileCheck %s -DLANES=16 --implicit-check-not=linalg.generic

// CHECK-LABEL: func @vectorises_for_the_target
//   CHECK-DAG: llvm.func hidden @exp_0.launch
//   CHECK-DAG: math.exp %{{.*}} : vector<[[LANES]]xf32>
func.func @vectorises_for_the_target(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = cinn.exp %x : tensor<?xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: func @keeps_sums_in_registers
//       CHECK: scf.for {{.*}} iter_args{{.*}} -> (vector<[[LANES]]xf32>, vector<[[LANES]]xf32>,
func.func @keeps_sums_in_registers(%x: tensor<96x256xf32>, %y: tensor<256x64xf32>)
    -> tensor<96x64xf32> {
  %r = cinn.matmul %x, %y : tensor<96x256xf32>, tensor<256x64xf32> -> tensor<96x64xf32>
  return %r : tensor<96x64xf32>
}

// -----

// CHECK-LABEL: func private @leaves_loops_to_the_plain_path
//       CHECK: scf.for
//  CHECK-NEXT: tensor.insert
func.func private @leaves_loops_to_the_plain_path(%x: tensor<4xi64>) -> tensor<4xi64>
    attributes {pir.kernel} {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %seven = arith.constant 7 : i64
  %r = scf.for %i = %zero to %four step %one iter_args(%y = %x) -> tensor<4xi64> {
    %z = tensor.insert %seven into %y[%i] : tensor<4xi64>
    scf.yield %z : tensor<4xi64>
  }
  return %r : tensor<4xi64>
}

// -----

// CHECK-LABEL: func @sums_gathered_rows_in_whole_vectors
//   CHECK-NOT: masked.gather
//       CHECK: arith.addf {{.*}} : vector<[[LANES]]xf32>
//   CHECK-NOT: masked.gather
func.func @sums_gathered_rows_in_whole_vectors(%table: tensor<99x64xf32>, %ids: tensor<40xi64>)
    -> tensor<64xf32> {
  %r = cinn.fusion -> tensor<64xf32> {
    %each = cinn.broadcast %ids shape [40, 64] {axes = [0]} : tensor<40xi64> -> tensor<40x64xi64>
    %rows = cinn.gather %table, (%each) {axes = [0]}
        : tensor<99x64xf32>, tensor<40x64xi64> -> tensor<40x64xf32>
    %sum = cinn.reduce_sum %rows {axis = [0]} : tensor<40x64xf32> -> tensor<64xf32>
    cinn.yield %sum : tensor<64xf32>
  }
  return %r : tensor<64xf32>
}
