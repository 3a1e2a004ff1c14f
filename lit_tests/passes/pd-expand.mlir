// RUN: pir-opt %s --load %S/Inputs/softer.py --pd-expand %round_trip | FileCheck %s
// RUN: pir-opt %s --load %S/Inputs/softer.py --pd-expand=gradients | FileCheck %s --check-prefix=ALL
// RUN: not pir-opt %s --pd-expand 2>&1 | FileCheck %s --check-prefix=UNKNOWN

//      CHECK: pd.full {{.*}}value = 2.0
// CHECK-NEXT: pd.scale
// CHECK-NEXT: pd.tanh
// CHECK-NEXT: pd.relu_grad
//        ALL: pd.greater_than
//    ALL-NOT: pd.relu_grad
//    UNKNOWN: pd-expand.mlir:[[@LINE+2]]:8: error: 'custom_op.softer' op is not defined
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = "custom_op.softer"(%x) {slope = 2.0} : (tensor<?xf32>) -> tensor<?xf32>
  %g = pd.relu_grad %y, %y : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  return %g : tensor<?xf32>
}

// CHECK-LABEL: @a_body_in_linalg_becomes_primitives
//  CHECK-NEXT: %[[ROOT:.*]] = cinn.sqrt %arg0 : tensor<4xf32> -> tensor<4xf32>
//  CHECK-NEXT: return %[[ROOT]]
func.func @a_body_in_linalg_becomes_primitives(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "custom_op.root"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
