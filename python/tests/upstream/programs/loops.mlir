!m = tensor<?x4xf32>

func.func private @shifted(%x: f32, %by: f32) -> f32 {
  %sum = arith.addf %x, %by : f32
  return %sum : f32
}

func.func @main(%x: !m, %w: tensor<4x4xf32>, %steps: tensor<i64>) -> (!m, !m, tensor<?xf32>, tensor<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : !m
  %count = tensor.extract %steps[] : tensor<i64>
  %stop = arith.index_cast %count : i64 to index

  // Whole tensors, with pd and linalg in one body.
  %state:2 = scf.for %i = %c0 to %stop step %c1 iter_args(%h = %x, %shift = %zero) -> (!m, f32) {
    %zeros = tensor.splat %zero[%n] : !m
    %product = linalg.matmul ins(%h, %w : !m, tensor<4x4xf32>) outs(%zeros : !m) -> !m
    %active = pd.tanh %product : !m -> !m
    %next = linalg.map ins(%active : !m) outs(%zeros : !m) (%a: f32, %unused: f32) {
      %b = func.call @shifted(%a, %shift) : (f32, f32) -> f32
      linalg.yield %b : f32
    }
    %larger = arith.addf %shift, %one : f32
    scf.yield %next, %larger : !m, f32
  }

  // Tiles, as upstream's tiling leaves them.
  %e = tensor.empty(%n) : !m
  %tiled = scf.forall (%row, %column) = (0, 0) to (%n, 4) step (4, 2) shared_outs(%out = %e) -> !m {
    %rows = affine.min affine_map<(i)[n] -> (4, n - i)>(%row)[%n]
    %tile = tensor.extract_slice %x[%row, %column] [%rows, 2] [1, 1] : !m to tensor<?x2xf32>
    %power = math.exp %tile : tensor<?x2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %power into %out[%row, %column] [%rows, 2] [1, 1] : tensor<?x2xf32> into !m
    }
  }

  // Single elements.
  %line = tensor.empty(%n) : tensor<?xf32>
  %scan:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sums = %line, %sum = %zero) -> (tensor<?xf32>, f32) {
    %element = tensor.extract %x[%i, %c0] : !m
    %total = arith.addf %sum, %element : f32
    %stored = tensor.insert %total into %sums[%i] : tensor<?xf32>
    scf.yield %stored, %total : tensor<?xf32>, f32
  }
  %last = tensor.from_elements %scan#1 : tensor<f32>
  return %state#0, %tiled, %scan#0, %last : !m, !m, tensor<?xf32>, tensor<f32>
}
