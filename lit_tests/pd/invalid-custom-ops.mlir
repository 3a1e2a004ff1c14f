// C++ does not know users' ops, so the first pass that reads one checks it.
// RUN: pir-opt %s --load %S/../passes/Inputs/softer.py --pd-expand --split-input-file \
// RUN:   --verify-diagnostics

func.func @misspelt(%x: tensor<2xf32>) {
  // expected-error @below {{has the unknown attribute 'slop'; the nearest are slope}}
  %0 = "custom_op.softer"(%x) {slop = 2.0} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @kind_of_attribute(%x: tensor<2xf32>) {
  // expected-error @below {{needs a number as its 'slope', not "steep"}}
  %0 = "custom_op.softer"(%x) {slope = "steep"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @missing_attribute(%x: tensor<2xf32>) {
  // expected-error @below {{requires attribute 'times'}}
  %0 = "custom_op.repeated"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @operand_count(%x: tensor<2xf32>) {
  // expected-error @below {{has 2 operand(s), but takes (x)}}
  %0 = "custom_op.softer"(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @scalar(%x: f32) {
  // expected-error @below {{must take and give ranked tensors}}
  %0 = "custom_op.softer"(%x) : (f32) -> tensor<f32>
  return
}

// -----

func.func @result_count(%x: tensor<2xf32>) {
  // expected-error @below {{has 2 results, expected 1}}
  %0:2 = "custom_op.softer"(%x) : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  return
}

// -----

func.func @result_type(%x: tensor<2xf32>) -> tensor<2xf64> {
  // expected-error @below {{has the result type tensor<2xf64>, expected tensor<2xf32>}}
  %0 = "custom_op.softer"(%x) : (tensor<2xf32>) -> tensor<2xf64>
  return %0 : tensor<2xf64>
}
