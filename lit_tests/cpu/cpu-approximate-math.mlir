// RUN: pir-opt %s --cpu-approximate-math %round_trip | FileCheck %s

// CHECK-LABEL: llvm.func internal @pir.math.exp.v8f32({{.*}} attributes {always_inline
//       CHECK: llvm.intr.fmuladd
//       CHECK: llvm.func internal @pir.math.exp.v4f32
//   CHECK-NOT: llvm.func internal
// CHECK-LABEL: @shares_one_function_per_type
// CHECK-COUNT-2: llvm.call @pir.math.exp.v8f32
//  CHECK-NEXT: llvm.call @pir.math.exp.v4f32
llvm.func @shares_one_function_per_type(%x: vector<8xf32>, %y: vector<4xf32>) {
  %a = math.exp %x : vector<8xf32>
  %b = math.exp %a : vector<8xf32>
  %c = math.exp %y : vector<4xf32>
  llvm.return
}

//   CHECK-NOT: llvm.func internal
// CHECK-LABEL: @keeps_scalars_doubles_and_instructions
// CHECK-COUNT-2: math.exp
//  CHECK-NEXT: math.sqrt
llvm.func @keeps_scalars_doubles_and_instructions(%x: f32, %y: vector<4xf64>, %z: vector<4xf32>) {
  %a = math.exp %x : f32
  %b = math.exp %y : vector<4xf64>
  %c = math.sqrt %z : vector<4xf32>
  llvm.return
}
