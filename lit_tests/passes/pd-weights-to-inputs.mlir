// RUN: pir-opt %s --pd-weights-to-inputs=names=w %round_trip --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK-LABEL: @main
//  CHECK-SAME: (%[[W:.*]]: tensor<2xf32> {pir.name = "w"})
//  CHECK-NEXT: %[[B:.*]] = pd.parameter "b"
//  CHECK-NEXT: return %[[W]], %[[B]], %[[W]]
func.func @main() -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %w = pd.parameter "w" : tensor<2xf32>
  %b = pd.parameter "b" : tensor<2xf32>
  %again = pd.parameter "w" : tensor<2xf32>
  return %w, %b, %again : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}

// -----

// expected-error @below {{there is no weight 'w'; the nearest are w_0}}
module {
  func.func @main() -> tensor<2xf32> {
    %w = pd.parameter "w_0" : tensor<2xf32>
    return %w : tensor<2xf32>
  }
}

// -----

// expected-error @below {{an input and a weight are both called 'w'}}
module {
  func.func @main(%x: tensor<2xf32> {pir.name = "w"}) -> tensor<2xf32> {
    %w = pd.parameter "w" : tensor<2xf32>
    return %w : tensor<2xf32>
  }
}
