!m = tensor<?x6xf32>
!rows = tensor<3x6xf32>

func.func @main(%x: !m, %rows: tensor<3xindex>)
    -> (!m, !m, tensor<?x8xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x12xf32>, !rows, !rows,
        tensor<?x2xindex>, tensor<2x?x4xf32>, !m, !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : !m

  %corner = tensor.extract_slice %x[0, 0] [2, 3] [1, 1] : !m to tensor<2x3xf32>
  %r0 = tensor.insert_slice %corner into %x[1, 2] [2, 3] [1, 1] : tensor<2x3xf32> into !m

  %integers = arith.index_cast %rows : tensor<3xindex> to tensor<3xi32>
  %floats = arith.sitofp %integers : tensor<3xi32> to tensor<3xf32>
  %r1 = tensor.insert_slice %floats into %x[0, 1] [3, 1] [2, 1] : tensor<3xf32> into !m

  %element = tensor.extract %x[%c1, %c2] : !m
  %twice = arith.addf %element, %element : f32
  %r2 = tensor.pad %x low[1, 0] high[%n, 2] {
  ^border(%i: index, %j: index):
    tensor.yield %twice : f32
  } : !m to tensor<?x8xf32>

  %rest = arith.subi %n, %c1 : index
  %r3 = tensor.extract_slice %x[1, 0] [%rest, 3] [1, 2] : !m to tensor<?x3xf32>

  %more = arith.muli %n, %c2 : index
  %shape = tensor.from_elements %more, %c3 : tensor<2xindex>
  %r4 = tensor.reshape %x(%shape) : (!m, tensor<2xindex>) -> tensor<?x3xf32>

  %r5 = tensor.concat dim(1) %x, %x : (!m, !m) -> tensor<?x12xf32>

  %r6 = tensor.generate {
  ^each(%i: index, %j: index):
    %row = tensor.extract %rows[%i] : tensor<3xindex>
    %found = tensor.extract %x[%row, %j] : !m
    tensor.yield %found : f32
  } : !rows

  %column = tensor.expand_shape %rows [[0, 1]] output_shape [3, 1] : tensor<3xindex> into tensor<3x1xindex>
  %r7 = tensor.gather %x[%column] gather_dims([0]) : (!m, tensor<3x1xindex>) -> !rows

  %r8 = tensor.generate %n {
  ^each(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    tensor.yield %sum : index
  } : tensor<?x2xindex>

  %tiles = tensor.empty(%n) : tensor<2x?x4xf32>
  %r9 = linalg.pack %x padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [4] into %tiles : !m -> tensor<2x?x4xf32>
  %e = tensor.empty(%n) : !m
  %r10 = linalg.unpack %r9 outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [4] into %e
      : tensor<2x?x4xf32> -> !m

  %r11 = linalg.softmax dimension(0) ins(%x : !m) outs(%e : !m) -> !m
  return %r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11
      : !m, !m, tensor<?x8xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x12xf32>, !rows, !rows,
        tensor<?x2xindex>, tensor<2x?x4xf32>, !m, !m
}
