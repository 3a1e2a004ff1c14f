// The test puts the bytes of the weight and of the bias in place of their names.
!out = tensor<?x80xf32>

func.func @forward(%x: tensor<?x16xf32>) -> !out {
  %w = arith.constant dense_resource<weight> : tensor<16x80xf32>
  %b = arith.constant dense<"0xBIAS"> : tensor<80xf32>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x16xf32>
  %e = tensor.empty(%n) : !out
  %biases = linalg.broadcast ins(%b : tensor<80xf32>) outs(%e : !out) dimensions = [0]
  %sum = linalg.matmul ins(%x, %w : tensor<?x16xf32>, tensor<16x80xf32>) outs(%biases : !out) -> !out
  %zeros = linalg.fill ins(%zero : f32) outs(%e : !out) -> !out
  %y = arith.maximumf %sum, %zeros : !out
  return %y : !out
}

{-# dialect_resources: { builtin: { weight: "0x04000000WEIGHT" } } #-}
