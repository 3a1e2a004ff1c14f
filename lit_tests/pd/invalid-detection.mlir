// A case for each message in the rules of the detection ops.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @anchor_generator(%input: tensor<2x1x4x3xf64>) {
  // expected-error @below {{needs 2 strides and 4 variances}}
  %anchors, %variances_out = pd.anchor_generator %input
      {anchor_sizes = [20.0], aspect_ratios = [0.3, 1.5], offset = 0.25, stride = [7.0, 9.0],
       variances = []}
      : tensor<2x1x4x3xf64> -> tensor<4x3x2x4xf64>, tensor<4x3x2x4xf64>
  return
}

// -----

func.func @anchor_generator(%input: tensor<f64>) {
  // expected-error @below {{needs a feature map of rank 4, not float64[]}}
  %anchors, %variances_out = pd.anchor_generator %input
      {anchor_sizes = [20.0], aspect_ratios = [0.3, 1.5], offset = 0.25, stride = [7.0, 9.0],
       variances = [1.0, 2.0, 3.0, 4.0]}
      : tensor<f64> -> tensor<4x3x2x4xf64>, tensor<4x3x2x4xf64>
  return
}

// -----

func.func @anchor_generator(%input: tensor<2x1x4x3xf64>) {
  // expected-error @below {{needs a size and an aspect ratio}}
  %anchors, %variances_out = pd.anchor_generator %input
      {anchor_sizes = [20.0], aspect_ratios = [], offset = 0.25, stride = [7.0, 9.0],
       variances = [1.0, 2.0, 3.0, 4.0]}
      : tensor<2x1x4x3xf64> -> tensor<4x3x2x4xf64>, tensor<4x3x2x4xf64>
  return
}

// -----

func.func @anchor_generator(%input: tensor<2x1x4x3xf64>) {
  // expected-error @below {{needs sizes and ratios from 1e-9 to 1e9, not 0.0}}
  %anchors, %variances_out = pd.anchor_generator %input
      {anchor_sizes = [20.0], aspect_ratios = [0.0], offset = 0.25, stride = [7.0, 9.0],
       variances = [1.0, 2.0, 3.0, 4.0]}
      : tensor<2x1x4x3xf64> -> tensor<4x3x2x4xf64>, tensor<4x3x2x4xf64>
  return
}

// -----

func.func @box_coder(%prior_box_var: tensor<3x4xf32>, %target_box: tensor<4x5x4xf32>) {
  %0 = pd.assign_value
      {dtype = f32, shape = [3, 4],
       values = [1.2426407337188721, 2.1961524486541748, 4.9508447647094727, 7.1334061622619629, 2.4852814674377441, 1.3923048973083496, 6.9016890525817871, 5.266812801361084, 0.72792208194732666, 0.58845728635787964, 5.8525338172912598, 6.4002189636230469]}
      : tensor<3x4xf32>
  // expected-error @below {{has 3 priors for 4 boxes}}
  %1 = pd.box_coder %0, %target_box prior_box_var(%prior_box_var)
      {axis = 1, box_normalized = false, code_type = "decode_center_size"}
      : tensor<3x4xf32>, tensor<3x4xf32>, tensor<4x5x4xf32> -> tensor<3x5x4xf32>
  return
}

// -----

func.func @box_coder(%prior_box: tensor<4xf64>, %target_box: tensor<4xf64>) {
  // expected-error @below {{has boxes of the wrong rank}}
  %0 = pd.box_coder %prior_box, %target_box {box_normalized = false}
      : tensor<4xf64>, tensor<4xf64> -> tensor<3x5x4xf64>
  return
}

// -----

func.func @box_coder(%prior_box: tensor<5x4xf64>) {
  %0 = pd.assign_value
      {dtype = f64, shape = [3, 4],
       values = [0.9664983122038887, 1.7081185509940469, 3.8506569263700654, 5.5482049434780913, 1.9329966244077774, 1.0829037686547602, 5.3679805194067969, 4.0964098869561836, 0.5661616032783332, 0.45768898631547472, 4.5519707791101949, 4.9779481637676097]}
      : tensor<3x4xf64>
  // expected-error @below {{has the unknown code_type 'other'}}
  %1 = pd.box_coder %prior_box, %0 {box_normalized = false, code_type = "other"}
      : tensor<5x4xf64>, tensor<3x4xf64> -> tensor<3x5x4xf64>
  return
}

// -----

func.func @box_coder(%prior_box: tensor<5x4xf64>, %target_box: tensor<3x5xf64>) {
  // expected-error @below {{needs 4 numbers for each box, not 5}}
  %0 = pd.box_coder %prior_box, %target_box {box_normalized = false}
      : tensor<5x4xf64>, tensor<3x5xf64> -> tensor<3x5x4xf64>
  return
}

// -----

func.func @box_coder(%prior_box: tensor<5x4xf64>) {
  %0 = pd.assign_value
      {dtype = f64, shape = [3, 4],
       values = [0.9664983122038887, 1.7081185509940469, 3.8506569263700654, 5.5482049434780913, 1.9329966244077774, 1.0829037686547602, 5.3679805194067969, 4.0964098869561836, 0.5661616032783332, 0.45768898631547472, 4.5519707791101949, 4.9779481637676097]}
      : tensor<3x4xf64>
  // expected-error @below {{needs 4 variances or none, not 1}}
  %1 = pd.box_coder %prior_box, %0 {box_normalized = false, variance = [0.0]}
      : tensor<5x4xf64>, tensor<3x4xf64> -> tensor<3x5x4xf64>
  return
}

// -----

func.func @box_coder(%prior_box: tensor<5x4xf64>) {
  %0 = pd.assign_value
      {dtype = f64, shape = [3, 4],
       values = [0.9664983122038887, 1.7081185509940469, 3.8506569263700654, 5.5482049434780913, 1.9329966244077774, 1.0829037686547602, 5.3679805194067969, 4.0964098869561836, 0.5661616032783332, 0.45768898631547472, 4.5519707791101949, 4.9779481637676097]}
      : tensor<3x4xf64>
  // expected-error @below {{needs the axis 0 or 1, not 2}}
  %1 = pd.box_coder %prior_box, %0 {axis = 2, box_normalized = false}
      : tensor<5x4xf64>, tensor<3x4xf64> -> tensor<3x5x4xf64>
  return
}

// -----

func.func @box_coder(%prior_box: tensor<5x4xf32>, %prior_box_var: tensor<f32>,
    %target_box: tensor<7x4xf32>) {
  // expected-error @below {{the priors and their variances differ in rank: 2 and 0}}
  %0 = pd.box_coder %prior_box, %target_box prior_box_var(%prior_box_var)
      : tensor<5x4xf32>, tensor<f32>, tensor<7x4xf32> -> tensor<7x5x4xf32>
  return
}

// -----

func.func @collect_fpn_proposals(%multi_level_rois0: tensor<7x4xf32>,
    %multi_level_rois1: tensor<5x4xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [2], values = [3.0, 4.0]} : tensor<2xi32>
  %1 = pd.assign_value {dtype = i32, shape = [2], values = [4.0, 1.0]} : tensor<2xi32>
  // expected-error @below {{needs boxes, scores and counts for each level}}
  %fpn_rois, %rois_num = pd.collect_fpn_proposals(%multi_level_rois0, %multi_level_rois1), (), (%0,
      %1)
      {post_nms_topn = 9}
      : tensor<7x4xf32>, tensor<5x4xf32>, tensor<2xi32>, tensor<2xi32> -> tensor<9x4xf32>,
        tensor<2xi32>
  return
}

// -----

func.func @collect_fpn_proposals(%multi_level_rois0: tensor<f32>,
    %multi_level_rois1: tensor<5x4xf32>, %multi_level_scores0: tensor<7x1xf32>,
    %multi_level_scores1: tensor<5x1xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [2], values = [3.0, 4.0]} : tensor<2xi32>
  %1 = pd.assign_value {dtype = i32, shape = [2], values = [4.0, 1.0]} : tensor<2xi32>
  // expected-error @below {{the given and the expected boxes differ in rank: 0 and 2}}
  %fpn_rois, %rois_num = pd.collect_fpn_proposals(%multi_level_rois0, %multi_level_rois1),
      (%multi_level_scores0, %multi_level_scores1), (%0, %1)
      {post_nms_topn = 9}
      : tensor<f32>, tensor<5x4xf32>, tensor<7x1xf32>, tensor<5x1xf32>, tensor<2xi32>, tensor<2xi32>
        -> tensor<9x4xf32>, tensor<2xi32>
  return
}

// -----

func.func @deformable_conv(%x: tensor<1x6x7x8xf64>, %offset: tensor<1x36x3x6xf64>,
    %filter: tensor<6x3x3x2xf64>) {
  // expected-error @below {{needs a positive number of deformable groups}}
  %0 = pd.deformable_conv %x, %offset, %filter
      {deformable_groups = 0, dilations = [1, 2], groups = 2, im2col_step = 1, paddings = [0, 0],
       strides = [2, 1]}
      : tensor<1x6x7x8xf64>, tensor<1x36x3x6xf64>, tensor<6x3x3x2xf64> -> tensor<1x6x3x6xf64>
  return
}

// -----

func.func @deformable_conv(%x: tensor<f64>, %offset: tensor<1x36x3x6xf64>,
    %filter: tensor<6x3x3x2xf64>) {
  // expected-error @below {{needs an input and a filter of rank 4}}
  %0 = pd.deformable_conv %x, %offset, %filter
      {deformable_groups = 3, dilations = [1, 2], groups = 2, im2col_step = 1, paddings = [0, 0],
       strides = [2, 1]}
      : tensor<f64>, tensor<1x36x3x6xf64>, tensor<6x3x3x2xf64> -> tensor<1x6x3x6xf64>
  return
}

// -----

func.func @deformable_conv(%x: tensor<1x6x7x8xf64>, %offset: tensor<1x36x3x6xf64>,
    %filter: tensor<6x3x3x2xf64>) {
  // expected-error @below {{needs settings for two axes}}
  %0 = pd.deformable_conv %x, %offset, %filter
      {deformable_groups = 3, dilations = [1, 2], groups = 2, im2col_step = 1, paddings = [0, 0],
       strides = []}
      : tensor<1x6x7x8xf64>, tensor<1x36x3x6xf64>, tensor<6x3x3x2xf64> -> tensor<1x6x3x6xf64>
  return
}

// -----

func.func @deformable_conv(%x: tensor<1x6x7x8xf64>, %offset: tensor<f64>,
    %filter: tensor<6x3x3x2xf64>) {
  // expected-error @below {{the given and the expected offsets differ in rank: 0 and 4}}
  %0 = pd.deformable_conv %x, %offset, %filter
      {deformable_groups = 3, dilations = [1, 2], groups = 2, im2col_step = 1, paddings = [0, 0],
       strides = [2, 1]}
      : tensor<1x6x7x8xf64>, tensor<f64>, tensor<6x3x3x2xf64> -> tensor<1x6x3x6xf64>
  return
}

// -----

func.func @deformable_conv(%x: tensor<1x7x7x8xf64>, %offset: tensor<1x36x3x6xf64>,
    %filter: tensor<6x3x3x2xf64>) {
  // expected-error @below {{the groups hold 6 channels, not 7}}
  %0 = pd.deformable_conv %x, %offset, %filter
      {deformable_groups = 3, dilations = [1, 2], groups = 2, im2col_step = 1, paddings = [0, 0],
       strides = [2, 1]}
      : tensor<1x7x7x8xf64>, tensor<1x36x3x6xf64>, tensor<6x3x3x2xf64> -> tensor<1x6x3x6xf64>
  return
}

// -----

func.func @distribute_fpn_proposals(%fpn_rois: tensor<7x4xf64>) {
  %0 = pd.full {dtype = i32, shape = [1], value = 7.0} : tensor<1xi32>
  // expected-error @below {{has no level from 3 to 0}}
  %multi_fpn_rois:2, %multi_level_rois_num:2, %restore_index = pd.distribute_fpn_proposals %fpn_rois
      rois_num(%0)
      {max_level = 0, min_level = 3, pixel_offset = true, refer_level = 3, refer_scale = 112}
      : tensor<7x4xf64>, tensor<1xi32> -> tensor<?x4xf64>, tensor<?x4xf64>, tensor<1xi32>,
        tensor<1xi32>, tensor<7x1xi32>
  return
}

// -----

func.func @distribute_fpn_proposals(%fpn_rois: tensor<f32>) {
  %0 = pd.assign_value {dtype = i32, shape = [3], values = [7.0, 0.0, 12.0]} : tensor<3xi32>
  // expected-error @below {{needs a matrix of boxes, not float32[]}}
  %multi_fpn_rois:4, %multi_level_rois_num:4, %restore_index = pd.distribute_fpn_proposals %fpn_rois
      rois_num(%0)
      {max_level = 5, min_level = 2, pixel_offset = true, refer_level = 4, refer_scale = 224}
      : tensor<f32>, tensor<3xi32> -> tensor<?x4xf32>, tensor<?x4xf32>, tensor<?x4xf32>,
        tensor<?x4xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>,
        tensor<19x1xi32>
  return
}

// -----

func.func @distribute_fpn_proposals(%fpn_rois: tensor<7x4xf64>) {
  %0 = pd.full {dtype = i32, shape = [1], value = 7.0} : tensor<1xi32>
  // expected-error @below {{needs a positive scale, not 0}}
  %multi_fpn_rois:2, %multi_level_rois_num:2, %restore_index = pd.distribute_fpn_proposals %fpn_rois
      rois_num(%0)
      {max_level = 4, min_level = 3, pixel_offset = true, refer_level = 3, refer_scale = 0}
      : tensor<7x4xf64>, tensor<1xi32> -> tensor<?x4xf64>, tensor<?x4xf64>, tensor<1xi32>,
        tensor<1xi32>, tensor<7x1xi32>
  return
}

// -----

func.func @distribute_fpn_proposals(%fpn_rois: tensor<7x4xf64>) {
  %0 = pd.full {dtype = i32, shape = [1], value = 7.0} : tensor<1xi32>
  // expected-error @below {{needs levels from 0 to 32, not -1}}
  %multi_fpn_rois:2, %multi_level_rois_num:2, %restore_index = pd.distribute_fpn_proposals %fpn_rois
      rois_num(%0)
      {max_level = 4, min_level = -1, pixel_offset = true, refer_level = 3, refer_scale = 112}
      : tensor<7x4xf64>, tensor<1xi32> -> tensor<?x4xf64>, tensor<?x4xf64>, tensor<1xi32>,
        tensor<1xi32>, tensor<7x1xi32>
  return
}

// -----

func.func @generate_proposals(%scores: tensor<1x2x3x2xf64>, %bbox_deltas: tensor<1x8x3x2xf64>,
    %anchors: tensor<f64>, %variances: tensor<12x4xf64>) {
  %0 = pd.assign_value {dtype = f64, shape = [1, 2], values = [9000.0, 9000.0]} : tensor<1x2xf64>
  // expected-error @below {{has 1 numbers for the anchors, but needs 48}}
  %rpn_rois, %rpn_roi_probs, %rpn_rois_num = pd.generate_proposals %scores, %bbox_deltas, %0,
      %anchors, %variances
      {eta = 1.0, min_size = 0.0, nms_thresh = 0.0, post_nms_top_n = 3, pre_nms_top_n = 99}
      : tensor<1x2x3x2xf64>, tensor<1x8x3x2xf64>, tensor<1x2xf64>, tensor<f64>, tensor<12x4xf64> ->
        tensor<?x4xf64>, tensor<?x1xf64>, tensor<1xi32>
  return
}

// -----

func.func @generate_proposals(%scores: tensor<2x3x2xf64>, %bbox_deltas: tensor<8x3x2xf64>,
    %im_shape: tensor<2xf64>, %anchors: tensor<4xf64>, %variances: tensor<4xf64>) {
  // expected-error @below {{needs scores of rank 4, not float64[2, 3, 2]}}
  %rpn_rois, %rpn_roi_probs, %rpn_rois_num = pd.generate_proposals %scores, %bbox_deltas, %im_shape,
      %anchors, %variances
      {eta = 1.0, min_size = 0.0, nms_thresh = 0.0, post_nms_top_n = 3, pre_nms_top_n = 99}
      : tensor<2x3x2xf64>, tensor<8x3x2xf64>, tensor<2xf64>, tensor<4xf64>, tensor<4xf64> ->
        tensor<?x4xf64>, tensor<?x1xf64>, tensor<1xi32>
  return
}

// -----

func.func @generate_proposals(%scores: tensor<1x2x3x2xf64>, %bbox_deltas: tensor<f64>,
    %anchors: tensor<12x4xf64>, %variances: tensor<12x4xf64>) {
  %0 = pd.assign_value {dtype = f64, shape = [1, 2], values = [9000.0, 9000.0]} : tensor<1x2xf64>
  // expected-error @below {{the given and the expected deltas differ in rank: 0 and 4}}
  %rpn_rois, %rpn_roi_probs, %rpn_rois_num = pd.generate_proposals %scores, %bbox_deltas, %0,
      %anchors, %variances
      {eta = 1.0, min_size = 0.0, nms_thresh = 0.0, post_nms_top_n = 3, pre_nms_top_n = 99}
      : tensor<1x2x3x2xf64>, tensor<f64>, tensor<1x2xf64>, tensor<12x4xf64>, tensor<12x4xf64> ->
        tensor<?x4xf64>, tensor<?x1xf64>, tensor<1xi32>
  return
}

// -----

func.func @generate_proposals(%scores: tensor<1x2x3x2xf64>, %bbox_deltas: tensor<1x8x3x2xf64>,
    %im_shape: tensor<f64>, %anchors: tensor<12x4xf64>, %variances: tensor<12x4xf64>) {
  // expected-error @below {{the given and the expected image sizes differ in rank: 0 and 2}}
  %rpn_rois, %rpn_roi_probs, %rpn_rois_num = pd.generate_proposals %scores, %bbox_deltas, %im_shape,
      %anchors, %variances
      {eta = 1.0, min_size = 0.0, nms_thresh = 0.0, post_nms_top_n = 3, pre_nms_top_n = 99}
      : tensor<1x2x3x2xf64>, tensor<1x8x3x2xf64>, tensor<f64>, tensor<12x4xf64>, tensor<12x4xf64> ->
        tensor<?x4xf64>, tensor<?x1xf64>, tensor<1xi32>
  return
}

// -----

func.func @multiclass_nms3(%bboxes: tensor<1x6x8xi1>) {
  %0 = pd.assign_value {dtype = f32, shape = [1, 1, 6], values = [6.0, 5.0, 4.0, 3.0, 2.0, 1.0]}
      : tensor<1x1x6xf32>
  // expected-error @below {{needs boxes and scores of one dtype}}
  %out, %index, %nms_rois_num = pd.multiclass_nms3 %bboxes, %0
      {background_label = -1, keep_top_k = -1, nms_threshold = 0.0, nms_top_k = -1,
       score_threshold = 0.0}
      : tensor<1x6x8xi1>, tensor<1x1x6xf32> -> tensor<?x10xf32>, tensor<?x1xi32>, tensor<1xi32>
  return
}

// -----

func.func @multiclass_nms3(%bboxes: tensor<6x8xf32>, %scores: tensor<1x6xf32>) {
  // expected-error @below {{needs rois_num with scores of rank 2}}
  %out, %index, %nms_rois_num = pd.multiclass_nms3 %bboxes, %scores
      {background_label = -1, keep_top_k = -1, nms_threshold = 0.0, nms_top_k = -1,
       score_threshold = 0.0}
      : tensor<6x8xf32>, tensor<1x6xf32> -> tensor<?x10xf32>, tensor<?x1xi32>, tensor<1xi32>
  return
}

// -----

func.func @multiclass_nms3(%bboxes: tensor<1x6x8xf32>, %scores: tensor<f32>) {
  // expected-error @below {{needs scores of rank 3, not float32[]}}
  %out, %index, %nms_rois_num = pd.multiclass_nms3 %bboxes, %scores
      {background_label = -1, keep_top_k = -1, nms_threshold = 0.0, nms_top_k = -1,
       score_threshold = 0.0}
      : tensor<1x6x8xf32>, tensor<f32> -> tensor<?x10xf32>, tensor<?x1xi32>, tensor<1xi32>
  return
}

// -----

func.func @multiclass_nms3(%bboxes: tensor<f32>) {
  %0 = pd.assign_value {dtype = f32, shape = [1, 1, 6], values = [6.0, 5.0, 4.0, 3.0, 2.0, 1.0]}
      : tensor<1x1x6xf32>
  // expected-error @below {{the given and the expected boxes differ in rank: 0 and 3}}
  %out, %index, %nms_rois_num = pd.multiclass_nms3 %bboxes, %0
      {background_label = -1, keep_top_k = -1, nms_threshold = 0.0, nms_top_k = -1,
       score_threshold = 0.0}
      : tensor<f32>, tensor<1x1x6xf32> -> tensor<?x10xf32>, tensor<?x1xi32>, tensor<1xi32>
  return
}

// -----

func.func @nms(%x: tensor<f32>) {
  // expected-error @below {{needs a matrix of boxes, not float32[]}}
  %0 = pd.nms %x {threshold = 0.4} : tensor<f32> -> tensor<?xi64>
  return
}

// -----

func.func @prior_box(%input: tensor<1x2x4x3xf64>, %image: tensor<1x3x9x9xf64>) {
  // expected-error @below {{needs 4 variances, not 0}}
  %out, %var = pd.prior_box %input, %image
      {aspect_ratios = [2.0], clip = false, flip = false, max_sizes = [5.0],
       min_max_aspect_ratios_order = true, min_sizes = [2.0], offset = 0.3, step_h = 2.0,
       step_w = 3.0}
      : tensor<1x2x4x3xf64>, tensor<1x3x9x9xf64> -> tensor<4x3x3x4xf64>, tensor<4x3x3x4xf64>
  return
}

// -----

func.func @prior_box(%input: tensor<f64>, %image: tensor<1x3x9x9xf64>) {
  // expected-error @below {{needs a feature map and an image of rank 4}}
  %out, %var = pd.prior_box %input, %image
      {aspect_ratios = [2.0], clip = false, flip = false, max_sizes = [5.0],
       min_max_aspect_ratios_order = true, min_sizes = [2.0], offset = 0.3, step_h = 2.0,
       step_w = 3.0, variances = [0.1, 0.1, 0.2, 0.2]}
      : tensor<f64>, tensor<1x3x9x9xf64> -> tensor<4x3x3x4xf64>, tensor<4x3x3x4xf64>
  return
}

// -----

func.func @prior_box(%input: tensor<1x2x4x3xf64>, %image: tensor<1x3x9x9xf64>) {
  // expected-error @below {{needs sizes and ratios from 1e-9 to 1e9, not 0}}
  %out, %var = pd.prior_box %input, %image
      {aspect_ratios = [2.0], clip = false, flip = false, max_sizes = [5.0],
       min_max_aspect_ratios_order = true, min_sizes = [0.0], offset = 0.3, step_h = 2.0,
       step_w = 3.0, variances = [0.1, 0.1, 0.2, 0.2]}
      : tensor<1x2x4x3xf64>, tensor<1x3x9x9xf64> -> tensor<4x3x3x4xf64>, tensor<4x3x3x4xf64>
  return
}

// -----

func.func @prior_box(%input: tensor<1x2x4x3xf64>, %image: tensor<1x3x9x9xf64>) {
  // expected-error @below {{needs sizes in pairs}}
  %out, %var = pd.prior_box %input, %image
      {aspect_ratios = [2.0], clip = false, flip = false, max_sizes = [5.0],
       min_max_aspect_ratios_order = true, min_sizes = [], offset = 0.3, step_h = 2.0, step_w = 3.0,
       variances = [0.1, 0.1, 0.2, 0.2]}
      : tensor<1x2x4x3xf64>, tensor<1x3x9x9xf64> -> tensor<4x3x3x4xf64>, tensor<4x3x3x4xf64>
  return
}

// -----

func.func @psroi_pool(%x: tensor<1x0x6x5xf32>) {
  %0 = pd.assign_value
      {dtype = f32, shape = [4, 4],
       values = [0.5, 1.5, 2.5, 4.5, -3.0, -2.5, 19.0, 3.0, 20.0, 20.0, 30.0, 30.0, 4.0, 3.0, 1.0, 1.0]}
      : tensor<4x4xf32>
  %1 = pd.full {dtype = i32, shape = [1], value = 4.0} : tensor<1xi32>
  // expected-error @below {{has 0 channels, but needs 12}}
  %2 = pd.psroi_pool %x, %0 boxes_num(%1) {output_channels = 2, pooled_height = 2, pooled_width = 3}
      : tensor<1x0x6x5xf32>, tensor<4x4xf32>, tensor<1xi32> -> tensor<4x2x2x3xf32>
  return
}

// -----

func.func @roi_pool(%x: tensor<2x19x9x11xf32>, %boxes: tensor<5x4xf32>) {
  // expected-error @below {{has counts of boxes for 1 images, not 2}}
  %0 = pd.roi_pool %x, %boxes {pooled_height = 3, pooled_width = 2, spatial_scale = 0.5}
      : tensor<2x19x9x11xf32>, tensor<5x4xf32> -> tensor<5x19x3x2xf32>
  return
}

// -----

func.func @roi_pool(%x: tensor<1x3x6x5xf32>) {
  %0 = pd.assign_value
      {dtype = f32, shape = [4, 4],
       values = [0.5, 1.5, 2.5, 4.5, -3.0, -2.5, 19.0, 3.0, 20.0, 20.0, 30.0, 30.0, 4.0, 3.0, 1.0, 1.0]}
      : tensor<4x4xf32>
  %1 = pd.full {dtype = i32, shape = [1], value = 4.0} : tensor<1xi32>
  // expected-error @below {{needs a positive number of bins}}
  %2 = pd.roi_pool %x, %0 boxes_num(%1) {pooled_height = 0, pooled_width = 3}
      : tensor<1x3x6x5xf32>, tensor<4x4xf32>, tensor<1xi32> -> tensor<4x3x2x3xf32>
  return
}

// -----

func.func @roi_pool(%x: tensor<f32>, %boxes: tensor<5x4xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [2], values = [2.0, 3.0]} : tensor<2xi32>
  // expected-error @below {{needs images of rank 4 and a matrix of boxes}}
  %1 = pd.roi_pool %x, %boxes boxes_num(%0)
      {pooled_height = 3, pooled_width = 2, spatial_scale = 0.5}
      : tensor<f32>, tensor<5x4xf32>, tensor<2xi32> -> tensor<5x19x3x2xf32>
  return
}

// -----

func.func @yolo_box(%x: tensor<2x16x3x5xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [2, 2], values = [90.0, 120.0, 64.0, 48.0]}
      : tensor<2x2xi32>
  // expected-error @below {{has 16 channels, but needs 8}}
  %boxes, %scores = pd.yolo_box %x, %0
      {anchors = [0, 0], class_num = 3, conf_thresh = 0.4, downsample_ratio = 8}
      : tensor<2x16x3x5xf32>, tensor<2x2xi32> -> tensor<2x30x4xf32>, tensor<2x30x3xf32>
  return
}

// -----

func.func @yolo_box(%x: tensor<2x16x3x5xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [2, 2], values = [90.0, 120.0, 64.0, 48.0]}
      : tensor<2x2xi32>
  // expected-error @below {{needs a width and a height for each anchor}}
  %boxes, %scores = pd.yolo_box %x, %0 {class_num = 3, conf_thresh = 0.4, downsample_ratio = 8}
      : tensor<2x16x3x5xf32>, tensor<2x2xi32> -> tensor<2x30x4xf32>, tensor<2x30x3xf32>
  return
}

// -----

func.func @yolo_box(%x: tensor<f32>) {
  %0 = pd.assign_value {dtype = i32, shape = [2, 2], values = [90.0, 120.0, 64.0, 48.0]}
      : tensor<2x2xi32>
  // expected-error @below {{needs an input of rank 4, and a class}}
  %boxes, %scores = pd.yolo_box %x, %0
      {anchors = [10, 13, 16, 30], class_num = 3, conf_thresh = 0.4, downsample_ratio = 8}
      : tensor<f32>, tensor<2x2xi32> -> tensor<2x30x4xf32>, tensor<2x30x3xf32>
  return
}

// -----

func.func @yolo_box(%x: tensor<2x16x3x5xf32>, %img_size: tensor<i32>) {
  // expected-error @below {{the given and the expected image sizes differ in rank: 0 and 2}}
  %boxes, %scores = pd.yolo_box %x, %img_size
      {anchors = [10, 13, 16, 30], class_num = 3, conf_thresh = 0.4, downsample_ratio = 8}
      : tensor<2x16x3x5xf32>, tensor<i32> -> tensor<2x30x4xf32>, tensor<2x30x3xf32>
  return
}
