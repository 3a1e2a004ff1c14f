// RUN: pir-opt %s --cinn-quantize='precision=int8 cpu=x86-64-v4+avx512_vnni' %round_trip | FileCheck %s
// RUN: pir-opt %s --cinn-quantize='precision=bfloat16 cpu=x86-64-v4+avx512_bf16 keep=1' \
// RUN:   | FileCheck %s --check-prefix=HALVES
// RUN: pir-opt %s --cinn-quantize='precision=int8 cpu=x86-64-v3' | FileCheck %s --check-prefix=PAIRS

// PAIRS: cinn.matmul {{.*}}small_pairs = true{{.*}} : tensor<128x256xui8>, tensor<256x256xi8>

// CHECK-LABEL: @measures_each_row
//       CHECK: cinn.reduce_max %arg0 {{.*}} -> tensor<128xf32>
//       CHECK: %[[SUMS:.*]] = cinn.matmul {{.*}}accumulator = i32{{.*}} : tensor<128x256xui8>, tensor<256x256xi8>
//       CHECK: cinn.subtract %[[SUMS]]
// HALVES-LABEL: @measures_each_row
//       HALVES: cinn.matmul {{.*}}accumulator = f32{{.*}} : tensor<128x256xbf16>, tensor<256x256xbf16>
//       HALVES: cinn.matmul {{.*}} : tensor<128x256xf32>, tensor<256x256xf32>
func.func @measures_each_row(%x: tensor<128x256xf32>) -> tensor<128x256xf32> {
  %w = pd.parameter "w" : tensor<256x256xf32>
  %y = cinn.matmul %x, %w : tensor<128x256xf32>, tensor<256x256xf32> -> tensor<128x256xf32>
  %z = cinn.matmul %y, %w : tensor<128x256xf32>, tensor<256x256xf32> -> tensor<128x256xf32>
  return %z : tensor<128x256xf32>
}

// CHECK-LABEL: @keeps_activations_and_short_sums
//   CHECK-NOT: accumulator
func.func @keeps_activations_and_short_sums(%x: tensor<256x256xf32>, %y: tensor<999x16xf32>)
    -> (tensor<256x256xf32>, tensor<999x512xf32>) {
  %w = pd.parameter "short" : tensor<16x512xf32>
  %a = cinn.matmul %x, %x : tensor<256x256xf32>, tensor<256x256xf32> -> tensor<256x256xf32>
  %b = cinn.matmul %y, %w : tensor<999x16xf32>, tensor<16x512xf32> -> tensor<999x512xf32>
  return %a, %b : tensor<256x256xf32>, tensor<999x512xf32>
}
