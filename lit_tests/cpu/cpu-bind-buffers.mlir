// RUN: pir-opt %s --cpu-bind-buffers %round_trip | FileCheck %s

// CHECK-LABEL: llvm.func hidden @kernel.launch(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
//       CHECK: %[[X:.*]] = bufferization.to_tensor {{.*}} restrict
//       CHECK: %[[EXP:.*]] = math.exp %[[X]]
//       CHECK: bufferization.materialize_in_destination %[[EXP]]
//       CHECK: func.func private @kernel({{.*}} attributes {pir.kernel}{{$}}
func.func private @kernel(%x: tensor<?xf32> {pir.shape = ["s0"]}, %n: index)
    -> (tensor<?xf32> {pir.shape = ["s0"]}) attributes {pir.kernel} {
  %r = math.exp %x : tensor<?xf32>
  return %r : tensor<?xf32>
}

//  CHECK-NEXT: func.func @no_kernel
//  CHECK-NEXT: return %arg0
func.func @no_kernel(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
