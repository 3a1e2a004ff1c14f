// The attributes beside an op's own: a misspelt or misplaced one must not be ignored.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @misspelt(%x: tensor<2x3xf32>) {
  // expected-error @below {{has the unknown attribute 'axes'; the nearest are axis}}
  %0 = pd.softmax %x {axes = 0} : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

// Paddle lets the run give the axis, so it is an operand.
func.func @mutable(%x: tensor<2x3xf32>, %axis: tensor<1xi64>) {
  // expected-error @below {{has the unknown attribute 'axis'}}
  %0 = pd.cumsum %x, %axis {axis = 0} : tensor<2x3xf32>, tensor<1xi64> -> tensor<2x3xf32>
  return
}

// -----

func.func @on_a_primitive(%x: tensor<2x3xf32>) {
  // expected-error @below {{has the unknown attribute 'axes'; the nearest are axis}}
  %0 = cinn.reduce_sum %x {axes = [0]} : tensor<2x3xf32> -> tensor<f32>
  return
}

// -----

func.func @on_a_parameter() {
  // expected-error @below {{has the unknown attribute 'trainable'}}
  %0 = pd.parameter "w" {trainable} : tensor<2xf32>
  return
}

// -----

func.func @on_a_fusion() {
  // expected-error @below {{has the unknown attribute 'backend'}}
  cinn.fusion attributes {backend = "gpu"} {
    cinn.yield
  }
  return
}

// -----

func.func @with_our_prefix(%x: tensor<2xf32>) {
  // expected-error @below {{has the unknown attribute 'pir.bakend'; the nearest are pir.backend}}
  %0 = pd.exp %x {pir.bakend = "gpu"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @with_the_dialects_prefix(%x: tensor<2xf32>) {
  // expected-error @below {{has the unknown attribute 'pd.axis'}}
  %0 = pd.softmax %x {pd.axis = 0} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

// Another prefix is the user's own business.
func.func @with_another_prefix(%x: tensor<2xf32> {my.note}) {
  %0 = pd.exp %x {my.note = "checked"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @backend(%x: tensor<2xf32>) {
  // expected-error @below {{has the unknown backend "tpu"; there are cpu, gpu}}
  %0 = pd.exp %x {pir.backend = "tpu"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

// expected-error @below {{has the unknown backend "tpu"}}
func.func private @backend_of_a_kernel() attributes {pir.backend = "tpu"}

// -----

func.func @kind_of_value(%x: tensor<2xf32>) {
  // expected-error @below {{has pir.backend = 1 : i64, which is no StringAttr}}
  %0 = cinn.exp %x {pir.backend = 1} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @unknown_dtype(%x: tensor<2xf32>) {
  // expected-error @below {{has pir.dtype = "f32", which is no dtype}}
  %0 = pd.exp %x {pir.dtype = "f32"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @other_dtype(%x: tensor<2xf32>) {
  // expected-error @below {{has the pir.dtype 'float16', but its arguments select 'float32'}}
  %0 = pd.exp %x {pir.dtype = "float16"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @unknown_layout(%x: tensor<1x2x3x3xf32>) {
  // expected-error @below {{has the unknown pir.layout 'CHWN'}}
  %0 = pd.lrn %x {pir.layout = "CHWN"} : tensor<1x2x3x3xf32> -> tensor<1x2x3x3xf32>
  return
}

// -----

func.func @layout_without_channels(%x: tensor<2xf32>) {
  // expected-error @below {{has a pir.layout, but no data format}}
  %0 = pd.exp %x {pir.layout = "NHWC"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

// expected-error @below {{has the unknown attribute 'pir.nmae'; the nearest are pir.name}}
func.func @on_an_argument(%x: tensor<2xf32> {pir.nmae = "x"}) {
  return
}

// -----

func.func @misplaced(%x: tensor<2xf32>) {
  // expected-error @below {{has pir.name on an op, but it belongs on a function's argument or a function's result}}
  %0 = pd.exp %x {pir.name = "y"} : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

// expected-error @below {{has pir.shape = ["n", 4], which does not fit the type tensor<?x3xf32>}}
func.func @shape(%x: tensor<?x3xf32> {pir.shape = ["n", 4]}) {
  return
}

// -----

// expected-error @below {{needs distinct axes of tensor<?xf32> as pir.squeezed}}
func.func @squeezed(%x: tensor<?xf32>) -> (tensor<?xf32> {pir.squeezed = array<i64: 1>}) {
  return %x : tensor<?xf32>
}

// -----

// expected-error @below {{needs an op's name and a reason in each entry of pir.on_cpu}}
func.func @on_cpu() attributes {pir.on_cpu = ["pd.det"]} {
  return
}
