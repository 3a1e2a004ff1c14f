// RUN: pir-opt %s --split-input-file --linalg-pipeline=backend=gpu --cuda-schedule \
// RUN:   --host-place-copies %round_trip | FileCheck %s --implicit-check-not=alloc_tensor

// One copy serves both readers on the CPU, and the input that only the CPU reads gets none.
// CHECK-LABEL: func.func @main
//       CHECK: %[[X:.*]] = bufferization.alloc_tensor() copy(%arg0) {memory_space = "gpu"}
//       CHECK: %[[E:.*]] = call @exp_{{.*}}(%[[X]])
//  CHECK-NEXT: %[[DOWN:.*]] = bufferization.alloc_tensor() copy(%[[E]]) {memory_space = "cpu"}
//       CHECK: call @det_{{.*}}(%[[DOWN]])
//       CHECK: call @solve_{{.*}}(%[[DOWN]], %arg1)
!m = tensor<20x20xf32>
func.func @main(%x: !m, %y: !m) -> (tensor<f32>, !m) {
  %e = pd.exp %x : !m -> !m
  %d = pd.det %e : !m -> tensor<f32>
  %s = pd.solve %e, %y : !m, !m -> !m
  return %d, %s : tensor<f32>, !m
}

// -----

// What a loop computes on the GPU stays there. Only its condition comes back.
// CHECK-LABEL: func.func @main
//       CHECK: %[[X:.*]] = bufferization.alloc_tensor() copy(%arg0) {memory_space = "gpu"}
//       CHECK: scf.while (%{{.*}} = %[[X]])
//       CHECK: %[[GOES_ON:.*]] = bufferization.alloc_tensor() {{.*}}"cpu"} : tensor<i1>
//       CHECK: tensor.extract %[[GOES_ON]]
!s = tensor<f32>
func.func @main(%x: !s) -> !s {
  %r = scf.while (%a = %x) : (!s) -> !s {
    %limit = pd.full {shape = [], value = 9.0} : !s
    %is_small = pd.less_than %a, %limit : !s, !s -> tensor<i1>
    %goes_on = tensor.extract %is_small[] : tensor<i1>
    scf.condition(%goes_on) %a : !s
  } do {
  ^body(%b: !s):
    %next = pd.exp %b : !s -> !s
    scf.yield %next : !s
  }
  return %r : !s
}
