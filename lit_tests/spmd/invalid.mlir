// RUN: pir-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a mesh of shape [2, 2] needs 4 process ids, not 3}}
#bad = #dist.mesh<[2, 2], [0, 1, 2], ["x", "y"]>

// -----
// expected-error @+1 {{the process id 1 is in the mesh twice}}
#bad = #dist.mesh<[2], [1, 1], ["x"]>

// -----
// expected-error @+1 {{the process id -1 is not in [0, 1048576)}}
#bad = #dist.mesh<[2], [0, -1], ["x"]>

// -----
// expected-error @+1 {{a mesh needs positive sizes, and at most 1048576 ranks}}
#bad = #dist.mesh<[-1, -2], [0, 1], ["x", "y"]>

// -----
// expected-error @+1 {{a mesh needs a distinct name for each of its 2 axes}}
#bad = #dist.mesh<[1, 2], [0, 1], ["x", "x"]>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
// expected-error @+1 {{a mesh of shape [2] has no axis 1}}
#bad = #dist.tensor<#mesh, [1]>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
// expected-error @+1 {{axis 0 of the mesh is used twice}}
#bad = #dist.tensor<#mesh, [0, 0]>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
// expected-error @+1 {{axis 0 of the mesh is used twice}}
#bad = #dist.tensor<#mesh, [0], partial "sum" [0]>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
// expected-error @+1 {{unknown reduction "median"; there are sum, max, min, prod, avg, any, all}}
#bad = #dist.tensor<#mesh, [], partial "median" [0]>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
// expected-error @+1 {{an op's operands and results must lie on its own mesh}}
#bad = #dist.op<#dist.mesh<[1], [0], ["x"]>, [] -> [<#mesh, []>]>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
// expected-error @+1 {{a tensor of rank 2 cannot have the dims_mapping [0]}}
!bad = tensor<4x4xf32, #dist.tensor<#mesh, [0]>>

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{has a dims_mapping of 2 axes for float32[4]}}
  %0 = dist.shard_tensor %x {dist_attr = #dist.tensor<#mesh, [0, -1]>} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{has a dist_attr that differs from its type's}}
  %0 = dist.reshard %x {dist_attr = #dist.tensor<#mesh, [0]>} : tensor<4xf32> -> tensor<4xf32, #dist.tensor<#mesh, [-1]>>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{cannot leave a partial 'any' of float32}}
  %0 = dist.reshard %x {dist_attr = #dist.tensor<#mesh, [-1], partial "any" [0]>} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{has the result type tensor<4xf32>, expected tensor<2xf32>}}
  %0 = dist.dtensor_to_local %x {dist_attr = #dist.tensor<#mesh, [0]>} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{the operand and a block differ along axis 0: 4 and 5}}
  %0 = dist.dtensor_from_local %x shape [9] {dist_attr = #dist.tensor<#mesh, [0]>} : tensor<4xf32> -> tensor<9xf32>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs distinct axes below 1, not [1]}}
  %0 = dist.all_reduce %x {mesh = #mesh, axes = [1]} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf16>) {
  // expected-error @+1 {{cannot reduce float16; cast it to float32}}
  %0 = dist.all_reduce %x {mesh = #mesh, axes = [0]} : tensor<4xf16> -> tensor<4xf16>
  return
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{has 4 parts for 2 ranks}}
  %0 = dist.all_to_all %x {mesh = #mesh, axes = [0]} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

// expected-error @below {{a mesh has at most 8 axes}}
#bad = #dist.mesh<[1, 1, 1, 1, 1, 1, 1, 1, 1], [0], ["a", "b", "c", "d", "e", "f", "g", "h", "i"]>

// -----

#mesh = #dist.mesh<[1, 2], [0, 1], ["x", "y"]>
// expected-error @below {{a partial tensor needs a reduction, and axes of the mesh in order}}
#bad = #dist.tensor<#mesh, [], partial "sum" [1, 0]>

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{cannot take 'avg'}}
  %0 = dist.all_reduce %x {mesh = #mesh, axes = [0], reduction = "avg"} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xi1>) {
  // expected-error @below {{reduces bools by 'max' or 'min'}}
  %0 = dist.all_reduce %x {mesh = #mesh, axes = [0]} : tensor<4xi1> -> tensor<4xi1>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<f32>) {
  // expected-error @below {{needs a first axis}}
  %0 = dist.reduce_scatter %x {mesh = #mesh, axes = [0]} : tensor<f32> -> tensor<f32>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{needs an axis of the mesh}}
  %0 = dist.all_reduce %x {mesh = #mesh, axes = []} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{has an op_dist_attr for 1 operand(s), but has 2}}
  %0 = cinn.add %x, %x {op_dist_attr = #dist.op<#mesh, [#split] -> [#split]>}
      : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{has an op_dist_attr for 0 result(s), but has 1}}
  %0 = pd.exp %x {op_dist_attr = #dist.op<#mesh, [#split] -> []>} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>
func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @below {{has an op_dist_attr that gives operand 0 the rank 1, not 2}}
  %0 = cinn.exp %x {op_dist_attr = #dist.op<#mesh, [#split] -> [#split]>}
      : tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>
func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{has an op_dist_attr that differs from its result's type}}
  %0 = cinn.exp %x {op_dist_attr = #dist.op<#mesh, [#split] -> [#split]>}
      : tensor<4xf32> -> tensor<4xf32, #dist.tensor<#mesh, [-1]>>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{expected a #dist.op, not "split"}}
  %0 = cinn.exp %x {op_dist_attr = "split"} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{expected a #dist.mesh, not [0, 1]}}
  scf.if %c {
  } {dist.mesh = [0, 1]}
  return
}

// -----

// expected-error @below {{needs a positive number as dist.ranks}}
func.func @f() attributes {dist.ranks = 0} {
  return
}

// -----

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
func.func @f() {
  // expected-error @below {{needs an axis of its mesh as dist.axis}}
  %0 = pd.parameter "coordinate" {dist.mesh = #mesh, dist.axis = 1} : tensor<i64>
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs a distributed type as dist.whole}}
  %0 = pd.parameter "block" {dist.weight = "w", dist.whole = tensor<4xf32>} : tensor<2xf32>
  return
}

// -----

// expected-error @below {{has dist.local on a function's argument, but it belongs on a function's result}}
func.func @f(%x: tensor<4xf32> {dist.local}) {
  return
}
