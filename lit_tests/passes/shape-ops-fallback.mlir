// RUN: pir-opt %s --shape-ops-fallback %round_trip | FileCheck %s
// RUN: pir-opt %s --shape-ops-fallback --cinn-to-linalg | FileCheck %s --check-prefix=HOST

// CHECK-LABEL: @arithmetic_on_sizes
//   CHECK-NOT: cinn.fusion
//       CHECK: pd.cast
//       CHECK: pd.sqrt
//   CHECK-NOT: cinn.fusion
//       CHECK: pd.max
//  HOST-LABEL: @arithmetic_on_sizes
//    HOST-NOT: call
//        HOST: math.sqrt {{.*}} : f32
//    HOST-NOT: call
//        HOST: return
func.func @arithmetic_on_sizes(%x: tensor<?x?xf32>) -> tensor<f32> {
  %shape = pd.shape64 %x : tensor<?x?xf32> -> tensor<2xi64>
  %roots = cinn.fusion -> tensor<2xf32> {
    %floats = cinn.cast %shape {dtype = f32} : tensor<2xi64> -> tensor<2xf32>
    %r = cinn.sqrt %floats : tensor<2xf32> -> tensor<2xf32>
    cinn.yield %r : tensor<2xf32>
  }
  %largest = cinn.fusion -> tensor<f32> {
    %r = cinn.reduce_max %roots : tensor<2xf32> -> tensor<f32>
    cinn.yield %r : tensor<f32>
  }
  return %largest : tensor<f32>
}

// CHECK-LABEL: @arithmetic_on_data
//  CHECK-NEXT: cinn.fusion
//  HOST-LABEL: @arithmetic_on_data
//   HOST-NEXT: call
func.func @arithmetic_on_data(%x: tensor<2xi64>) -> tensor<2xi64> {
  %f = cinn.fusion -> tensor<2xi64> {
    %r = cinn.add %x, %x : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
    cinn.yield %r : tensor<2xi64>
  }
  return %f : tensor<2xi64>
}

// CHECK-LABEL: @too_many_numbers
//       CHECK: cinn.fusion
func.func @too_many_numbers(%n: index) -> tensor<10xi64> {
  %size = cinn.from_sizes values [%n] {shape = []} : tensor<i64>
  %f = cinn.fusion -> tensor<10xi64> {
    %r = cinn.broadcast %size shape [10] {axes = []} : tensor<i64> -> tensor<10xi64>
    cinn.yield %r : tensor<10xi64>
  }
  return %f : tensor<10xi64>
}
