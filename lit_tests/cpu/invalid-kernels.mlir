// A pass checks each kernel's contract before it reads the kernel.
// RUN: pir-opt %s --cpu-bind-buffers --split-input-file --verify-diagnostics

// expected-error @below {{needs a string as pir.operations}}
func.func private @kernel()
    attributes {pir.kernel, pir.operations = 3} {
  return
}

// -----

// expected-error @below {{needs a kernel of one block}}
func.func private @kernel()
    attributes {pir.kernel} {
  cf.br ^next
^next:
  return
}

// -----

// expected-error @below {{needs a kernel that takes tensors, then sizes, and gives tensors}}
func.func private @kernel(%n: index, %x: tensor<4xf32>)
    attributes {pir.kernel} {
  return
}

// -----

// expected-error @below {{needs a pir.shape that fits the kernel's tensor<?xf32>}}
func.func private @kernel(%x: tensor<?xf32>)
    attributes {pir.kernel} {
  return
}

// -----

// expected-error @below {{needs the position of a size as pir.usually}}
func.func private @kernel(%n: index {pir.usually = 1})
    attributes {pir.kernel} {
  return
}

// -----

// expected-error @below {{needs a pir.panel_width that is the last size of static panels, not tensor<2x4x8xf32>}}
func.func private @kernel(%w: tensor<2x4x8xf32> {pir.panel_width = 16})
    attributes {pir.kernel} {
  return
}

// -----

// expected-error @below {{@kernel was selected for the gpu; run --cuda-schedule first}}
func.func private @kernel()
    attributes {pir.kernel, pir.backend = "gpu"} {
  return
}

// -----

func.func private @kernel() attributes {pir.kernel} {
  // expected-error @below {{cannot be a pir.boundary; only a bufferization.alloc_tensor that copies can}}
  %0 = tensor.empty() {pir.boundary = "stage"} : tensor<4xf32>
  return
}

// -----

func.func private @kernel(%x: tensor<4xf32>) attributes {pir.kernel} {
  // expected-error @below {{has the unknown pir.boundary "tile"; there are stage and row}}
  %0 = bufferization.alloc_tensor() copy(%x) {pir.boundary = "tile"} : tensor<4xf32>
  return
}
