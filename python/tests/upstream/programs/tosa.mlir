!image = tensor<?x6x6x4xf32>
!pooled = tensor<?x3x3x4xf32>
!one = tensor<1xf32>

func.func @main(%x: tensor<?x6x6x3xf32>, %filter: tensor<4x3x3x3xf32>, %bias: tensor<4xf32>,
                %y: tensor<?x1x1x4xf32>) -> tensor<?x9x1xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : !one} : () -> !one
  %0 = tosa.conv2d %x, %filter, %bias, %zero, %zero
      {pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32}
      : (tensor<?x6x6x3xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>, !one, !one) -> !image
  %1 = tosa.clamp %0 {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!image) -> !image
  %2 = tosa.avg_pool2d %1, %zero, %zero
      {kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, acc_type = f32}
      : (!image, !one, !one) -> !pooled
  %3 = tosa.add %2, %y : (!pooled, tensor<?x1x1x4xf32>) -> !pooled
  %4 = tosa.sigmoid %3 : (!pooled) -> !pooled
  %shape = tosa.const_shape {values = dense<[-1, 9, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %5 = tosa.reshape %4, %shape : (!pooled, !tosa.shape<3>) -> tensor<?x9x4xf32>
  %6 = tosa.transpose %5 {perms = array<i32: 0, 2, 1>} : (tensor<?x9x4xf32>) -> tensor<?x4x9xf32>
  %7 = tosa.matmul %5, %6, %zero, %zero : (tensor<?x9x4xf32>, tensor<?x4x9xf32>, !one, !one) -> tensor<?x9x9xf32>
  %8 = tosa.reduce_max %7 {axis = 2 : i32} : (tensor<?x9x9xf32>) -> tensor<?x9x1xf32>
  return %8 : tensor<?x9x1xf32>
}
