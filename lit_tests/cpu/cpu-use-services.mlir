// RUN: pir-opt %s --cpu-use-services %round_trip | FileCheck %s

//       CHECK: module attributes {pir.checks = ["it went wrong"]}
// CHECK-LABEL: @allocates_and_releases
//   CHECK-NOT: memref.alloc
//       CHECK: %[[MEMORY:.*]] = llvm.call {{.*}} -> !llvm.ptr
//       CHECK: scf.if
//  CHECK-NEXT:   linalg.fill
//  CHECK-NEXT: }
//       CHECK: llvm.call %{{.*}}(%arg0, %[[MEMORY]])
llvm.func @allocates_and_releases(%call: !llvm.ptr, %words: !llvm.ptr) attributes {pir.plain} {
  %zero = arith.constant 0.0 : f32
  %buffer = memref.alloc() : memref<4xf32>
  linalg.fill ins(%zero : f32) outs(%buffer : memref<4xf32>)
  llvm.return
}

// CHECK-LABEL: @reports_a_failure
//   CHECK-NOT: cf.assert
//       CHECK: scf.if
//       CHECK: llvm.call
llvm.func @reports_a_failure(%call: !llvm.ptr, %words: !llvm.ptr) attributes {pir.plain} {
  %holds = llvm.load %words : !llvm.ptr -> i1
  cf.assert %holds, "it went wrong"
  llvm.return
}

// CHECK-LABEL: @not_plain
//  CHECK-NEXT: memref.alloc
llvm.func @not_plain(%call: !llvm.ptr, %words: !llvm.ptr) {
  %buffer = memref.alloc() : memref<4xf32>
  llvm.return
}

// Upstream would lower the copy to a call of its own runtime library.
// CHECK-LABEL: @copies_in_linalg
//   CHECK-NOT: memref.copy
//       CHECK: linalg.copy
llvm.func @copies_in_linalg(%call: !llvm.ptr, %words: !llvm.ptr) attributes {pir.plain} {
  %from = memref.alloca() : memref<4xf32>
  %to = memref.alloca() : memref<4xf32>
  memref.copy %from, %to : memref<4xf32> to memref<4xf32>
  llvm.return
}
