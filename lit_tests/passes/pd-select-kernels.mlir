// RUN: pir-opt %s --pd-select-kernels=backend=gpu %round_trip -o %t
// RUN: FileCheck %s < %t
// A second run finds nothing left to do.
// RUN: pir-opt %t --pd-select-kernels=backend=gpu | cmp - %t
// What was selected for, or exported from, a GPU can still be had on the CPU.
// RUN: pir-opt %t --pd-select-kernels \
// RUN:   | FileCheck %s --check-prefix=CPU --implicit-check-not=pd.memcpy \
// RUN:       --implicit-check-not='pir.backend = "gpu"'
// RUN: not pir-opt %s --pd-select-kernels=backend=tpu 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: unknown backend 'tpu'; there are cpu, gpu

!m = tensor<?x4x4xf32>
!v = tensor<?xf32>

// `dtype > x` and `place > x`. Only the shape of x is read, so nothing is copied.
// CHECK-LABEL: @an_attribute_wins_if_defined
//  CHECK-NEXT: pd.full {{.*}}pir.backend = "cpu", pir.dtype = "float32"
//  CHECK-NEXT: pd.full_like {{.*}}{pir.backend = "gpu", pir.dtype = "float32"}
//  CHECK-NEXT: pd.full_like {{.*}}pir.backend = "gpu", pir.dtype = "int32"
//  CHECK-NEXT: pd.full_like {{.*}}pir.backend = "cpu", pir.dtype = "float32"
//  CHECK-NEXT: %[[HOST:.*]] = pd.full_like {{.*}}pir.backend = "cpu"
//  CHECK-NEXT: pd.full_like %[[HOST]], {{.*}}pir.backend = "gpu"
//   CPU-LABEL: @an_attribute_wins_if_defined
//         CPU: pir.backend = "cpu", pir.dtype = "float32", place = "gpu"
func.func @an_attribute_wins_if_defined(%x: !v) -> (!v, tensor<?xi32>, !v) {
  %one = pd.full {shape = [1], value = 1.0, place = "cpu"} : tensor<1xf32>
  %same = pd.full_like %x, %one : !v, tensor<1xf32> -> !v
  %ints = pd.full_like %x, %one {dtype = i32} : !v, tensor<1xf32> -> tensor<?xi32>
  %host = pd.full_like %x, %one {place = "cpu"} : !v, tensor<1xf32> -> !v
  %stays = pd.full_like %host, %one : !v, tensor<1xf32> -> !v
  %back = pd.full_like %stays, %one {place = "gpu"} : !v, tensor<1xf32> -> !v
  return %same, %ints, %back : !v, tensor<?xi32>, !v
}

// One copy serves both determinants, and what follows them stays on the CPU while it can.
// CHECK-LABEL: @falls_to_the_cpu
//  CHECK-NEXT: %[[E:.*]] = pd.exp {{.*}}"gpu"
//  CHECK-NEXT: %[[DOWN:.*]] = pd.memcpy %[[E]] {dst_place_type = 0
//  CHECK-NEXT: pd.det %[[DOWN]] {pir.backend = "cpu"
//  CHECK-NEXT: pd.det %[[DOWN]] {pir.backend = "cpu"
//  CHECK-NEXT: %[[SUM:.*]] = pd.add {{.*}}"cpu"
//  CHECK-NEXT: %[[UP:.*]] = pd.memcpy %[[SUM]] {dst_place_type = 1
//  CHECK-NEXT: pd.multiply %[[UP]], %arg1 {pir.backend = "gpu"
//  CHECK-NEXT: return
func.func @falls_to_the_cpu(%x: !m, %y: !v) -> !v {
  %e = pd.exp %x : !m -> !m
  %a = pd.det %e : !m -> !v
  %b = pd.det %e : !m -> !v
  %sum = pd.add %a, %b : !v, !v -> !v
  %r = pd.multiply %sum, %y : !v, !v -> !v
  return %r : !v
}

// CHECK-LABEL: @sizes_and_weights_need_no_copy
//  CHECK-NEXT: pd.shape64 {{.*}}"cpu"
//  CHECK-NEXT: pd.reshape {{.*}}"gpu"
//  CHECK-NEXT: pd.parameter
//  CHECK-NEXT: pd.det {{.*}}"cpu"
//  CHECK-NEXT: return
func.func @sizes_and_weights_need_no_copy(%x: !m, %y: !v) -> (!m, tensor<f32>) {
  %shape = pd.shape64 %x : !m -> tensor<3xi64>
  %r = pd.reshape %y, %shape : !v, tensor<3xi64> -> !m
  %w = pd.parameter "w" : tensor<4x4xf32>
  %d = pd.det %w : tensor<4x4xf32> -> tensor<f32>
  return %r, %d : !m, tensor<f32>
}

// CHECK-LABEL: @the_host_reads_sizes_that_are_data
//  CHECK-NEXT: %[[SHAPE:.*]] = pd.memcpy %arg1 {dst_place_type = 0
//  CHECK-NEXT: pd.reshape %arg0, %[[SHAPE]] {pir.backend = "gpu"
func.func @the_host_reads_sizes_that_are_data(%x: !v, %shape: tensor<2xi64>) -> tensor<?x?xf32> {
  %r = pd.reshape %x, %shape : !v, tensor<2xi64> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @branches_agree
//   CHECK-DAG: %[[X:.*]] = pd.memcpy %arg0 {dst_place_type = 0
//   CHECK-DAG: %[[C:.*]] = pd.memcpy %arg2 {dst_place_type = 0
//       CHECK: tensor.extract %[[C]]
//       CHECK: scf.yield %arg1
//       CHECK: %[[D:.*]] = pd.det %[[X]]
//  CHECK-NEXT: %[[UP:.*]] = pd.memcpy %[[D]] {dst_place_type = 1
//  CHECK-NEXT: scf.yield %[[UP]]
func.func @branches_agree(%x: !m, %y: !v, %c: tensor<i1>) -> !v {
  %flag = tensor.extract %c[] : tensor<i1>
  %r = scf.if %flag -> !v {
    scf.yield %y : !v
  } else {
    %d = pd.det %x : !m -> !v
    scf.yield %d : !v
  }
  return %r : !v
}

// CHECK-LABEL: @layout
//  CHECK-NEXT: pd.conv2d {{.*}}pir.backend = "gpu", pir.dtype = "float16", pir.layout = "NHWC"
func.func @layout(%x: tensor<1x8x8x2xf16>, %w: tensor<4x2x1x1xf16>) -> tensor<1x8x8x4xf16> {
  %r = pd.conv2d %x, %w {data_format = "NHWC"}
      : tensor<1x8x8x2xf16>, tensor<4x2x1x1xf16> -> tensor<1x8x8x4xf16>
  return %r : tensor<1x8x8x4xf16>
}

// Primitives among the `pd` ops follow their data, and the function says what is on the CPU.
// CHECK-LABEL: @primitives
//  CHECK-SAME: pir.on_cpu = {{\[\[}}"pd.det", "the kernel 'determinant' has no GPU backend"],
//  CHECK-SAME: ["cinn.exp", "its operands are there"]]
//  CHECK-NEXT: cinn.exp {{.*}}"gpu"
//       CHECK: pd.det
//  CHECK-NEXT: cinn.exp {{.*}}"cpu"
func.func @primitives(%x: !m) -> !v {
  %e = cinn.exp %x : !m -> !m
  %d = pd.det %e : !m -> !v
  %r = cinn.exp %d : !v -> !v
  return %r : !v
}

!image = tensor<1x2x4x4xf32>
!c = tensor<2xf32>

// A convolution only has a channels-last kernel. Batch norm has both, and keeps a stated one.
// CHECK-LABEL: @the_layout_is_that_of_the_kernel
//  CHECK-NEXT: pd.conv2d {{.*}}pir.layout = "NHWC"
//  CHECK-NEXT: pd.batch_norm {{.*}}pir.layout = "NCHW"
//  CHECK-NEXT: pd.batch_norm {{.*}}pir.layout = "NHWC"
//  CHECK-NEXT: pd.relu {{.*}}pir.dtype = "float32"}
func.func @the_layout_is_that_of_the_kernel(%x: !image, %w: tensor<2x2x1x1xf32>, %c: !c) -> !image {
  %0 = pd.conv2d %x, %w {pir.layout = "NCHW"} : !image, tensor<2x2x1x1xf32> -> !image
  %1 = pd.batch_norm %0, %c, %c : !image, !c, !c -> !image
  %2 = pd.batch_norm %1, %c, %c {pir.layout = "NHWC"} : !image, !c, !c -> !image
  %3 = pd.relu %2 : !image -> !image
  return %3 : !image
}
