// RUN: pir-opt %s --dist-pipeline %round_trip | FileCheck %s
// RUN: pir-opt %s --dist-propagate --dist-insert-reshards --dist-expand-reshards --dist-pipeline --linalg-pipeline | FileCheck %s --check-prefix=LINALG

#first = #dist.mesh<[2], [0, 1], ["mp"]>
#second = #dist.mesh<[2], [2, 3], ["mp"]>

// Two stages, each of which splits its weight. Every rank gets the result.
// CHECK-LABEL: @main(%arg0: tensor<?x8xf32>) -> tensor<?x4xf32> attributes {dist.ranks = 4 : i64}
// CHECK:      scf.if
// CHECK:        cinn.matmul {{.*}} tensor<8x16xf32> -> tensor<?x16xf32>
// CHECK-NEXT:   dist.send
// CHECK:      scf.if
// CHECK-NEXT:   dist.recv
// CHECK-NEXT:   cinn.matmul {{.*}} tensor<16x4xf32> -> tensor<?x4xf32>
// CHECK-NEXT:   dist.all_reduce
// CHECK-NEXT:   dist.send
// CHECK:      %[[OUT:.*]] = dist.recv
// CHECK-NEXT: return %[[OUT]]

// LINALG: call @all_reduce_
// LINALG: func.func private @all_reduce_{{.*}}(tensor<?x4xf32>, index, index) -> tensor<?x4xf32> attributes {pir.collective =
func.func @main(%x: tensor<?x8xf32>) -> tensor<?x4xf32> {
  %up = pd.parameter "up" : tensor<8x32xf32>
  %down = pd.parameter "down" : tensor<32x4xf32>
  %0 = dist.shard_tensor %up {dist_attr = #dist.tensor<#first, [-1, 0]>} : tensor<8x32xf32> -> tensor<8x32xf32>
  %1 = dist.shard_tensor %down {dist_attr = #dist.tensor<#second, [0, -1]>} : tensor<32x4xf32> -> tensor<32x4xf32>
  %2 = pd.matmul %x, %0 : tensor<?x8xf32>, tensor<8x32xf32> -> tensor<?x32xf32>
  %3 = pd.matmul %2, %1 : tensor<?x32xf32>, tensor<32x4xf32> -> tensor<?x4xf32>
  return %3 : tensor<?x4xf32>
}
