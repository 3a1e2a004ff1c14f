// RUN: pir-opt %s --pd-to-cinn | FileCheck %s

// Complex types remain only at the two ends, and the parts are interleaved once.
// CHECK-LABEL: @parts_stay_apart
//       CHECK: cinn.as_real
//   CHECK-NOT: cinn.as_complex
//       CHECK: cinn.transpose
//       CHECK: cinn.concat
//  CHECK-NEXT: %[[OUT:[a-z0-9]+]] = cinn.as_complex
//  CHECK-NEXT: return %[[OUT]]
func.func @parts_stay_apart(%x: tensor<?x4xcomplex<f32>>) -> tensor<4x?xcomplex<f32>> {
  %square = pd.multiply %x, %x : tensor<?x4xcomplex<f32>>, tensor<?x4xcomplex<f32>> -> tensor<?x4xcomplex<f32>>
  %r = pd.transpose %square {perm = [1, 0]} : tensor<?x4xcomplex<f32>> -> tensor<4x?xcomplex<f32>>
  return %r : tensor<4x?xcomplex<f32>>
}
