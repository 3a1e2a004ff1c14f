// RUN: pir-opt %s --cinn-narrow-weights | FileCheck %s --check-prefixes=CHECK,AS-STORED
// RUN: pir-opt %s --cinn-narrow-weights=weights=int4 %round_trip | FileCheck %s --check-prefixes=CHECK,INT4

//    CHECK-LABEL: @halves
//      AS-STORED: cinn.dequantize {{.*}} : tensor<64x16xbf16> -> tensor<64x16xf32>
//           INT4: cinn.dequantize {{.*}} : tensor<8x16xi32>, tensor<2x16xbf16> -> tensor<64x16xf32>
func.func @halves(%x: tensor<?x64xf32>) -> tensor<?x16xf32> {
  %stored = pd.parameter "halves" : tensor<64x16xbf16>
  %w = cinn.cast %stored {dtype = f32} : tensor<64x16xbf16> -> tensor<64x16xf32>
  %y = cinn.matmul %x, %w : tensor<?x64xf32>, tensor<64x16xf32> -> tensor<?x16xf32>
  return %y : tensor<?x16xf32>
}

//    CHECK-LABEL: @floats_only_if_asked
//  AS-STORED-NOT: cinn.dequantize
//           INT4: cinn.dequantize
func.func @floats_only_if_asked(%x: tensor<?x64xf32>) -> tensor<?x16xf32> {
  %w = pd.parameter "floats" : tensor<64x16xf32>
  %y = cinn.matmul %x, %w : tensor<?x64xf32>, tensor<64x16xf32> -> tensor<?x16xf32>
  return %y : tensor<?x16xf32>
}
