// RUN: pir-opt %s --cpu-parallelize %round_trip | FileCheck %s

// The task has its own stack slot, and its buffer lies in scratch memory.
// CHECK-LABEL: llvm.func hidden @rows.0
//       CHECK: memref.alloca() : memref<f32>
//   CHECK-NOT: memref.alloc(
//       CHECK: scf.for
//       CHECK:   memref.store
// CHECK-LABEL: llvm.func @rows(
//   CHECK-NOT: scf.parallel
//       CHECK: llvm.mlir.addressof @rows.0
//       CHECK: llvm.call
//       CHECK: scf.if
//  CHECK-NEXT:   memref.load
llvm.func @rows(%call: !llvm.ptr, %words: !llvm.ptr) attributes {pir.plain} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %word = llvm.load %words : !llvm.ptr -> i64
  %n = arith.index_cast %word : i64 to index
  %slot = memref.alloca() : memref<f32>
  %out = memref.alloc(%n) : memref<?xf32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %own = memref.alloc(%n) : memref<?xf32>
    %x = memref.load %own[%i] : memref<?xf32>
    memref.store %x, %slot[] : memref<f32>
    memref.store %x, %out[%i] : memref<?xf32>
  }
  %first = memref.load %out[%c0] : memref<?xf32>
  llvm.return
}

// Scratch memory has one size for all iterations.
// CHECK-LABEL: @keeps_a_buffer_that_grows
//       CHECK: scf.parallel
llvm.func @keeps_a_buffer_that_grows(%call: !llvm.ptr, %words: !llvm.ptr) attributes {pir.plain} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.parallel (%i) = (%c0) to (%c9) step (%c1) {
    %own = memref.alloc(%i) : memref<?xf32>
  }
  llvm.return
}
