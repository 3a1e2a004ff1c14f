// RUN: pir-opt %s --split-input-file --cpu-schedule --verify-diagnostics

// expected-error @+1 {{needs the name of a CPU as pir.target}}
func.func private @f(%x: tensor<4xf32>) -> tensor<4xf32> attributes {pir.kernel, pir.target = 3} {
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{needs a pir.panel_width that is the last size of static panels}}
func.func private @f(%x: tensor<2x8xf32> {pir.panel_width = 16}) -> tensor<2x8xf32>
    attributes {pir.kernel} {
  return %x : tensor<2x8xf32>
}

// -----

func.func private @f(%x: tensor<4xf32>) -> tensor<4xf32> attributes {pir.kernel} {
  // expected-error @+1 {{has the unknown pir.boundary "tile"; there are stage and row}}
  %y = bufferization.alloc_tensor() copy(%x) {pir.boundary = "tile"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func private @f(%x: tensor<4xf32>) -> tensor<4xf32> attributes {pir.kernel} {
  // expected-error @+1 {{cannot be a pir.boundary}}
  %y = tensor.empty() {pir.boundary = "row"} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// expected-error @+1 {{needs the position of an argument of the result's shape as pir.tied}}
func.func private @f(%x: tensor<4xf32>, %y: tensor<8xf32>) -> (tensor<4xf32> {pir.tied = 1})
    attributes {pir.kernel} {
  return %x : tensor<4xf32>
}

// -----

// expected-error @+1 {{ties two results to one argument}}
func.func private @f(%x: tensor<4xf32>) -> (tensor<4xf32> {pir.tied = 0}, tensor<4xf32> {pir.tied = 0})
    attributes {pir.kernel} {
  return %x, %x : tensor<4xf32>, tensor<4xf32>
}

// -----

// expected-error @+1 {{must copy a tied argument into the buffer that it returns}}
func.func private @f(%x: tensor<4xf32>) -> (tensor<4xf32> {pir.tied = 0}) attributes {pir.kernel} {
  %y = math.exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
