// Each of these parses, and is not what some pass expects.

// -----
func.func private @declared(tensor<4xf32>) -> tensor<4xf32>
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = call @declared(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  cf.br ^next(%x : tensor<4xf32>)
^next(%y: tensor<4xf32>):
  %r = pd.exp %y : tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = call @main(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
// -----
func.func @main(%x: f32, %m: memref<?xf32>, %v: vector<4xf32>) -> (f32, memref<?xf32>) {
  return %x, %m : f32, memref<?xf32>
}
// -----
func.func @main(%x: tensor<*xf32>) -> (tensor<?xf32>, index) {
  %zero = arith.constant 0 : index
  %n = tensor.dim %x, %zero : tensor<*xf32>
  %c = tensor.cast %x : tensor<*xf32> to tensor<?xf32>
  %r = pd.exp %c : tensor<?xf32> -> tensor<?xf32>
  return %r, %n : tensor<?xf32>, index
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<*xf32> {
  %r = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  return %r : tensor<*xf32>
}
// -----
func.func @main(%x: tensor<4xcomplex<f32>>, %y: tensor<4xi3>) -> tensor<4xi3> {
  return %y : tensor<4xi3>
}
// -----
func.func @main(%x: tensor<?xf32, "encoded">) -> tensor<?xf32, "encoded"> {
  %r = cinn.exp %x : tensor<?xf32, "encoded"> -> tensor<?xf32, "encoded">
  return %r : tensor<?xf32, "encoded">
}
// -----
func.func @main(%x: tensor<?xf32> {pir.shape = 3, pir.name = 4}) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
// -----
func.func @main(%x: tensor<?xf32> {pir.shape = [[], "n"]}) -> (tensor<?xf32> {pir.name = []}) {
  return %x : tensor<?xf32>
}
// -----
func.func @main(%x: tensor<4xf32>, %i: tensor<i64>) -> tensor<2xi64> {
  %k = tensor.extract %i[] : tensor<i64>
  %axis = arith.index_cast %k : i64 to index
  %n = tensor.dim %x, %axis : tensor<4xf32>
  %r = cinn.from_sizes values [%n, 1] {shape = [2]} : tensor<2xi64>
  return %r : tensor<2xi64>
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %open = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %r = scf.for %i = %zero to %one step %one iter_args(%y = %open) -> tensor<?xf32> {
    %e = cinn.exp %x : tensor<4xf32> -> tensor<?xf32>
    scf.yield %e : tensor<?xf32>
  }
  %closed = tensor.cast %r : tensor<?xf32> to tensor<4xf32>
  return %closed : tensor<4xf32>
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  cinn.fusion {
    cinn.yield
  }
  %r = cinn.fusion -> tensor<4xf32> {
    cinn.yield %x : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
// -----
func.func @main(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %r:2 = cinn.fusion -> tensor<?xf32>, index {
    %e = cinn.exp %x : tensor<?xf32> -> tensor<?xf32>
    cinn.yield %e, %n : tensor<?xf32>, index
  }
  return %r#0 : tensor<?xf32>
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = cinn.fusion -> tensor<4xf32> {
    %inner = cinn.fusion -> tensor<4xf32> {
      %e = pd.exp %x : tensor<4xf32> -> tensor<4xf32>
      cinn.yield %e : tensor<4xf32>
    }
    cinn.yield %inner : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
// -----
func.func @main(%x: tensor<4xf32>) {
  cinn.fusion {
  ^empty:
  }
  return
}
// -----
func.func @main(%x: tensor<4xf32>) {
  cinn.yield %x : tensor<4xf32>
}
// -----
func.func @main(%n: index) -> tensor<?xi64> {
  %r = cinn.iota shape [%n] {axis = 0} : tensor<?xi64>
  return %r : tensor<?xi64>
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<?x?xf32> {
  %huge = arith.constant 4611686018427387904 : index
  %n = cinn.generate_shape of [%huge] {expr = "s0 * s0"}
  %r = cinn.broadcast %x shape [%n, 4] {axes = [1]} : tensor<4xf32> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
// -----
func.func @main() -> tensor<2xf32> {
  %c = cinn.constant {value = dense<1.0> : vector<2xf32>} : tensor<2xf32>
  return %c : tensor<2xf32>
}
// -----
func.func @main() -> (tensor<2xf32>, tensor<4xf32>) {
  %a = pd.parameter "w" : tensor<2xf32>
  %b = pd.parameter "w" : tensor<4xf32>
  return %a, %b : tensor<2xf32>, tensor<4xf32>
}
// -----
func.func @main() -> (tensor<4xf32>, tensor<4xindex>) {
  %a = arith.constant sparse<[[1]], [2.0]> : tensor<4xf32>
  %b = arith.constant dense<1> : tensor<4xindex>
  return %a, %b : tensor<4xf32>, tensor<4xindex>
}
// -----
func.func private @refined(%x: tensor<4xf32>) -> tensor<?xf32> {
  %r = pd.exp %x : tensor<4xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<?xf32> {
  %r = call @refined(%x) : (tensor<4xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
// -----
%early = pd.exp %late : tensor<4xf32> -> tensor<4xf32>
%late = pd.exp %early : tensor<4xf32> -> tensor<4xf32>
module {
  func.func @main() {
    return
  }
}
// -----
func.func private @kernel(%n: index {pir.usually = "x"}, %x: tensor<?xf32>, %f: f32)
    -> tensor<?xf32> attributes {pir.kernel} {
  return %x : tensor<?xf32>
}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %n = arith.constant 1 : index
  %f = arith.constant 1.0 : f32
  %r = call @kernel(%n, %x, %f) : (index, tensor<?xf32>, f32) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
// -----
func.func private @kernel(%x: tensor<?xf32> {pir.shape = 1}) -> tensor<?xf32> attributes {pir.kernel} {
  return %x : tensor<?xf32>
}
// -----
func.func private @kernel(%x: tensor<?xf32>) -> tensor<?xf32> attributes {pir.kernel} {
  return %x : tensor<?xf32>
}
// -----
func.func private @kernel(%x: tensor<4xf32>) -> tensor<4xf32> attributes {pir.kernel} {
  cf.br ^next
^next:
  return %x : tensor<4xf32>
}
// -----
module attributes {pir.checks = 1, pir.weights = "w"} {
  func.func @main() {
    return
  }
}
// -----
llvm.func @declared() attributes {pir.plain}
// -----
llvm.func @without_arguments(%x: vector<2x4xf32>) attributes {pir.plain} {
  %buffer = memref.alloc() : memref<4xf32>
  %e = math.exp %x : vector<2x4xf32>
  llvm.return
}
// -----
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = pd.parameter "w" : tensor<4xf32>
  %r = cinn.exp %w : tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
func.func private @prepare_weights()
func.func private @exp_0()
func.func private @weight.prepared.0()
llvm.func @pir_main()
// -----
func.func @main(%x: f16, %v: vector<2x2xf32>, %t: tensor<4xf32>) -> (f16, tensor<4xf32>) {
  %a = math.erf %x : f16
  %b = math.erf %v : vector<2x2xf32>
  %c = math.erf %t : tensor<4xf32>
  return %a, %c : f16, tensor<4xf32>
}

// -----

func.func @returns_its_scalar(%x: tensor<f32>, %unused: tensor<?x0xf16>) -> tensor<f32> {
  return %x : tensor<f32>
}

// -----
func.func @main(%x: memref<4xf32>) {
  linalg.exp ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}
// -----
!encoded = tensor<4xf32, "encoded">
func.func @main(%x: !encoded) -> !encoded {
  %r = linalg.exp ins(%x : !encoded) outs(%x : !encoded) -> !encoded
  return %r : !encoded
}
// -----
func.func @main(%x: tensor<*xf32>) -> tensor<*xf32> {
  %r = tosa.exp %x : (tensor<*xf32>) -> tensor<*xf32>
  return %r : tensor<*xf32>
}
// -----
!complex = tensor<4xcomplex<f32>>
func.func @main(%x: !complex) -> !complex {
  %r = linalg.add ins(%x, %x : !complex, !complex) outs(%x : !complex) -> !complex
  return %r : !complex
}
// -----
func.func @main(%x: tensor<4xi3>) -> tensor<4xi3> {
  %r = arith.addi %x, %x : tensor<4xi3>
  return %r : tensor<4xi3>
}
