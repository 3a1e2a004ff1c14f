// RUN: pir-opt %s --split-input-file --cuda-schedule %round_trip | FileCheck %s

// A block runs each row, and its buffer lies in shared memory. Threads read what others wrote, so
// the result must not be `noalias`.
// CHECK-LABEL: gpu.func @loop0_reversed(
//  CHECK-SAME:   !llvm.ptr<1> {llvm.noalias, llvm.readonly, pir.bytes = "2400"}
//  CHECK-SAME:   !llvm.ptr<1> {pir.bytes = "2400"}
//  CHECK-SAME:   pir.shared_bytes = 1200
//       CHECK: scf.for {{.*}} : i32 {
//       CHECK:   llvm.store {{.*}} !llvm.ptr<3>
//  CHECK-NEXT: }
//  CHECK-NEXT: gpu.barrier
//       CHECK: llvm.load {{.*}} !llvm.ptr<3>
//  CHECK-NEXT: gpu.barrier
//       CHECK: scf.if
//  CHECK-NEXT:   llvm.store {{.*}} !llvm.ptr<3>
//  CHECK-NEXT: }
//  CHECK-NEXT: gpu.barrier
// CHECK-LABEL: llvm.func hidden @reversed.launch
!x = tensor<2x300xf32>
func.func private @reversed(%x: !x) -> !x attributes {pir.backend = "gpu", pir.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c299 = arith.constant 299 : index
  %c300 = arith.constant 300 : index
  %out = memref.alloc() : memref<2x300xf32>
  scf.parallel (%row) = (%c0) to (%c2) step (%c1) {
    %own = memref.alloc() : memref<300xf32>
    scf.parallel (%i) = (%c0) to (%c300) step (%c1) {
      %e = tensor.extract %x[%row, %i] : !x
      memref.store %e, %own[%i] : memref<300xf32>
    }
    %first = memref.load %own[%c0] : memref<300xf32>
    memref.store %first, %own[%c1] : memref<300xf32>
    scf.parallel (%i) = (%c0) to (%c300) step (%c1) {
      %j = arith.subi %c299, %i : index
      %e = memref.load %own[%j] : memref<300xf32>
      memref.store %e, %out[%row, %i] : memref<2x300xf32>
    }
  }
  %r = bufferization.to_tensor %out restrict : memref<2x300xf32> to !x
  return %r : !x
}

// -----

// The launcher cannot read the GPU's memory.
// CHECK-LABEL: func.func private @reads_between_launches
//  CHECK-SAME: pir.reason = "{{.*}} tensor.extract among its parallel loops"
!x = tensor<9xi32>
func.func private @reads_between_launches(%x: !x) -> !x
    attributes {pir.backend = "gpu", pir.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %out = memref.alloc() : memref<9xi32>
  %first = tensor.extract %x[%c0] : !x
  scf.parallel (%i) = (%c0) to (%c9) step (%c1) {
    memref.store %first, %out[%i] : memref<9xi32>
  }
  %r = bufferization.to_tensor %out restrict : memref<9xi32> to !x
  return %r : !x
}

// -----

// Each thread has its own variables, so none can carry a value out of a loop that threads share.
// CHECK-LABEL: func.func private @shares_a_variable
//  CHECK-SAME: pir.reason = "{{.*}} memref.alloca among its parallel loops"
!x = tensor<9xi32>
func.func private @shares_a_variable(%x: !x) -> !x attributes {pir.backend = "gpu", pir.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %slot = memref.alloca() : memref<i32>
  %out = memref.alloc() : memref<9xi32>
  scf.parallel (%i) = (%c0) to (%c9) step (%c1) {
    scf.parallel (%j) = (%c0) to (%c1) step (%c1) {
      %e = tensor.extract %x[%i] : !x
      memref.store %e, %slot[] : memref<i32>
    }
    %kept = memref.load %slot[] : memref<i32>
    memref.store %kept, %out[%i] : memref<9xi32>
  }
  %r = bufferization.to_tensor %out restrict : memref<9xi32> to !x
  return %r : !x
}

// -----

// The host function gives a tied result the argument's elements, so no kernel copies them.
//   CHECK-NOT: gpu.func @map
// CHECK-LABEL: gpu.func @loop0_clears_the_start(
//   CHECK-NOT: gpu.func
!x = tensor<900xi32>
func.func private @clears_the_start(%x: !x) -> (!x {pir.tied = 0})
    attributes {pir.backend = "gpu", pir.kernel} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %zero = arith.constant 0 : i32
  %out = memref.alloc() : memref<900xi32>
  bufferization.materialize_in_destination %x in writable %out : (!x, memref<900xi32>) -> ()
  scf.parallel (%i) = (%c0) to (%c9) step (%c1) {
    memref.store %zero, %out[%i] : memref<900xi32>
  }
  %r = bufferization.to_tensor %out restrict : memref<900xi32> to !x
  return %r : !x
}
