// RUN: pir-opt %s --pd-select-kernels=backend=gpu --cuda-narrow-products=precision=float16 \
// RUN:   %round_trip | FileCheck %s
// RUN: pir-opt %s --cuda-narrow-products=precision=float16 | FileCheck %s --check-prefix=CPU

// CPU-NOT: f16

// CHECK-LABEL: @rounds_above_views
//       CHECK: cinn.transpose {{.*}} -> tensor<32x8xf16>
//  CHECK-NEXT: cinn.matmul {{.*}}accumulator = f32
func.func @rounds_above_views(%x: tensor<8x32xf32>) -> tensor<8x8xf32> {
  %t = cinn.transpose %x {perm = [1, 0]} : tensor<8x32xf32> -> tensor<32x8xf32>
  %r = cinn.matmul %x, %t : tensor<8x32xf32>, tensor<32x8xf32> -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}

// CHECK-LABEL: @rounds_only_what_is_read_of_a_cache
//       CHECK: cinn.slice {{.*}} -> tensor<32x32xf32>
//  CHECK-NEXT: cinn.cast
func.func @rounds_only_what_is_read_of_a_cache(%x: tensor<999x32xf32>) -> tensor<32x32xf32> {
  %s = cinn.slice %x starts [0, 0] shape [32, 32] {steps = [1, 1]}
      : tensor<999x32xf32> -> tensor<32x32xf32>
  %r = cinn.matmul %s, %s : tensor<32x32xf32>, tensor<32x32xf32> -> tensor<32x32xf32>
  return %r : tensor<32x32xf32>
}

// CHECK-LABEL: @keeps_a_short_sum
//   CHECK-NOT: f16
func.func @keeps_a_short_sum(%x: tensor<31x31xf32>) -> tensor<31x31xf32> {
  %r = cinn.matmul %x, %x : tensor<31x31xf32>, tensor<31x31xf32> -> tensor<31x31xf32>
  return %r : tensor<31x31xf32>
}
