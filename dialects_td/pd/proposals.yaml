- op: anchor_generator
  doc: Faster R-CNN's anchors for each cell of a feature map, and their variances.
  args: >
    (Tensor input, float[] anchor_sizes, float[] aspect_ratios, float[] variances,
    float[] stride = {16.0, 16.0}, float offset = 0.5)
  output: Tensor(anchors), Tensor(variances_out)
  traits: ForwardOnlyTrait
  kernel: {dtypes: "float32, float64"}
  legacy: {variances_out: Variances}

- op: generate_proposals
  doc: >
    Moves each image's best anchors by their deltas, clips them to the image, and drops those that
    are small or overlap a better one. An image that has none left gets one box of zeros.
  args: >
    (Tensor scores, Tensor bbox_deltas, Tensor im_shape, Tensor anchors, Tensor variances,
    int pre_nms_top_n, int post_nms_top_n, float nms_thresh, float min_size, float eta,
    bool pixel_offset = true)
  output: Tensor(rpn_rois), Tensor(rpn_roi_probs), Tensor(rpn_rois_num)
  traits: ForwardOnlyTrait
  kernel: {data_type: anchors, dtypes: "float32, float64"}
  legacy: {op: generate_proposals_v2}

- op: distribute_fpn_proposals
  doc: >
    Sends each box to the level of a feature pyramid that suits its area. Gives each level's boxes,
    how many of them each image has, and where each box is once the levels are joined.
  args: >
    (Tensor fpn_rois, Tensor rois_num, int min_level, int max_level, int refer_level,
    int refer_scale, bool pixel_offset)
  output: Tensor[](multi_fpn_rois), Tensor[](multi_level_rois_num), Tensor(restore_index)
  optional: rois_num
  traits: ForwardOnlyTrait
  kernel: {data_type: fpn_rois, dtypes: "float32, float64"}
  legacy: {pixel_offset: = true}

- op: collect_fpn_proposals
  doc: The best boxes of all levels and images, ordered by image, and how many each image has.
  args: >
    (Tensor[] multi_level_rois, Tensor[] multi_level_scores, Tensor[] multi_level_rois_num,
    int post_nms_topn)
  output: Tensor(fpn_rois), Tensor(rois_num)
  traits: ForwardOnlyTrait
  kernel: {data_type: multi_level_rois, dtypes: "float32, float64"}
