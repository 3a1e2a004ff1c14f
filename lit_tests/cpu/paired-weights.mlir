// RUN: pir-opt %s --cpu-pack-weights=cpu=znver4 %round_trip | FileCheck %s
// RUN: pir-opt %s --cpu-pack-weights=cpu=x86-64-v4 | FileCheck %s --check-prefix=DIRECT
// RUN: pir-opt %s --cpu-pack-weights='cpu=znver4 winograd=false' | FileCheck %s --check-prefix=DIRECT

// DIRECT-NOT: cinn.paired_weights

// CHECK-LABEL: @pairs_a_large_product
//       CHECK: %[[LEVELS:.*]] = cinn.unpack {{.*}} : tensor<13x256x16xf32> -> tensor<256x200xf32>
//       CHECK: %[[W:.*]] = cinn.paired_weights %[[LEVELS]]
//  CHECK-NEXT: cinn.matmul %arg0, %[[W]]
func.func @pairs_a_large_product(%x: tensor<64x256xf32>) -> tensor<64x200xf32> {
  %w = pd.parameter "w" : tensor<256x200xf32>
  %r = cinn.matmul %x, %w : tensor<64x256xf32>, tensor<256x200xf32> -> tensor<64x200xf32>
  return %r : tensor<64x200xf32>
}

// CHECK-LABEL: @keeps_few_rows_direct
//   CHECK-NOT: cinn.paired_weights
func.func @keeps_few_rows_direct(%x: tensor<2x256xf32>) -> tensor<2x200xf32> {
  %w = pd.parameter "w" : tensor<256x200xf32>
  %r = cinn.matmul %x, %w : tensor<2x256xf32>, tensor<256x200xf32> -> tensor<2x200xf32>
  return %r : tensor<2x200xf32>
}
