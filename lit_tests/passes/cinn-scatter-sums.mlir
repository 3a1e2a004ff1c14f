// RUN: pir-opt %s --cinn-scatter-sums %round_trip | FileCheck %s

// One row of the total changes, so it is scattered. Half of the other is quicker to add in a kernel.
// CHECK-LABEL: @totals
//       CHECK: scf.while
//       CHECK: cinn.scatter {{.*}}kind = "sum"{{.*}} -> tensor<64x4xf32>
//       CHECK: cinn.pad
//  CHECK-NEXT: cinn.add {{.*}} -> tensor<2x400xf32>
func.func @totals(%long: tensor<64x4xf32>, %short: tensor<2x400xf32>, %row: tensor<1x4xf32>,
                  %half: tensor<1x400xf32>, %more: i1) -> (tensor<64x4xf32>, tensor<2x400xf32>) {
  %zero = cinn.constant {value = dense<0.0> : tensor<f32>} : tensor<f32>
  %r:2 = scf.while (%a = %long, %b = %short)
      : (tensor<64x4xf32>, tensor<2x400xf32>) -> (tensor<64x4xf32>, tensor<2x400xf32>) {
    scf.condition(%more) %a, %b : tensor<64x4xf32>, tensor<2x400xf32>
  } do {
  ^trip(%a: tensor<64x4xf32>, %b: tensor<2x400xf32>):
    %p = cinn.pad %row, %zero low [3, 0] high [60, 0] : tensor<1x4xf32>, tensor<f32> -> tensor<64x4xf32>
    %c = cinn.add %a, %p : tensor<64x4xf32>, tensor<64x4xf32> -> tensor<64x4xf32>
    %q = cinn.pad %half, %zero low [1, 0] high [0, 0] : tensor<1x400xf32>, tensor<f32> -> tensor<2x400xf32>
    %d = cinn.add %b, %q : tensor<2x400xf32>, tensor<2x400xf32> -> tensor<2x400xf32>
    scf.yield %c, %d : tensor<64x4xf32>, tensor<2x400xf32>
  }
  return %r#0, %r#1 : tensor<64x4xf32>, tensor<2x400xf32>
}
