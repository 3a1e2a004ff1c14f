// A case for each message in the rules of convolution, pooling, resizing and normalisation.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @affine_grid(%input: tensor<2x2x3xf32>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs matrices, and 4 or 5 sizes}}
  %1 = pd.affine_grid %input, %0 : tensor<2x2x3xf32>, tensor<0xi64> -> tensor<2x4x9x2xf32>
  return
}

// -----

func.func @conv2d(%input: tensor<1x8x9x3xf64>, %filter: tensor<4x3x4x4xf64>) {
  // expected-error @below {{has the unknown padding_algorithm 'FULL'}}
  %0 = pd.conv2d %input, %filter
      {data_format = "NHWC", padding_algorithm = "FULL", strides = [2, 3]}
      : tensor<1x8x9x3xf64>, tensor<4x3x4x4xf64> -> tensor<1x4x3x4xf64>
  return
}

// -----

func.func @conv2d(%input: tensor<1x8x9x3xf64>, %filter: tensor<f64>) {
  // expected-error @below {{needs an input and a filter of rank 4}}
  %0 = pd.conv2d %input, %filter
      {data_format = "NHWC", padding_algorithm = "SAME", strides = [2, 3]}
      : tensor<1x8x9x3xf64>, tensor<f64> -> tensor<1x4x3x4xf64>
  return
}

// -----

func.func @conv2d(%input: tensor<1x8x9x3xf64>, %filter: tensor<4x3x4x4xf64>) {
  // expected-error @below {{needs positive strides}}
  %0 = pd.conv2d %input, %filter
      {data_format = "NHWC", padding_algorithm = "SAME", strides = [0, 3]}
      : tensor<1x8x9x3xf64>, tensor<4x3x4x4xf64> -> tensor<1x4x3x4xf64>
  return
}

// -----

func.func @conv2d_transpose(%x: tensor<1x5x4x3xf64>, %filter: tensor<f64>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs an input and a filter of rank 4}}
  %1 = pd.conv2d_transpose %x, %filter, %0
      {data_format = "NHWC", padding_algorithm = "SAME", strides = [2, 3]}
      : tensor<1x5x4x3xf64>, tensor<f64>, tensor<0xi64> -> tensor<1x9x10x2xf64>
  return
}

// -----

func.func @conv2d_transpose(%x: tensor<1x5x4x3xf64>, %filter: tensor<3x2x3x4xf64>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs dilations, output paddings and sizes for 2 axes}}
  %1 = pd.conv2d_transpose %x, %filter, %0
      {data_format = "NHWC", dilations = [], padding_algorithm = "SAME", strides = [2, 3]}
      : tensor<1x5x4x3xf64>, tensor<3x2x3x4xf64>, tensor<0xi64> -> tensor<1x9x10x2xf64>
  return
}

// -----

func.func @conv2d_transpose(%x: tensor<1x5x4x3xf64>, %filter: tensor<3x2x3x4xf64>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs positive groups and dilations}}
  %1 = pd.conv2d_transpose %x, %filter, %0
      {data_format = "NHWC", groups = 0, padding_algorithm = "SAME", strides = [2, 3]}
      : tensor<1x5x4x3xf64>, tensor<3x2x3x4xf64>, tensor<0xi64> -> tensor<1x9x10x2xf64>
  return
}

// -----

func.func @conv2d_transpose(%x: tensor<1x5x4x3xf64>, %filter: tensor<3x2x3x4xf64>) {
  %0 = pd.full_int_array {value = [0, 0]} : tensor<2xi64>
  // expected-error @below {{the output size 0 is below 9}}
  %1 = pd.conv2d_transpose %x, %filter, %0
      {data_format = "NHWC", padding_algorithm = "SAME", strides = [2, 3]}
      : tensor<1x5x4x3xf64>, tensor<3x2x3x4xf64>, tensor<2xi64> -> tensor<1x9x10x2xf64>
  return
}

// -----

func.func @depthwise_conv2d(%input: tensor<1x4x7x8xf32>, %filter: tensor<8x1x3x3xf32>) {
  // expected-error @below {{needs 2 or 4 paddings}}
  %0 = pd.depthwise_conv2d %input, %filter {groups = 4, paddings = []}
      : tensor<1x4x7x8xf32>, tensor<8x1x3x3xf32> -> tensor<1x8x5x6xf32>
  return
}

// -----

func.func @depthwise_conv2d(%input: tensor<1x4x7x8xf32>, %filter: tensor<8x1x3x3xf32>) {
  // expected-error @below {{needs dilations for 2 axes}}
  %0 = pd.depthwise_conv2d %input, %filter {dilations = [], groups = 4}
      : tensor<1x4x7x8xf32>, tensor<8x1x3x3xf32> -> tensor<1x8x5x6xf32>
  return
}

// -----

func.func @dropout(%x: tensor<2x9xf32>) {
  %0 = pd.full {shape = [1], value = 0.25} : tensor<1xf32>
  // expected-error @below {{has the unknown mode 'other'}}
  %1 = pd.dropout %x, %0 {mode = "other"} : tensor<2x9xf32>, tensor<1xf32> -> tensor<2x9xf32>
  return
}

// -----

func.func @fold(%x: tensor<f32>) {
  // expected-error @below {{needs an input of rank 3}}
  %0 = pd.fold %x
      {dilations = [1, 2], kernel_sizes = [2, 3], output_sizes = [6, 9], paddings = [1, 2, 1, 2],
       strides = [2, 1]}
      : tensor<f32> -> tensor<2x3x6x9xf32>
  return
}

// -----

func.func @fractional_max_pool2d(%x: tensor<2x9x8x13xf32>) {
  // expected-error @below {{cannot place 0 windows of size 0}}
  %out, %mask = pd.fractional_max_pool2d %x {output_size = [0, 5], random_u = 0.3}
      : tensor<2x9x8x13xf32> -> tensor<2x9x3x5xf32>, tensor<2x9x3x5xi32>
  return
}

// -----

func.func @fractional_max_pool2d(%x: tensor<2x9x8x13xf32>) {
  // expected-error @below {{needs a random_u between 0 and 1, not 0.0}}
  %out, %mask = pd.fractional_max_pool2d %x {output_size = [3, 5]}
      : tensor<2x9x8x13xf32> -> tensor<2x9x3x5xf32>, tensor<2x9x3x5xi32>
  return
}

// -----

func.func @fractional_max_pool2d(%x: tensor<2x9x8x0xf32>) {
  // expected-error @below {{needs an axis of 5 elements, not 0}}
  %out, %mask = pd.fractional_max_pool2d %x {output_size = [3, 5], random_u = 0.3}
      : tensor<2x9x8x0xf32> -> tensor<2x9x3x5xf32>, tensor<2x9x3x5xi32>
  return
}

// -----

func.func @fractional_max_pool2d(%x: tensor<f32>) {
  // expected-error @below {{needs sizes for each axis}}
  %out, %mask = pd.fractional_max_pool2d %x {output_size = [3, 5], random_u = 0.3}
      : tensor<f32> -> tensor<2x9x3x5xf32>, tensor<2x9x3x5xi32>
  return
}

// -----

func.func @frame(%x: tensor<11x2xf32>) {
  // expected-error @below {{needs positive windows, strides and dilations}}
  %0 = pd.frame %x {axis = 0, frame_length = 0, hop_length = 3}
      : tensor<11x2xf32> -> tensor<3x4x2xf32>
  return
}

// -----

func.func @frame(%x: tensor<f32>) {
  // expected-error @below {{needs the axis 0 or -1}}
  %0 = pd.frame %x {axis = 0, frame_length = 4, hop_length = 3} : tensor<f32> -> tensor<3x4x2xf32>
  return
}

// -----

func.func @frame(%x: tensor<2xf32>) {
  // expected-error @below {{the padded size 2 is smaller than the window, 4}}
  %0 = pd.frame %x {axis = 0, frame_length = 4, hop_length = 3} : tensor<2xf32> -> tensor<3x4x2xf32>
  return
}

// -----

func.func @grid_sample(%x: tensor<3x3x5x6xf64>, %grid: tensor<2x4x7x2xf64>) {
  // expected-error @below {{has 2 grids for 3 images}}
  %0 = pd.grid_sample %x, %grid {mode = "nearest"}
      : tensor<3x3x5x6xf64>, tensor<2x4x7x2xf64> -> tensor<2x3x4x7xf64>
  return
}

// -----

func.func @grid_sample(%x: tensor<2x3x5x6xf32>, %grid: tensor<2x4x7x2xf32>) {
  // expected-error @below {{has the unknown mode 'other'; there are bilinear, nearest}}
  %0 = pd.grid_sample %x, %grid {mode = "other"}
      : tensor<2x3x5x6xf32>, tensor<2x4x7x2xf32> -> tensor<2x3x4x7xf32>
  return
}

// -----

func.func @grid_sample(%x: tensor<2x3x5x6xf64>, %grid: tensor<2x4x7x2xf64>) {
  // expected-error @below {{has the unknown padding_mode 'other'}}
  %0 = pd.grid_sample %x, %grid {mode = "nearest", padding_mode = "other"}
      : tensor<2x3x5x6xf64>, tensor<2x4x7x2xf64> -> tensor<2x3x4x7xf64>
  return
}

// -----

func.func @grid_sample(%x: tensor<f64>, %grid: tensor<2x4x7x2xf64>) {
  // expected-error @below {{needs an input and a grid of rank 4 or 5}}
  %0 = pd.grid_sample %x, %grid {mode = "nearest"}
      : tensor<f64>, tensor<2x4x7x2xf64> -> tensor<2x3x4x7xf64>
  return
}

// -----

func.func @group_norm(%x: tensor<2x4x7xf32>) {
  // expected-error @below {{needs a positive number of groups}}
  %0 = pd.group_norm %x {groups = 0} : tensor<2x4x7xf32> -> tensor<2x4x7xf32>
  return
}

// -----

func.func @instance_norm(%x: tensor<f32>) {
  // expected-error @below {{needs a spatial axis}}
  %0 = pd.instance_norm %x : tensor<f32> -> tensor<2x3x7xf32>
  return
}

// -----

func.func @interp_antialias(%x: tensor<1x9x14x2xf32>) {
  // expected-error @below {{has the unknown interp_method 'other'; there are bilinear, bicubic}}
  %0 = pd.interp_antialias %x {data_format = "NHWC", interp_method = "other", out_h = 4, out_w = 5}
      : tensor<1x9x14x2xf32> -> tensor<1x4x5x2xf32>
  return
}

// -----

func.func @interp_antialias(%x: tensor<9x14x2xf32>) {
  // expected-error @below {{needs two spatial axes}}
  %0 = pd.interp_antialias %x
      {data_format = "NHWC", interp_method = "bicubic", out_h = 4, out_w = 5}
      : tensor<9x14x2xf32> -> tensor<1x4x5x2xf32>
  return
}

// -----

func.func @linear_interp(%x: tensor<2x3x7xf32>) {
  // expected-error @below {{cannot resize to a size of 0}}
  %0 = pd.linear_interp %x : tensor<2x3x7xf32> -> tensor<2x3x10xf32>
  return
}

// -----

func.func @linear_interp(%x: tensor<2x7x3xf64>, %scale_tensor: tensor<7xi64>) {
  // expected-error @below {{needs 1 or 1 scales}}
  %0 = pd.linear_interp %x scale_tensor(%scale_tensor)
      {align_corners = false, align_mode = 0, data_format = "NHWC", out_w = 1}
      : tensor<2x7x3xf64>, tensor<7xi64> -> tensor<2x1x3xf64>
  return
}

// -----

func.func @linear_interp(%x: tensor<2x7x3xf64>, %out_size: tensor<7xi64>) {
  // expected-error @below {{needs 1 sizes, not 7}}
  %0 = pd.linear_interp %x out_size(%out_size)
      {align_corners = false, align_mode = 0, data_format = "NHWC", out_w = 1}
      : tensor<2x7x3xf64>, tensor<7xi64> -> tensor<2x1x3xf64>
  return
}

// -----

func.func @linear_interp(%x: tensor<7x3xf64>) {
  // expected-error @below {{needs one to three spatial axes}}
  %0 = pd.linear_interp %x {align_corners = false, align_mode = 0, data_format = "NHWC", out_w = 1}
      : tensor<7x3xf64> -> tensor<2x1x3xf64>
  return
}

// -----

func.func @lp_pool2d(%x: tensor<2x9x8x13xf32>) {
  // expected-error @below {{cannot be adaptive or global}}
  %0 = pd.lp_pool2d %x
      {ceil_mode = true, global_pooling = true, kernel_size = [3, 2], paddings = [1, 0],
       strides = [2, 2]}
      : tensor<2x9x8x13xf32> -> tensor<2x9x5x7xf32>
  return
}

// -----

func.func @lp_pool2d(%x: tensor<9x8x13xf32>) {
  // expected-error @below {{needs an input of rank 4, and a norm_type other than 0}}
  %0 = pd.lp_pool2d %x {ceil_mode = true, kernel_size = [3, 2], paddings = [1, 0], strides = [2, 2]}
      : tensor<9x8x13xf32> -> tensor<2x9x5x7xf32>
  return
}

// -----

func.func @max_pool2d_with_index(%x: tensor<1x2x3x4xf32>) {
  // expected-error @below {{needs a window over two or three axes}}
  %out, %mask = pd.max_pool2d_with_index %x {kernel_size = []}
      : tensor<1x2x3x4xf32> -> tensor<1x2x2x3xf32>, tensor<1x2x2x3xi32>
  return
}

// -----

func.func @pad(%x: tensor<2x3x9xf32>) {
  %0 = pd.full {shape = [1], value = 1.0} : tensor<1xf32>
  // expected-error @below {{needs two paddings for each axis}}
  %1 = pd.pad %x, %0 {paddings = []} : tensor<2x3x9xf32>, tensor<1xf32> -> tensor<3x5x13xf32>
  return
}

// -----

func.func @pad3d(%x: tensor<1x2x0x5x3xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [6], values = [2.0, 1.0, 0.0, 3.0, 0.0, 0.0]}
      : tensor<6xi32>
  // expected-error @below {{can reflect -1 elements, not 3}}
  %1 = pd.pad3d %x, %0 {data_format = "NDHWC", mode = "reflect"}
      : tensor<1x2x0x5x3xf32>, tensor<6xi32> -> tensor<1x2x7x8x3xf32>
  return
}

// -----

func.func @pad3d(%x: tensor<1x2x4x5x3xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [6], values = [2.0, 1.0, 0.0, 3.0, 0.0, 0.0]}
      : tensor<6xi32>
  // expected-error @below {{has the unknown mode 'other'}}
  %1 = pd.pad3d %x, %0 {data_format = "NDHWC", mode = "other"}
      : tensor<1x2x4x5x3xf32>, tensor<6xi32> -> tensor<1x2x7x8x3xf32>
  return
}

// -----

func.func @pad3d(%x: tensor<2x3x3x4x5xf32>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs an input of rank 5, and 6 paddings}}
  %1 = pd.pad3d %x, %0 {mode = "reflect", pad_value = 1.0}
      : tensor<2x3x3x4x5xf32>, tensor<0xi64> -> tensor<2x3x5x7x8xf32>
  return
}

// -----

func.func @pixel_shuffle(%x: tensor<f32>) {
  // expected-error @below {{needs a channel axis, which float32[] lacks}}
  %0 = pd.pixel_shuffle %x {upscale_factor = 2} : tensor<f32> -> tensor<2x3x6x10xf32>
  return
}

// -----

func.func @pixel_unshuffle(%x: tensor<1x6x3x2xf32>) {
  // expected-error @below {{has the unknown data_format 'other'}}
  %0 = pd.pixel_unshuffle %x {data_format = "other", downscale_factor = 3}
      : tensor<1x6x3x2xf32> -> tensor<1x2x1x18xf32>
  return
}

// -----

func.func @pixel_unshuffle(%x: tensor<6x3x2xf32>) {
  // expected-error @below {{needs an input of rank 4, and a positive factor}}
  %0 = pd.pixel_unshuffle %x {data_format = "NHWC", downscale_factor = 3}
      : tensor<6x3x2xf32> -> tensor<1x2x1x18xf32>
  return
}

// -----

func.func @pool2d(%x: tensor<2x9x8x13xf32>) {
  %0 = pd.full_int_array {value = [0, 1]} : tensor<2xi64>
  // expected-error @below {{cannot pool to a size of 0}}
  %1 = pd.pool2d %x, %0 {adaptive = true, pooling_type = "avg"}
      : tensor<2x9x8x13xf32>, tensor<2xi64> -> tensor<2x9x1x1xf32>
  return
}

// -----

func.func @pool2d(%x: tensor<2x9x8x13xf32>) {
  %0 = pd.full_int_array {value = [2, 2]} : tensor<2xi64>
  // expected-error @below {{has the unknown pooling_type 'other'; there are max, avg}}
  %1 = pd.pool2d %x, %0 {ceil_mode = true, padding_algorithm = "SAME", pooling_type = "other"}
      : tensor<2x9x8x13xf32>, tensor<2xi64> -> tensor<2x9x8x13xf32>
  return
}

// -----

func.func @pool2d(%x: tensor<2x9x8x13xf32>) {
  %0 = pd.full_int_array {value = [2, 2]} : tensor<2xi64>
  // expected-error @below {{needs a window and strides for 2 axes}}
  %1 = pd.pool2d %x, %0 {ceil_mode = true, padding_algorithm = "SAME", strides = []}
      : tensor<2x9x8x13xf32>, tensor<2xi64> -> tensor<2x9x8x13xf32>
  return
}

// -----

func.func @pool2d(%x: tensor<2x9x8x13xf32>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs an input of rank 2}}
  %1 = pd.pool2d %x, %0 {ceil_mode = true, padding_algorithm = "SAME"}
      : tensor<2x9x8x13xf32>, tensor<0xi64> -> tensor<2x9x8x13xf32>
  return
}

// -----

func.func @spectral_norm(%weight: tensor<5xf32>, %u: tensor<f32>, %v: tensor<f32>) {
  // expected-error @below {{needs a matrix, and at most 256 iterations}}
  %0 = pd.spectral_norm %weight, %u, %v {power_iters = 0}
      : tensor<5xf32>, tensor<f32>, tensor<f32> -> tensor<4x5xf32>
  return
}

// -----

func.func @temporal_shift(%x: tensor<6x9x2x3xf32>) {
  // expected-error @below {{needs a shift_ratio from 0 to 0.5}}
  %0 = pd.temporal_shift %x {seg_num = 3, shift_ratio = 2.0}
      : tensor<6x9x2x3xf32> -> tensor<6x9x2x3xf32>
  return
}

// -----

func.func @unfold(%x: tensor<f32>) {
  // expected-error @below {{needs an input of rank 4}}
  %0 = pd.unfold %x
      {dilations = [1, 2], kernel_sizes = [2, 3], paddings = [1, 0, 2, 3], strides = [2, 1]}
      : tensor<f32> -> tensor<2x18x32xf32>
  return
}

// -----

func.func @unfold(%x: tensor<2x3x6x9xf32>) {
  // expected-error @below {{needs two axes, and 4 paddings}}
  %0 = pd.unfold %x {dilations = [1, 2], kernel_sizes = [2, 3], paddings = [], strides = [2, 1]}
      : tensor<2x3x6x9xf32> -> tensor<2x18x32xf32>
  return
}

// -----

func.func @unfold(%x: tensor<1x2x0x4xf32>) {
  // expected-error @below {{the padded size 0 is too small for the window, which needs 2}}
  %0 = pd.unfold %x
      {dilations = [1, 1], kernel_sizes = [3, 3], paddings = [0, 0, 0, 0], strides = [2, 2]}
      : tensor<1x2x0x4xf32> -> tensor<1x18x1xf32>
  return
}

// -----

func.func @bilinear_interp(%x: tensor<1x2x3xui8>) {
  // expected-error @below {{can only resize integers along two axes}}
  %0 = pd.bilinear_interp %x {out_w = 4} : tensor<1x2x3xui8> -> tensor<1x2x4xui8>
  return
}

// -----

func.func @dropout(%x: tensor<2xf32>, %seed: tensor<1xi32>, %p: tensor<1xf32>) {
  // expected-error @below {{cannot take its seed from a tensor}}
  %0 = pd.dropout %x, %p seed_tensor(%seed) {is_test = false}
      : tensor<2xf32>, tensor<1xi32>, tensor<1xf32> -> tensor<2xf32>
  return
}
