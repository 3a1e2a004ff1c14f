!image = tensor<?x4x?x8xf32>
!pooled = tensor<2x4x4x4xf32>

func.func @main(%x: !image, %dense: tensor<5x4x3x2xf32>, %depthwise: tensor<4x3x3xf32>,
                %grouped: tensor<2x3x2x3x3xf32>)
    -> (tensor<?x5x?x6xf32>, tensor<2x4x7x6xf32>, tensor<2x2x3x7x6xf32>, !pooled, !pooled) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !image
  %h = tensor.dim %x, %c2 : !image
  %rows = affine.apply affine_map<()[h] -> ((h - 3) floordiv 2 + 1)>()[%h]
  %z0 = tensor.splat %zero[%n, %rows] : tensor<?x5x?x6xf32>
  %r0 = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %dense : !image, tensor<5x4x3x2xf32>) outs(%z0 : tensor<?x5x?x6xf32>) -> tensor<?x5x?x6xf32>

  %z1 = arith.constant dense<0.0> : tensor<2x4x7x6xf32>
  %r1 = linalg.depthwise_conv_2d_nchw_chw ins(%x, %depthwise : !image, tensor<4x3x3xf32>)
      outs(%z1 : tensor<2x4x7x6xf32>) -> tensor<2x4x7x6xf32>

  %groups = tensor.expand_shape %x [[0], [1, 2], [3], [4]] output_shape [%n, 2, 2, %h, 8]
      : !image into tensor<?x2x2x?x8xf32>
  %z2 = arith.constant dense<0.0> : tensor<2x2x3x7x6xf32>
  %r2 = linalg.conv_2d_ngchw_gfchw ins(%groups, %grouped : tensor<?x2x2x?x8xf32>, tensor<2x3x2x3x3xf32>)
      outs(%z2 : tensor<2x2x3x7x6xf32>) -> tensor<2x2x3x7x6xf32>

  %window = tensor.empty() : tensor<2x2xf32>
  %lowest = arith.constant dense<0xFF800000> : !pooled
  %r3 = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>}
      ins(%x, %window : !image, tensor<2x2xf32>) outs(%lowest : !pooled) -> !pooled

  %e = tensor.empty(%n, %h) : tensor<?x?x8x4xf32>
  %last = linalg.transpose ins(%x : !image) outs(%e : tensor<?x?x8x4xf32>) permutation = [0, 2, 3, 1]
  %highest = arith.constant dense<0x7F800000> : !pooled
  %least = linalg.pooling_nhwc_min {strides = dense<2> : tensor<2xi64>}
      ins(%last, %window : tensor<?x?x8x4xf32>, tensor<2x2xf32>) outs(%highest : !pooled) -> !pooled
  %r4 = linalg.transpose ins(%least : !pooled) outs(%lowest : !pooled) permutation = [0, 3, 1, 2]
  return %r0, %r1, %r2, %r3, %r4
      : tensor<?x5x?x6xf32>, tensor<2x4x7x6xf32>, tensor<2x2x3x7x6xf32>, !pooled, !pooled
}
