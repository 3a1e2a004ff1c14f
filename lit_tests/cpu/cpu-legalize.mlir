// RUN: pir-opt %s --cpu-legalize %round_trip | FileCheck %s

// CHECK-LABEL: @calls_the_c_library
//  CHECK-NEXT: llvm.call @erff(%arg0)
//  CHECK-NEXT: llvm.call @log1p(%arg1)
func.func @calls_the_c_library(%x: f32, %y: f64) -> (f32, f64) {
  %a = math.erf %x : f32
  %b = math.log1p %y : f64
  return %a, %b : f32, f64
}

// CHECK-LABEL: @keeps_what_llvm_has_an_intrinsic_for
//  CHECK-NEXT: math.log
func.func @keeps_what_llvm_has_an_intrinsic_for(%x: f32) -> f32 {
  %r = math.log %x : f32
  return %r : f32
}

// CHECK-LABEL: @moves_only_bools_as_vectors
//  CHECK-NEXT: vector.load %arg0[%arg2] : memref<4xi1>, vector<1xi1>
//       CHECK: memref.load %arg1
func.func @moves_only_bools_as_vectors(%bits: memref<4xi1>, %bytes: memref<4xi8>, %i: index)
    -> (i1, i8) {
  %a = memref.load %bits[%i] : memref<4xi1>
  %b = memref.load %bytes[%i] : memref<4xi8>
  return %a, %b : i1, i8
}

// CHECK-LABEL: @stores_a_bool_as_a_vector
//  CHECK-NEXT: %[[LANE:.*]] = vector.broadcast %arg1 : i1 to vector<1xi1>
//  CHECK-NEXT: vector.store %[[LANE]]
func.func @stores_a_bool_as_a_vector(%bits: memref<4xi1>, %bit: i1, %i: index) {
  memref.store %bit, %bits[%i] : memref<4xi1>
  return
}

// CHECK-LABEL: @calls_the_c_library_for_each_lane
// CHECK-COUNT-2: llvm.call @expm1(
//  CHECK-NEXT: vector.from_elements
func.func @calls_the_c_library_for_each_lane(%x: vector<2xf64>) -> vector<2xf64> {
  %r = math.expm1 %x : vector<2xf64>
  return %r : vector<2xf64>
}
