// RUN: pir-opt %s --pd-select-kernels=backend=gpu --cuda-widen-late %round_trip | FileCheck %s
// RUN: pir-opt %s --cuda-widen-late | FileCheck %s --check-prefix=CPU

// CHECK-LABEL: @sinks
//       CHECK: cinn.transpose {{.*}} -> tensor<3x2xf16>
//  CHECK-NEXT: cinn.pad {{.*}} -> tensor<4x2xf16>
//  CHECK-NEXT: cinn.cast
//   CPU-LABEL: @sinks
//         CPU: cinn.cast
//    CPU-NEXT: cinn.transpose
func.func @sinks(%x: tensor<2x3xf16>) -> tensor<4x2xf32> {
  %zero = cinn.constant {value = dense<0.0> : tensor<f32>} : tensor<f32>
  %w = cinn.cast %x {dtype = f32} : tensor<2x3xf16> -> tensor<2x3xf32>
  %t = cinn.transpose %w {perm = [1, 0]} : tensor<2x3xf32> -> tensor<3x2xf32>
  %r = cinn.pad %t, %zero low [1, 0] high [0, 0] : tensor<3x2xf32>, tensor<f32> -> tensor<4x2xf32>
  return %r : tensor<4x2xf32>
}

// CHECK-LABEL: @keeps_a_padding_that_is_no_half
//       CHECK: cinn.cast
//  CHECK-NEXT: cinn.pad
func.func @keeps_a_padding_that_is_no_half(%x: tensor<3xf16>) -> tensor<4xf32> {
  %tenth = cinn.constant {value = dense<0.1> : tensor<f32>} : tensor<f32>
  %w = cinn.cast %x {dtype = f32} : tensor<3xf16> -> tensor<3xf32>
  %r = cinn.pad %w, %tenth low [1] high [0] : tensor<3xf32>, tensor<f32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
