#rows = affine_map<(m, n, k) -> (m, k)>
#transposed = affine_map<(m, n, k) -> (n, k)>
#product = affine_map<(m, n, k) -> (m, n)>

func.func @main(%x: tensor<?x?xf32>, %w: tensor<7x6xf32>, %v: tensor<?xf32>, %b: tensor<2x6x3xf32>,
                %q: tensor<2x5x6xf32>, %bytes: tensor<4x4xi8>)
    -> (tensor<5x7xf32>, tensor<5xf32>, tensor<2x5x3xf32>, tensor<5x3xf32>, tensor<4x4xi32>, tensor<f32>) {
  %z0 = arith.constant dense<0.0> : tensor<5x7xf32>
  %r0 = linalg.matmul indexing_maps = [#rows, #transposed, #product]
      ins(%x, %w : tensor<?x?xf32>, tensor<7x6xf32>) outs(%z0 : tensor<5x7xf32>) -> tensor<5x7xf32>

  %z1 = arith.constant dense<0.0> : tensor<5xf32>
  %r1 = linalg.matvec ins(%x, %v : tensor<?x?xf32>, tensor<?xf32>) outs(%z1 : tensor<5xf32>) -> tensor<5xf32>

  %z2 = arith.constant dense<0.0> : tensor<2x5x3xf32>
  %r2 = linalg.batch_matmul ins(%q, %b : tensor<2x5x6xf32>, tensor<2x6x3xf32>)
      outs(%z2 : tensor<2x5x3xf32>) -> tensor<2x5x3xf32>

  %z3 = arith.constant dense<0.0> : tensor<5x3xf32>
  %r3 = linalg.batch_reduce_matmul ins(%q, %b : tensor<2x5x6xf32>, tensor<2x6x3xf32>)
      outs(%z3 : tensor<5x3xf32>) -> tensor<5x3xf32>

  %z4 = arith.constant dense<0> : tensor<4x4xi32>
  %left = arith.constant 3 : i32
  %right = arith.constant -2 : i32
  %r4 = linalg.quantized_matmul ins(%bytes, %bytes, %left, %right : tensor<4x4xi8>, tensor<4x4xi8>, i32, i32)
      outs(%z4 : tensor<4x4xi32>) -> tensor<4x4xi32>

  %z5 = arith.constant dense<0.0> : tensor<f32>
  %r5 = linalg.dot ins(%v, %v : tensor<?xf32>, tensor<?xf32>) outs(%z5 : tensor<f32>) -> tensor<f32>
  return %r0, %r1, %r2, %r3, %r4, %r5
      : tensor<5x7xf32>, tensor<5xf32>, tensor<2x5x3xf32>, tensor<5x3xf32>, tensor<4x4xi32>, tensor<f32>
}
